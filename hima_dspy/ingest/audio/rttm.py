"""Speakers' times from another diariser, and words given to speakers by such times."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from math import isfinite
from pathlib import Path

import numpy as np

from hima_dspy.core.errors import InputError
from hima_dspy.core.speech_seam import Stretch
from hima_dspy.ingest.audio.phrases import Phrase
from hima_dspy.ingest.datasets.reading import naming
from hima_dspy.ingest.decoding import decode, read_bytes
from hima_dspy.ingest.speech import Utterance

Timeline = dict[str, list[Stretch]]

# A word's own times are rough, so its phrase has this much say.
PHRASE_WEIGHT = 0.9
# A speaker's share of a phrase must lead the next one's by this much, or the phrase is doubtful.
CLEAR_LEAD = 0.3
_MIN_WORD_SECONDS = 0.05


def read_rttm(path: Path, names: Collection[str], *, is_only_interview: bool) -> Timeline:
    """The lines for the recording of one of these `names`, from a file or a folder of them."""
    timelines: dict[str, Timeline] = {}
    wanted = {name.replace(" ", "_").casefold() for name in names}
    for file in sorted(path.glob("*.[rR][tT][tT][mM]")) if path.is_dir() else [path]:
        with naming(file):
            own = _timelines(file) if not file.name.startswith(".") else {}
        # Some tools call every recording "waveform" or "<NA>".
        if len(own) == 1 and (file.stem.replace(" ", "_").casefold() in wanted or (is_only_interview and file == path)):
            return own.popitem()[1]
        timelines |= own
    for name, timeline in timelines.items():
        if name.casefold() in wanted or Path(name).stem.casefold() in wanted:
            return timeline
    raise InputError(f"{path} has no SPEAKER lines for '{min(names, key=len)}'. Put that name in their second column.")


def _timelines(file: Path) -> dict[str, Timeline]:
    timelines: dict[str, Timeline] = {}
    for number, line in enumerate(decode(read_bytes(file)).splitlines(), 1):
        if (cells := line.split()) and cells[0].upper() == "SPEAKER":
            try:
                start, seconds, speaker = float(cells[3].replace(",", ".")), float(cells[4].replace(",", ".")), cells[7]
                if not isfinite(start + seconds) or min(start, seconds) < 0:
                    raise ValueError
            except (IndexError, ValueError):
                raise InputError(f"Line {number} lacks a start, a duration or a speaker. Export it again.") from None
            timelines.setdefault(cells[1], {}).setdefault(speaker, []).append((start, start + seconds))
    return timelines


def by_timeline(phrases: Sequence[Phrase], timeline: Mapping[str, Sequence[Stretch]]) -> Iterator[Utterance]:
    times = {speaker: np.array(stretches).T for speaker, stretches in timeline.items() if stretches}

    def shares(start: float, end: float) -> dict[str, float]:
        """Of the span, for each speaker. One who has none gets a little less for being further away."""
        end = max(end, start + _MIN_WORD_SECONDS)
        overlaps = {name: np.minimum(ends, end) - np.maximum(starts, start) for name, (starts, ends) in times.items()}
        return {name: own.clip(0).sum() / (end - start) or own.max() / 1000 for name, own in overlaps.items()}

    for phrase in phrases:
        whole = shares(phrase.start, phrase.end)
        scores = [
            {name: share + PHRASE_WEIGHT * whole[name] for name, share in shares(word.start, word.end).items()}
            for word in phrase.words
        ]
        spoken = zip((max(score, key=score.__getitem__) for score in scores), phrase.words, strict=True)
        for speaker, run in groupby(spoken, key=lambda pair: pair[0]):
            part = Phrase(tuple(word for _, word in run))
            own = shares(part.start, part.end)
            lead = own.pop(speaker) - max([0, *own.values()])
            yield part.said_by(speaker, is_doubtful=bool(lead < CLEAR_LEAD))
