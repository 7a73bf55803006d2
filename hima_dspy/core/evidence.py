"""Layer 1's records: quotes, the relevance table and the bundles made from it."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from hima_dspy.core.frozen import Frozen
from hima_dspy.core.interview import Unit
from hima_dspy.core.phq8 import Item
from hima_dspy.core.text import Span

Probability = Annotated[float, Field(ge=0, le=1)]
Polarity = Literal["supporting", "contradicting", "uncertain"]


class Quote(Frozen):
    """An unbroken stretch of the participant's answer, cut by code."""

    unit: str
    span: Span
    """Character offsets into the unit's answer; the second is exclusive."""
    text: str = Field(min_length=1)

    @classmethod
    def cut(cls, unit: Unit, sentences: Sequence[Span] = ()) -> Self:
        """From the first of `sentences` to the last, with all that lies between; or the whole answer."""
        start = min((start for start, _ in sentences), default=0)
        end = max((end for _, end in sentences), default=len(unit.answer))
        return cls(unit=unit.id, span=(start, end), text=unit.answer[start:end])

    def is_from(self, unit: Unit) -> bool:
        start, end = self.span
        return 0 <= start < end <= len(unit.answer) and unit.answer[start:end] == self.text


class Link(Frozen):
    """One cell of the relevance table. It has no place for a score."""

    item: Item
    quote: Quote
    relevance: Probability
    polarity: Polarity
    rationale: str = ""
    """In the model's words."""


class RiskFlag(Frozen):
    """A statement about self-harm or wanting to die, for a person to read. It is never scored."""

    quote: Quote
    likelihood: Probability
    """The model's own figure, which is not calibrated."""


class Record(Frozen):
    """A unit as routed to one item. Its question, answer and times are those of `quote.unit`."""

    item: Item
    quote: Quote
    relevance: Probability
    polarity: Polarity
    source: Literal["grounding", "lexical"]
    audio_cues: tuple[str, ...] = ()


class Bundle(Frozen):
    """All that one specialist may see."""

    owner: str
    records: dict[Item, tuple[Record, ...]]
    """For each owned item: supporting, contradicting, then uncertain records, each group best first."""
    over_cap: dict[Item, tuple[str, ...]] = Field(default_factory=dict)
    """Units that were linked to an item and left out by a cap."""


def records_by_item(bundles: Sequence[Bundle]) -> dict[Item, tuple[Record, ...]]:
    return {item: records for bundle in bundles for item, records in bundle.records.items()}


class Rejection(Frozen):
    """Model output that code refused."""

    role: str
    reason: str
    item: Item | None = None
    values: tuple[str, ...] = ()
