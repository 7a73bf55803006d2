"""`Speaker: text` transcripts."""

import re
from collections import Counter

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


def read_plain_text(text: str) -> Transcript:
    lines = [(number, line) for number, raw in enumerate(text.split("\n"), 1) if (line := " ".join(raw.split()))]
    labels = {number: match for number, line in lines if (match := _LABELLED.fullmatch(line))}
    uses = Counter(match["name"].casefold() for match in labels.values())
    spellings: dict[str, str] = {}
    turns: list[tuple[str, float | None, list[str]]] = []
    skipped = 0
    for number, line in lines:
        label = labels.get(number)
        is_heading = not turns and label is not None and label["name"].casefold() in _HEADINGS
        if label and not is_heading and _is_speaker(label["name"], uses):
            speaker = spellings.setdefault(label["name"].casefold(), label["name"])
            turns.append((speaker, _seconds(label["before"] or label["after"]), [label["text"]]))
        elif turns:
            turns[-1][2].append(line)
        else:
            skipped += 1
    if skipped > sum(len(parts) for _, _, parts in turns):
        raise InputError(
            "The lines do not start with a speaker's name. Write each turn as 'Speaker: text', or give TextGrids."
        )
    utterances = [Utterance(speaker, tidy(" ".join(parts)), start) for speaker, start, parts in turns]
    return Transcript(utterances, [f"Skipped {skipped} line(s) before the first speaker."] if skipped else [])


def _is_speaker(name: str, uses: Counter[str]) -> bool:
    """Tell a name from a wrapped line that happens to hold a colon ("and then he said: no")."""
    parts = name.split()
    if len(parts) > MAX_NAME_WORDS:
        return False
    is_capitalised = all(not part[0].islower() for part in parts)
    is_role = role_in_name(parts[0]) is not None and len(parts) <= 2
    return is_capitalised or is_role or uses[name.casefold()] > 1 or (len(uses) <= 2 and len(parts) == 1)


def _seconds(clock: str | None) -> float | None:
    if clock is None:
        return None
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(clock.replace(",", ".").split(":"))))
