"""The labelled exchanges that heads are fitted on. eval/exchanges/README.md describes their files."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.resources.abc import Traversable

from hima_dspy.core.errors import UsageError
from hima_dspy.core.exchange import Exchange, in_context
from hima_dspy.core.interview import Unit
from hima_dspy.core.phq8 import Item
from hima_dspy.core.text import Span
from hima_dspy.models.readouts.cues import RISK

MARKS = ("since", "physical", "corrects")
_ITEMS = {item.value: item for item in Item} | {"mood": Item.DEPRESSED_MOOD, "worth": Item.SELF_WORTH}
_VALUE = re.compile(r"[0-3]|[1-3]\?|past|other|none|unclear")
_SPAN = re.compile(r"\{([^:{}]+): ?([^{}]*)\}")


@dataclass
class Label:
    value: str
    marks: set[str] = field(default_factory=set)
    spans: list[Span] = field(default_factory=list)
    """Empty where the label is of the whole answer."""

    @property
    def score(self) -> int | None:
        return int(self.value[0]) if self.value[0].isdigit() else None


@dataclass(frozen=True)
class Example:
    source: str
    scene: int
    exchange: Exchange
    labels: dict[str, Label]
    """By item, and under `RISK`."""
    total: int | None


def load_examples(folder: Traversable | None = None) -> list[Example]:
    folder = folder or files("hima_dspy.eval") / "exchanges"
    sources = sorted((each for each in folder.iterdir() if each.name.endswith(".txt")), key=lambda each: each.name)
    return [example for each in sources for example in read_examples(each.read_text("utf-8"), each.name)]


def read_examples(text: str, source: str) -> Iterator[Example]:
    scenes = [[_line(line, source) for line in scene.splitlines()] for scene in re.split(r"\n\s*\n", text.strip())]
    for number, scene in enumerate(scenes):
        # In an interview something always comes before, and heads must learn to leave it out when it is unrelated.
        unrelated = scenes[random.Random(number).randrange(number)][-1:] if number else []
        units = [
            Unit(id=str(place), question=question, answer=answer, turns=(place,))
            for place, (question, answer, _, _) in enumerate([*unrelated, *scene])
        ]
        exchanges = list(in_context(units).values())[len(unrelated) :]
        for exchange, (_, _, labels, total) in zip(exchanges, scene, strict=True):
            yield Example(source, number, exchange, labels, total)


def _line(line: str, source: str) -> tuple[str, str, dict[str, Label], int | None]:
    question, _, rest = (part.strip() for part in line.partition("|"))
    marked, _, whole = (part.strip() for part in rest.partition("|"))
    labels: dict[str, Label] = {}
    answer, position = "", 0
    totals = [int(each.removeprefix("total=")) for each in whole.split() if each.startswith("total=")]
    try:
        for span in _SPAN.finditer(marked):
            answer += marked[position : span.start()]
            _add(labels, span[1].split(), [(len(answer), len(answer) + len(span[2]))])
            answer, position = answer + span[2], span.end()
        answer += marked[position:]
        _add(labels, [each for each in whole.split() if not each.startswith("total=")], [])
        if not answer or {"{", "}"} & set(question + answer):
            raise ValueError("no answer, or a stray brace")
    except ValueError as error:
        raise UsageError(f"{source}: {error}, in the line that starts '{line[:40]}'.") from None
    return question, answer, labels, totals[0] if totals else None


def _add(labels: dict[str, Label], written: Sequence[str], spans: list[Span]) -> None:
    for word in written:
        name, _, value = word.partition("=")
        if word == RISK:
            labels.setdefault(RISK, Label(RISK)).spans += spans
        elif name in _ITEMS and _VALUE.fullmatch(value):
            label = labels.setdefault(_ITEMS[name].value, Label(value))
            label.spans += spans
            label.marks |= set(written) & set(MARKS)
        elif word not in MARKS:
            raise ValueError(f"'{word}' is no label")
