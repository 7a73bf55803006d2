"""What the baselines share: an agent that reads one passage, and a program that ends in eight scores."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import dspy

from hima_dspy.agents.prompts import Prompts, RolePrompts
from hima_dspy.agents.role import Role, one_line
from hima_dspy.agents.signatures import Output, build_signature
from hima_dspy.core.interview import Interview
from hima_dspy.core.phq8 import CUT_OFF, Item, Score
from hima_dspy.core.seam import Passage, Prose

if TYPE_CHECKING:
    from hima_dspy.agents.program import Adapter

CASE = "case"
SCORES = {item.value: Output(Score, CASE, item) for item in Item}


def prose(embedded_tokens: int) -> Output:
    return Output(Annotated[str, Prose(embedded_tokens)], CASE)


class Agent(Role):
    def __init__(
        self, name: str, prompts: Prompts, own: RolePrompts, outputs: Mapping[str, Output], **values: object
    ) -> None:
        super().__init__(name, prompts, own.passages, build_signature(name, prompts, own, [CASE], outputs, **values))

    def forward(
        self,
        about: Item | None = None,
        choices: Mapping[str, str] | None = None,
        closed: tuple[str, ...] = (),
        **values: object,
    ) -> dict[str, Any]:
        passage = Passage(text=self.render(CASE, about, **values), choices=dict(choices or {}), closed=closed)
        drafts = self.consult(case=passage).drafts
        outputs = {name: drafts[name] for name in self.predict.signature.output_fields}
        return {name: one_line(value) if isinstance(value, str) else value for name, value in outputs.items()}


class Baseline(dspy.Module):  # type: ignore[misc]
    """The prediction has `scores`, `total` and `screen_positive`, and `notes`: numbers on how they were reached."""

    def __init__(self, adapter: "Adapter") -> None:
        super().__init__()
        self.adapter = adapter

    def forward(self, interview: Interview) -> Any:
        notes: dict[str, Any] = {}
        # DSPy's history would keep every prompt, and so every transcript, in memory.
        with dspy.context(adapter=self.adapter, disable_history=True):
            answer = self.judge(dialogue(interview), notes)
        scores = scores_in(answer)
        total = sum(scores.values())
        return dspy.Prediction(scores=scores, total=total, screen_positive=total >= CUT_OFF, notes=notes)

    def judge(self, transcript: str, notes: dict[str, Any]) -> Mapping[str, Any]:
        raise NotImplementedError


def scores_in(answer: Mapping[str, Any]) -> dict[str, int]:
    return {item.value: answer[item.value] for item in Item}


def dialogue(interview: Interview) -> str:
    """The whole transcript, less any third speaker, who is no evidence for the harness either."""
    return "\n".join(f'{turn.role.title()}: "{turn.text}"' for turn in interview.turns if turn.role != "other")
