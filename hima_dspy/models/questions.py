"""One slot as closed questions, and their answers' probabilities as its value."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import Any

from hima_dspy.core.seam import Question
from hima_dspy.models.slots import Slot

YES, NO = "Yes", "No"


@dataclass(frozen=True)
class Decision:
    value: Any
    certainty: float = 1.0
    distribution: Sequence[float] = ()


def needs_asking(slot: Slot, question: Question) -> bool:
    if slot.kind == "group":
        return slot.is_optional and not slot.is_closed
    if slot.kind == "citations":
        return len(slot.passage.choices) > question.at_least
    return slot.kind == "choice"


def unasked_value(slot: Slot) -> Any:
    """For a group, whether it exists."""
    if slot.kind == "group":
        return not (slot.is_optional or slot.is_closed)
    return list(slot.passage.choices) if slot.kind == "citations" else ""


def asks(slot: Slot, question: Question) -> list[str]:
    if slot.kind == "citations":
        template = Template(question.ask[0])
        return [template.safe_substitute(id=key, words=text) for key, text in slot.passage.choices.items()]
    return [*question.ask, *question.cases.values()]


def answers(slot: Slot, question: Question) -> list[str]:
    """The permitted answers. For a yes-or-no question, the one that means true comes first."""
    if _is_multiple_choice(slot, question):
        return [question.answers.get(str(option), str(option)) for option in slot.options]
    return [NO, YES] if question.negate else [YES, NO]


def decide(slot: Slot, question: Question, probabilities: Sequence[Sequence[float]]) -> Decision:
    """`probabilities` has a row for each of `asks`, and a column for each of `answers`."""
    if _is_multiple_choice(slot, question):
        (shares,) = probabilities
        mean = sum(position * share for position, share in enumerate(shares))
        position = int(mean + 0.5) if question.pick == "mean" else shares.index(max(shares))
        return Decision(slot.options[position], shares[position], shares)
    true = [row[0] for row in probabilities]
    if slot.kind == "citations":
        ranked = sorted(zip(slot.passage.choices, true, strict=True), key=lambda pair: -pair[1])
        cited = [key for rank, (key, yes) in enumerate(ranked) if yes >= question.threshold or rank < question.at_least]
        # The list is only as certain as its most doubtful decision.
        return Decision(cited, min(yes if key in cited else 1 - yes for key, yes in ranked))
    if question.cases:
        options = {str(option): option for option in slot.options}
        for name, yes in zip(question.cases, true, strict=True):
            if yes >= question.threshold:
                return Decision(options[name], yes)
        return Decision(question.otherwise, 1 - max(true))
    is_true = max(true) >= question.threshold
    return Decision(is_true, max(true) if is_true else 1 - max(true))


def worked_answers(slot: Slot, question: Question, value: Any) -> list[tuple[str, str]]:
    """The questions and answers that lead to `value`, for a demonstration."""
    if _is_multiple_choice(slot, question):
        positions = [slot.options.index(value)]
    elif slot.kind == "citations":
        positions = [int(key not in value) for key in slot.passage.choices]
    elif question.cases:
        positions = [int(name != str(value)) for name in question.cases]
        # Nothing is known of the cases after the first yes.
        positions = positions[: positions.index(0) + 1] if 0 in positions else positions
    elif value and len(question.ask) > 1:
        # Which of the questions was answered yes is not recorded.
        return [(" ".join(question.ask), answers(slot, question)[0])]
    else:
        positions = [int(not value)] * len(question.ask)
    return [(ask, answers(slot, question)[each]) for ask, each in zip(asks(slot, question), positions, strict=False)]


def _is_multiple_choice(slot: Slot, question: Question) -> bool:
    return slot.kind == "choice" and not question.cases and not isinstance(slot.options[0], bool)
