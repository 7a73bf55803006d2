"""What agents and model adapters agree on, so that one signature can be read in three ways."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from hima_dspy.core.exchange import Exchange
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.phq8 import Item

# Keys that adapters add to a prediction, beside the signature's outputs.
# Probabilities are listed by path, false before true; an empty list marks an output that has no distribution.
PROBABILITIES = "token_probabilities"
REFUSED = "refused_replies"
# True where trained heads gave those probabilities.
FROM_READOUTS = "from_readouts"
# Tokens read and written, each None where a server does not count them.
TOKENS = "token_counts"
# The key under which an output field carries its `Wording`.
WORDING = "wording"
# The DSPy setting that holds the harness's `Answering` while it scores an interview.
ANSWERING = "hima_answering"

Citations = Annotated[list[str], "ids of a passage's choices"]


@dataclass(frozen=True)
class ProbabilityOf:
    """Marks a number that token probabilities can supply: that of a sibling field, or of the draft's existence."""

    sibling: str | None = None


@dataclass(frozen=True)
class Prose:
    """Marks text that later outputs or other agents build on, as against a remark that explains a decision."""

    embedded_tokens: int
    """Where the embedded model is stopped, since it writes slowly."""


@dataclass(frozen=True)
class Answering:
    """Whether trained heads may answer for an embedded model. One is made for each interview."""

    by_prompt: str | None = None
    """Why they may not, in words for a user."""
    refitted: bytes | None = field(default=None, repr=False)
    """A file of heads to use in place of the shipped ones."""
    readouts: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """By unit, what the heads have read, so that later roles need not read it again."""


class Facts(Frozen):
    """What a passage's text tells, as data, for heads that read no prompt."""

    exchanges: dict[str, Exchange]
    """By unit, in the order of the interview."""
    scores: dict[Item, int] = Field(default_factory=dict)
    """The scores that this role is shown, of items that were discussed."""
    is_revision: bool = False


class Passage(Frozen):
    """The value of an input field: text, and the limits it sets on the outputs that are about it."""

    text: str
    details: str = ""
    """Shown only to a model that generates JSON: all that a small model is better asked without."""
    choices: dict[str, str] = Field(default_factory=dict)
    """Ids worth citing, with their words."""
    also_shown: tuple[str, ...] = ()
    """Other ids that may be cited. They are too many to ask about one by one."""
    closed: tuple[str, ...] = ()
    """Optional outputs that do not apply, by dotted path."""
    required: tuple[str, ...] = ()
    """Optional outputs that must be given."""
    ceiling: int | None = Field(default=None, exclude_if=lambda ceiling: ceiling is None)
    """The highest number that a `capped` question may give."""
    facts: Facts | None = Field(default=None, exclude=True, repr=False)
    """Left out of dumps, which are the keys of prompted calls and the text of demonstrations."""


class Gate(Frozen):
    """One yes-or-no question that stands in front of many, and spares them when the answer is clearly No."""

    ask: str = Field(min_length=1)
    threshold: float = Field(gt=0, lt=1)
    """The probability of Yes from which the questions behind it are asked."""


class Question(Frozen):
    """How one output is asked for when a model is read through its token probabilities."""

    ask: tuple[str, ...] = ()
    """The question. Yes-or-no outputs and citations may have several, and the strongest yes counts."""
    cases: dict[str, str] = Field(default_factory=dict)
    """Instead of `ask`, a yes-or-no question per value. The strongest yes wins, and with none `otherwise` is taken."""
    negate: bool = False
    """The output is true when the answer is No. Small models answer positive questions better."""
    alone: bool = False
    """Ask without the passage, so that other choices cannot sway the answer."""
    answers: dict[str, str] = Field(default_factory=dict)
    """The word that stands for each value. Yes and No need no entry."""
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """The probability from which an answer counts as yes."""
    further_threshold: float | None = Field(default=None, gt=0, lt=1)
    """For citations: once one choice passes `threshold`, the probability from which the others are cited too."""
    pick: Literal["likeliest", "mean", "pooled"] = "likeliest"
    """`mean` rounds the expected value. `pooled` rounds the sum of all such outputs' values, and shares it out."""
    capped: bool = False
    """The number stays within the passage's `ceiling`."""
    top_threshold: float | None = Field(default=None, gt=0, lt=1)
    """The probability that the last value needs. Below it, the one before is the highest that can be given."""
    weighted: bool = False
    """For a choice inside an optional output: the chance that the output is absent goes to the first value."""
    at_least: int = Field(default=0, ge=0)
    """Cite this many of the likeliest choices even below the threshold."""
    only_if: tuple[str, ...] = ()
    """Earlier sibling fields. If none of them found anything, `otherwise` is taken without asking."""
    otherwise: Any = None
    reply_start: str = ""
    """The first words of a written answer."""
    gate: Gate | None = None
    """For an optional output, which is absent if the gate stays shut."""

    @model_serializer(mode="wrap")
    def _without_unused_additions(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Questions are hashed into cache keys, which must not change for prompts that use none of these."""
        additions = ("gate", "capped", "further_threshold", "top_threshold", "weighted")
        return {key: value for key, value in serialize(self).items() if key not in additions or value}

    @field_validator("ask", "only_if", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _asks_one_way(self) -> Self:
        if bool(self.ask) == bool(self.cases):
            raise ValueError("give either ask or cases")
        return self


class Wording(Frozen):
    """The prompt text that belongs to one output field."""

    task: str
    """The signature's name, which DSPy drops when an optimizer rewrites the instructions."""
    source: str
    """The input field that this output is about."""
    reply: str
    """Describes the JSON to a model that generates it."""
    answering: str
    """Follows the instructions for a model that answers closed questions."""
    repair: str
    """Asks for another try; `$problem` says what was wrong."""
    questions: dict[str, Question]
    """By dotted path, starting with the field's name."""
