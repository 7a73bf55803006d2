"""`Speaker: text` transcripts."""

import re
from collections import Counter
from collections.abc import Sequence

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, tidy

MAX_NAME_WORDS = 4
_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d+)?"
_LABELLED = re.compile(
    rf"(?:[\[(]?(?P<before>{_CLOCK})[\])]?\s+(?:-\s+)?)?"
    r"(?P<name>\w[\w .'\u2019#()-]{0,39}?)"
    rf"(?:\s*[\[(](?P<after>{_CLOCK})[\])])?"
    # Not the colon of "10:30" or of a web address.
    r"\s*[:\uff1a](?!(?<=\d:)\d\d|//)\s*(?P<text>.*)"
)
_HEADINGS = frozenset({"date", "time", "title", "location", "duration", "id", "note", "notes", "source", "transcript"})
_BOLD_LABEL = re.compile(r"^\*\*([^*]+)\*\*")
MAX_COVER_LINES = 10
MAX_COVER_VALUE_WORDS = 5


def read_plain_text(text: str) -> Transcript:
    lines = [_BOLD_LABEL.sub(r"\1", line) for raw in text.split("\n") if (line := " ".join(raw.split()))]
    labels = [_LABELLED.fullmatch(line) for line in lines]
    uses = Counter(label["name"].casefold() for label in labels if label)
    spellings: dict[str, str] = {}
    turns: list[tuple[str, float | None, list[str]]] = []
    skipped = cover = _cover_length(labels)
    for line, label in zip(lines[cover:], labels[cover:], strict=True):
        if label and _is_speaker(label["name"], uses):
            speaker = spellings.setdefault(label["name"].casefold(), label["name"])
            turns.append((speaker, _seconds(label["before"] or label["after"]), [label["text"]]))
        elif turns:
            turns[-1][2].append(line)
        else:
            skipped += 1
    if not turns or skipped - cover > sum(len(parts) for _, _, parts in turns):
        raise InputError(
            "The lines do not start with a speaker's name. Write each turn as 'Speaker: text', or give TextGrids."
        )
    utterances = [Utterance(speaker, tidy(" ".join(parts)), start) for speaker, start, parts in turns]
    return Transcript(utterances, [f"Skipped {skipped} heading line(s) at the top."] if skipped else [])


def _cover_length(labels: Sequence[re.Match[str] | None]) -> int:
    """A cover block such as "Participant: P07", "Date: 3 May" runs to its last heading."""
    length = 0
    for position, label in enumerate(labels[:MAX_COVER_LINES], 1):
        if label and label["name"].casefold() in _HEADINGS:
            length = position
        elif label and (label["text"].endswith((".", "?", "!")) or len(label["text"].split()) > MAX_COVER_VALUE_WORDS):
            break
    return length


def _is_speaker(name: str, uses: Counter[str]) -> bool:
    """Tell a name from a wrapped line that holds a colon ("and then he said: no").

    In doubt it is a name: that costs a warning, whereas the other mistake puts words in the participant's mouth.
    """
    parts = name.split()
    if len(parts) > MAX_NAME_WORDS:
        return False
    is_capitalised = all(not part[0].islower() for part in parts)
    is_reported_speech = parts[-1] in ("said", "says", "asked", "me")
    has_role = role_in_name(name) is not None and not is_reported_speech
    return len(parts) == 1 or is_capitalised or has_role or uses[name.casefold()] > 1


def _seconds(clock: str | None) -> float | None:
    if clock is None:
        return None
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(clock.replace(",", ".").split(":"))))
