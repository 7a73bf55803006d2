"""Pieces of timed speech, as captions and speech recognisers give them, to utterances."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from hima_dspy.core.text import ends_sentence
from hima_dspy.ingest.dialogue import split_interjections
from hima_dspy.ingest.labels import SENTENCE_OPENERS, could_be_name, read_label
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Utterance

# Where nearly every segment starts with a name, any short opening before a colon is one.
ALWAYS_NAMED_SHARE = 0.8
# Words further apart than this are separate utterances.
PAUSE_SECONDS = 2.0
# A meeting's display name can be anything: "sam's iPhone", "Jo Lee (she/her)", an address.
_DISPLAY_NAME = re.compile(r"(?:- |>> )?([^:?!]{1,80}): (.*)")
_BRACKETED_SPEAKER = re.compile(r"^[\[(]((?:speaker|spk)[ _]?\w{1,3})[\])](?!:)", re.IGNORECASE)
_BRACKETED_NAME = re.compile(r"^[\[(]([^\[\]():]{1,80})[\])]\s+(?=\S)")
# Unlike "(crying)", these tell apart two people of one name: "iPhone (2)", "Alex (Host)".
_DISTINGUISHING = re.compile(r".* \((?:\d+|[A-Z][^()]*)\)")


def name_speakers(segments: Sequence[Utterance]) -> list[Utterance]:
    """Move a leading "Name:" from the text to the speaker, if the file names its speakers that way."""
    if sum(bool(_BRACKETED_NAME.match(segment.text)) for segment in segments) > max(
        1, ALWAYS_NAMED_SHARE * len(segments)
    ):
        segments = [
            said if said.speaker else replace(said, text=_BRACKETED_NAME.sub(r"\1: ", said.text)) for said in segments
        ]
    lines = [[_Line(line, segment.speaker) for line in segment.text.split("\n")] for segment in segments]
    uses = Counter(line.key for each in lines for line in each if line.name)
    known = {
        line.key
        for each in lines
        for line in each
        if line.is_name_shaped and (uses[line.key] > 1 or role_in_name(line.name))
    }
    openings = [each[0] for each in lines if each[0].name]
    if len(openings) >= ALWAYS_NAMED_SHARE * len(segments):
        known |= {line.key for line in openings if uses[line.key] > 1 or could_be_name(line.name)}
    if known or len(openings) >= len(segments) / 2:
        known |= {line.key for line in openings if line.is_name_shaped and line.key not in SENTENCE_OPENERS}
        known |= {line.key for line in openings if uses[line.key] > 2}
    named: list[Utterance] = []
    for segment, each in zip(segments, lines, strict=True):
        turns: list[tuple[str, list[str]]] = [(segment.speaker, [])]
        for line in each:
            if line.key in known:
                turns.append((line.name, [line.said]))
            else:
                turns[-1][1].append(line.text)
        named += [replace(segment, speaker=name, text=" ".join(said)) for name, said in turns if said]
    return list(split_interjections(named))


class _Line:
    def __init__(self, text: str, speaker: str) -> None:
        self.text = text.strip()
        # Where the speaker is already known, a colon is speech.
        labelled = "" if speaker else _BRACKETED_SPEAKER.sub(r"\1:", self.text)
        label, display = read_label(labelled), _DISPLAY_NAME.fullmatch(labelled)
        self.is_name_shaped = bool(label and label.is_name_shaped)
        self.name, self.said = (label.name, label.text) if label else display.groups() if display else ("", "")
        if display and display[1].startswith(self.name) and _DISTINGUISHING.fullmatch(display[1]):
            self.name = display[1]
        self.key = self.name.casefold()


def join_words(words: Iterable[Utterance]) -> list[Utterance]:
    """Words in time order to utterances. Without speakers each sentence stands alone, since a turn may end there."""
    runs: list[list[Utterance]] = []
    for _, spoken in groupby(words, key=lambda word: word.speaker):
        runs.append([])
        for word in spoken:
            if runs[-1] and _is_break(runs[-1][-1], word):
                runs.append([])
            runs[-1].append(word)
    return [replace(run[0], text=" ".join(word.text for word in run), end=run[-1].end) for run in runs]


def _is_break(word: Utterance, following: Utterance) -> bool:
    is_pause = word.end is not None and following.start is not None and following.start - word.end >= PAUSE_SECONDS
    return is_pause or (not word.speaker and ends_sentence(word.text))
