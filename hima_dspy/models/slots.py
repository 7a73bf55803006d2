"""A signature's outputs as a tree of slots, narrowed to what one call permits."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.fields import FieldInfo

from hima_dspy.core.errors import InvalidOutputError
from hima_dspy.core.frozen import explain
from hima_dspy.core.seam import WORDING, Passage, ProbabilityOf, Prose, Question, Wording

Kind = Literal["group", "choice", "citations", "probability", "text"]


@dataclass(frozen=True)
class Slot:
    path: str
    kind: Kind
    passage: Passage
    question: Question | None
    is_optional: bool = False
    is_closed: bool = False
    options: tuple[Any, ...] = ()
    children: tuple["Slot", ...] = ()
    probability_of: str = ""
    prose: Prose | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def sibling(self, name: str) -> str:
        return self.path.removesuffix(self.name) + name


@lru_cache(maxsize=256)
def wordings(signature: Any) -> dict[str, Wording]:
    """Validated once, since DSPy makes a new signature whenever it changes a field."""
    return {
        name: Wording.model_validate(field.json_schema_extra[WORDING])
        for name, field in signature.output_fields.items()
    }


def role_wording(signature: Any) -> Wording:
    """For the parts that all of a role's outputs have in common."""
    return next(iter(wordings(signature).values()))


def passages(signature: Any, inputs: Mapping[str, Any]) -> dict[str, Passage]:
    """Saved demonstrations come back as plain dictionaries, so each value is validated."""
    return {name: Passage.model_validate(inputs[name]) for name in signature.input_fields}


def slots_of(signature: Any, given: Mapping[str, Passage]) -> list[Slot]:
    return [
        _slot(name, signature.output_fields[name], given[wording.source], wording)
        for name, wording in wordings(signature).items()
    ]


def usable_demos(signature: Any, demos: list[Any]) -> list[Any]:
    """Optimizers also hand whole-program examples to every predictor; those are not this role's."""
    return [demo for demo in demos if all(name in demo for name in signature.fields)]


def _slot(path: str, field: FieldInfo, passage: Passage, wording: Wording) -> Slot:
    annotation: Any = field.annotation
    question = wording.questions.get(path)
    is_optional = get_origin(annotation) in (Union, UnionType)
    if is_optional:
        (annotation,) = (option for option in get_args(annotation) if option is not NoneType)
    if annotation is bool:
        return Slot(path, "choice", passage, question, options=(True, False))
    if get_origin(annotation) is Literal:
        return Slot(path, "choice", passage, question, options=get_args(annotation))
    if get_origin(annotation) is list:
        return Slot(path, "citations", passage, question, options=(*passage.choices, *passage.also_shown))
    if annotation is float:
        (marker,) = (each for each in field.metadata if isinstance(each, ProbabilityOf))
        parent = path.rpartition(".")[0]
        subject = f"{parent}.{marker.sibling}" if marker.sibling else parent
        return Slot(path, "probability", passage, question, probability_of=subject)
    if issubclass(annotation, BaseModel):
        children = [_slot(f"{path}.{name}", child, passage, wording) for name, child in annotation.model_fields.items()]
        return Slot(
            path,
            "group",
            passage,
            question,
            is_optional=is_optional and path not in passage.required,
            is_closed=path in passage.closed,
            children=tuple(children),
        )
    prose = next((each for each in field.metadata if isinstance(each, Prose)), None)
    return Slot(path, "text", passage, question, prose=prose)


def to_outputs(signature: Any, slots: Sequence[Slot], reply: dict[str, Any]) -> dict[str, Any]:
    """The signature's typed outputs. Anything missing, extra or out of range is an error."""
    model = _outputs_model(tuple((name, field.annotation) for name, field in signature.output_fields.items()))
    try:
        return dict(model.model_validate_json(json.dumps(_within_limits(slots, reply)), strict=True))
    except ValidationError as error:
        raise InvalidOutputError(explain(error)) from None


def _within_limits(slots: Sequence[Slot], reply: dict[str, Any]) -> dict[str, Any]:
    checked = dict(reply)
    for slot in slots:
        value = reply.get(slot.name)
        if slot.is_closed:
            if value is not None:
                raise InvalidOutputError(f"{slot.path}: not asked for")
            checked[slot.name] = None
        elif slot.kind == "group" and isinstance(value, dict):
            checked[slot.name] = _within_limits(slot.children, value)
        elif value is None and not slot.is_optional:
            raise InvalidOutputError(f"{slot.path}: a value is required")
        elif slot.kind == "choice" and type(value) is not type(slot.options[0]):
            # To Python, true equals 1.
            raise InvalidOutputError(f"{slot.path}: should be one of {json.dumps(slot.options)}")
    return checked


@cache
def _outputs_model(fields: tuple[tuple[str, Any], ...]) -> type[BaseModel]:
    definitions: dict[str, Any] = {name: (annotation, ...) for name, annotation in fields}
    return create_model("Outputs", __config__=ConfigDict(extra="forbid"), **definitions)
