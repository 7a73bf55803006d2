"""Typed DSPy signatures, assembled from a role's draft types and its prompt file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import dspy
from pydantic import BaseModel

from hima_dspy.agents.prompts import Prompts, RolePrompts
from hima_dspy.core.errors import PromptError
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import WORDING, Passage, Question, Wording

# In a prompt file, this stands for the name of each item's output.
EACH_ITEM = "item"


@dataclass(frozen=True)
class Output:
    draft: Any
    source: str
    """The input that this output is about."""
    item: Item | None = None


def build_signature(
    name: str,
    prompts: Prompts,
    role: RolePrompts,
    inputs: Sequence[str],
    outputs: Mapping[str, Output],
    **values: object,
) -> Any:
    _check_questions(f"Prompts '{prompts.name}', {name}", role.questions, outputs)
    fields = {input_name: (Passage, dspy.InputField()) for input_name in inputs}
    for field_name, output in outputs.items():
        key = EACH_ITEM if output.item else field_name
        field = dspy.OutputField(desc=prompts.render(role.outputs[key], output.item))
        field.json_schema_extra[WORDING] = Wording(
            task=name,
            source=output.source,
            answering=prompts.render(role.answering),
            reply=prompts.render(role.reply),
            repair=prompts.shared.repair,
            questions={
                field_name + path.removeprefix(key): _rendered(question, prompts, output.item)
                for path, question in role.questions.items()
                if path.partition(".")[0] == key
            },
        ).model_dump()
        fields[field_name] = (output.draft, field)
    return dspy.make_signature(fields, prompts.render(role.instructions, None, **values), name)


def _rendered(question: Question, prompts: Prompts, item: Item | None) -> Question:
    gate = question.gate
    return question.model_copy(
        update={
            "gate": gate and gate.model_copy(update={"ask": prompts.render(gate.ask, item)}),
            "ask": tuple(filter(None, (prompts.render(ask, item) for ask in question.ask))),
            "cases": {value: prompts.render(ask, item) for value, ask in question.cases.items()},
            "reply_start": prompts.render(question.reply_start, item),
        }
    )


def _check_questions(where: str, questions: Mapping[str, Question], outputs: Mapping[str, Output]) -> None:
    types = dict(
        pair for name, each in outputs.items() for pair in _paths(EACH_ITEM if each.item else name, each.draft)
    )
    for path, question in questions.items():
        if path not in types:
            raise PromptError(f"{where}: the question '{path}' matches no output. Use one of: {', '.join(types)}.")
        earlier = list(types)[: list(types).index(path)]
        if any(f"{path.rpartition('.')[0]}.{name}" not in earlier for name in question.only_if):
            raise PromptError(f"{where}: only_if in '{path}' must name an earlier field beside it.")
        if question.gate and NoneType not in get_args(types[path]):
            raise PromptError(f"{where}: '{path}' is not an optional output, so it cannot have a gate.")
        options = get_args(types[path]) if get_origin(types[path]) is Literal else ()
        if not {*question.answers, *question.cases} <= set(map(str, options)):
            raise PromptError(f"{where}: the answers and cases of '{path}' may only name {list(options)}.")
        if options and (question.cases or question.only_if) and question.otherwise not in options:
            raise PromptError(f"{where}: otherwise in '{path}' must be one of {list(options)}.")
        if len(question.ask) > 1 and (options or types[path] is str):
            raise PromptError(f"{where}: '{path}' is not answered by yes or no, so it takes one question.")


def _paths(path: str, annotation: Any) -> Iterator[tuple[str, Any]]:
    yield path, annotation
    for option in (annotation, *get_args(annotation)):
        if isinstance(option, type) and get_origin(option) is None and issubclass(option, BaseModel):
            for name, field in option.model_fields.items():
                yield from _paths(f"{path}.{name}", field.annotation)
