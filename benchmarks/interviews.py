"""Invented interviews of a chosen length, cut from the demo."""

from hima_dspy.core.interview import Interview
from hima_dspy.ingest.formats.plain_text import read_plain_text
from hima_dspy.ingest.reader import to_interview
from hima_dspy.reading import demo_interview

# Small talk, mood, sleep and energy, so that most roles have work.
SHORT_UNITS = 4


def short_interview(repeats: int = 1) -> Interview:
    demo = demo_interview()
    last_turn = demo.units[SHORT_UNITS - 1].turns[-1]
    opening = "".join(f"{turn.speaker}: {turn.text}\n" for turn in demo.turns[: last_turn + 1])
    return to_interview("short", read_plain_text(opening * repeats))
