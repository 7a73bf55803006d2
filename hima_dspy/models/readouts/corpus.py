"""The labelled exchanges that heads are fitted on, and their hidden states. See eval/exchanges/README.md."""

import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from hima_dspy.core.errors import UsageError
from hima_dspy.core.interview import Exchange, Unit, in_context
from hima_dspy.core.phq8 import Item
from hima_dspy.core.records import fingerprint, write_private
from hima_dspy.core.text import Span
from hima_dspy.models.readouts.cues import CUES, DEPTHS, OPENING, RISK, WORDING_HASH, passage_of
from hima_dspy.models.readouts.linear import Array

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


def load_examples(*subfolder: str) -> list[Example]:
    folder = files("hima_dspy.eval").joinpath("exchanges", *subfolder)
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


# Enough to fill a pass through the model.
EXCHANGES_AT_ONCE = 12
_WORDS = "words"


@dataclass(frozen=True)
class States:
    words: Array
    """The answer's words by depths by channels."""
    cues: dict[str, Array]
    """Depths by channels."""


def read_states(
    lm: Any,
    wanted: Mapping[Exchange, Collection[str]],
    look_alikes: Callable[[Exchange, Array], Collection[str]],
    folder: Path | None,
    progress: Callable[[int, int], None],
) -> dict[Exchange, States]:
    """Each exchange with the cues named, and those that `look_alikes` picks from the states of its words.

    States can give words away, so a `folder` to keep them in is for invented exchanges.
    """
    paths = {each: folder / f"{fingerprint(lm.build, WORDING_HASH, each)}.npz" for each in wanted} if folder else {}
    found = {each: _stored(path) for each, path in paths.items() if path.exists()}
    missing = [each for each, cues in wanted.items() if each not in found or set(cues) - found[each].cues.keys()]
    # Neighbours then start alike, and what they share is read once.
    missing.sort(key=passage_of)
    for done in range(0, len(missing), EXCHANGES_AT_ONCE):
        progress(done, len(missing))
        batch = missing[done : done + EXCHANGES_AT_ONCE]
        with lm.reader.skimming(OPENING, DEPTHS) as skim:
            words = [each.astype(np.float16) for each in skim.read([passage_of(each) for each in batch])]
            topics = [sorted({*wanted[each], *look_alikes(each, own)}) for each, own in zip(batch, words, strict=True)]
            asked = [(row, CUES[topic]) for row, own in enumerate(topics) for topic in own]
            cued = iter(skim.after(asked).astype(np.float16) if asked else [])
        for row, exchange in enumerate(batch):
            found[exchange] = States(words[row], {topic: next(cued) for topic in topics[row]})
            if paths:
                _store(paths[exchange], found[exchange])
    return found


def _stored(path: Path) -> States:
    with np.load(path) as arrays:
        return States(arrays[_WORDS], {name: arrays[name] for name in arrays if name != _WORDS})


def _store(path: Path, states: States) -> None:
    arrays: dict[str, Any] = {_WORDS: states.words, **states.cues}
    np.savez(content := BytesIO(), **arrays)
    write_private(path, content.getvalue())
