"""What all roles share: one predictor, its prompts, and the refusal of ids that were never shown."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

import dspy
from pydantic import TypeAdapter, ValidationError

from hima_dspy.agents.prompts import Prompts
from hima_dspy.agents.tuning import TUNING_FILE, TunedRole
from hima_dspy.core.errors import PromptError
from hima_dspy.core.evidence import Rejection
from hima_dspy.core.exchange import UnitInContext
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.interview import Unit
from hima_dspy.core.judgment import Distribution
from hima_dspy.core.notes import without_misquotes
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import FROM_READOUTS, PROBABILITIES, REFUSED, WORDING, Facts, Passage


class Role(dspy.Module):  # type: ignore[misc]
    def __init__(self, name: str, prompts: Prompts, templates: dict[str, str], signature: Any) -> None:
        super().__init__()
        self.name = name
        self.prompts = prompts
        self.templates = templates
        self.predict = dspy.Predict(signature)
        self._hash_as_built = self.prompt_hash()

    @property
    def was_changed(self) -> bool:
        """Whether an optimizer, or anyone else, has given it other instructions or demonstrations."""
        return self.prompt_hash() != self._hash_as_built

    @property
    def model(self) -> Any:
        return self.predict.lm or dspy.settings.lm

    def prompt_hash(self, gates: bool = True) -> str:
        """Computed from the predictor as it stands, so it follows what an optimizer changes.

        A model that generates JSON never meets a gate, so its cached results are keyed without `gates`.
        """
        signature = self.predict.signature
        fields = [
            (name, str(field.annotation), field.json_schema_extra if gates else _ungated(field.json_schema_extra))
            for name, field in signature.fields.items()
        ]
        demos = [{name: demo.get(name) for name in signature.fields} for demo in self.predict.demos]
        return fingerprint(signature.instructions, fields, demos, self.templates, self.prompts.shared)

    def adopt(self, tuned: TunedRole) -> None:
        """The text goes straight to the predictor, so it is never read as a template."""
        signature = self.predict.signature
        if tuned.instructions:
            self.predict.signature = signature.with_instructions(tuned.instructions)
        try:
            self.predict.demos = [
                dspy.Example(
                    augmented=True,
                    **{
                        name: TypeAdapter(field.annotation).validate_python(demo[name])
                        for name, field in signature.fields.items()
                    },
                )
                for demo in tuned.demonstrations
            ]
        except (KeyError, ValidationError):
            raise PromptError(
                f"Prompts '{self.prompts.name}': a demonstration for {self.name} in {TUNING_FILE} does not fit that "
                "role's inputs and outputs. Remove it, or optimize again."
            ) from None

    def render(self, passage: str, about: Item | None = None, **values: object) -> str:
        return self.prompts.render(self.templates[passage], about, **values)

    def consult(self, **inputs: Passage) -> "Reply":
        return Reply(self.name, self.predict(**inputs))


def role_hashes(program: Any) -> dict[str, str]:
    """As its traces will record them."""
    return {each.name: each.prompt_hash() for _, each in program.named_sub_modules() if hasattr(each, "prompt_hash")}


def facts_of(units: Mapping[str, UnitInContext], shown: Collection[str], **others: Any) -> Facts:
    # Ids count up through the interview, and grow longer after QA999.
    in_order = sorted(shown, key=lambda unit: (units[unit].turns, len(unit), unit))
    return Facts(exchanges={unit: units[unit].exchange for unit in in_order}, **others)


def _ungated(extra: dict[str, Any]) -> dict[str, Any]:
    if WORDING not in extra:
        return extra
    questions = {
        path: {key: value for key, value in question.items() if key != "gate"}
        for path, question in extra[WORDING]["questions"].items()
    }
    return {**extra, WORDING: {**extra[WORDING], "questions": questions}}


class Reply:
    """A role's drafts, with a log of all that code refuses in them."""

    def __init__(self, role: str, prediction: Any) -> None:
        self._role = role
        self.drafts = prediction
        self.rejections = [Rejection(role=role, reason=f"invalid reply: {why}") for why in prediction.get(REFUSED, ())]

    def distribution(self, path: str) -> Distribution | None:
        shares = self.drafts.get(PROBABILITIES, {}).get(path)
        return (shares[0], shares[1], shares[2], shares[3]) if shares else None

    def probability(self, path: str) -> float | None:
        """That a yes-or-no output is true, if token probabilities decided it."""
        shares = self.drafts.get(PROBABILITIES, {}).get(path)
        return float(shares[1]) if shares else None

    def confidence_source(self, path: str) -> Literal["token_probabilities", "stated", "readouts"]:
        """What decided this output, directly or through the field it depends on."""
        if self.drafts.get(FROM_READOUTS):
            return "readouts"
        return "token_probabilities" if path in self.drafts.get(PROBABILITIES, {}) else "stated"

    def known(self, ids: Sequence[str], shown: Collection[str], item: Item | None) -> list[str]:
        distinct = list(dict.fromkeys(ids))
        if unknown := [each for each in distinct if each not in shown]:
            self.reject("cited what it was not shown", item, unknown)
        return [each for each in distinct if each in shown]

    def reject(self, reason: str, item: Item | None, values: Sequence[str] = ()) -> None:
        self.rejections.append(Rejection(role=self._role, reason=reason, item=item, values=tuple(values)))


def remark(model_text: str, shown: Iterable[Unit]) -> str:
    return without_misquotes(one_line(model_text), shown)


def one_line(model_text: str) -> str:
    """A model's words go into later prompts, where a line break could start a forged section."""
    return " ".join(model_text.split())
