"""The JSON schema sent with a call, and our own check of the reply, since servers do not all enforce it."""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from hima_dspy.core.errors import InvalidOutputError
from hima_dspy.core.frozen import explain
from hima_dspy.models.slots import Slot

# Unbounded strings and lists let a constrained model run on until it is cut off.
MAX_TEXT_CHARACTERS = 240
MAX_PROSE_CHARACTERS = 1800
MAX_CITATIONS = 8
# An enumeration, because llama-server silently ignores bounds on numbers.
PROBABILITY_STEPS = [step / 10 for step in range(11)]
_JSON_TYPES = {bool: "boolean", int: "integer", str: "string"}
_CODE_FENCE = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)


def reply_schema(slots: Sequence[Slot]) -> dict[str, Any]:
    """Written out in full, without `$ref`, which some servers resolve wrongly."""
    properties = {slot.name: _schema(slot) for slot in slots if not slot.is_closed}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _schema(slot: Slot) -> dict[str, Any]:
    match slot.kind:
        case "group":
            group = reply_schema(slot.children)
            return {"anyOf": [group, {"type": "null"}]} if slot.is_optional else group
        case "choice":
            kind = _JSON_TYPES[type(slot.options[0])]
            return {"type": kind} if kind == "boolean" else {"type": kind, "enum": list(slot.options)}
        case "citations":
            ids = {"type": "string", "enum": list(slot.options)} if slot.options else {"type": "string"}
            return {"type": "array", "items": ids, "maxItems": min(len(slot.options), MAX_CITATIONS)}
        case "probability":
            return {"type": "number", "enum": PROBABILITY_STEPS}
        case "text" if slot.prose:
            return {"type": "string", "minLength": 1, "maxLength": MAX_PROSE_CHARACTERS}
        case "text":
            return {"type": "string", "maxLength": MAX_TEXT_CHARACTERS}


def parse_reply(text: str) -> dict[str, Any]:
    """Never repaired: mending cut-off JSON would invent an answer."""
    fenced = _CODE_FENCE.fullmatch(text)
    try:
        reply = json.loads(fenced[1] if fenced else text, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError):
        raise InvalidOutputError("the reply is not complete, valid JSON") from None
    if not isinstance(reply, dict):
        raise InvalidOutputError("the reply is not a JSON object")
    return reply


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


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise InvalidOutputError("the reply gives a field twice")
    return dict(pairs)


@cache
def _outputs_model(fields: tuple[tuple[str, Any], ...]) -> type[BaseModel]:
    definitions: dict[str, Any] = {name: (annotation, ...) for name, annotation in fields}
    return create_model("Outputs", __config__=ConfigDict(extra="forbid"), **definitions)
