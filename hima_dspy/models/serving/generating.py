"""The paper's way to read a model: one call per role, answered in JSON under a strict schema."""

import json
import re
from collections.abc import Mapping, Sequence
from string import Template
from typing import Any

from dspy.adapters.base import Prompt
from dspy.clients.requests import build_request
from dspy.lm15 import Message
from dspy.utils.exceptions import LMError
from pydantic_core import to_jsonable_python

from hima_dspy.core.errors import InvalidOutputError, ModelError
from hima_dspy.core.seam import PROBABILITIES, REFUSED, TOKENS, Passage
from hima_dspy.models.markers import defuse
from hima_dspy.models.serving.failures import as_failure
from hima_dspy.models.serving.replies import number_probabilities, parse_reply, reply_schema
from hima_dspy.models.slots import Slot, passages, role_wording, slots_of, to_outputs, usable_demos

# A tokenizer makes about one token, or more, of each word and each run of punctuation.
_PIECE = re.compile(r"\w+|[^\w\s]+")
MIN_TOKENS_PER_PIECE = 0.8
# No model has a smaller context, so a lower count is a server that does not count.
SMALLEST_CONTEXT = 256
RAISE_CONTEXT = "Raise its context length (OLLAMA_CONTEXT_LENGTH, --max-model-len or --ctx-size)."


def generate_outputs(
    lm: Any, options: Mapping[str, Any], signature: Any, demos: list[Any], inputs: Mapping[str, Any]
) -> dict[str, Any]:
    given = passages(signature, inputs)
    slots = slots_of(signature, given)
    wording = role_wording(signature)
    options = {**options, **strictly(wording.task, reply_schema(slots))}
    system = _system_message(signature, wording.reply)
    examples = [text for demo in usable_demos(signature, demos) for text in _example(signature, demo)]
    request = _user_message(given)

    used = []

    def attempt(last_message: str, refused: list[str]) -> dict[str, Any]:
        response = _call(lm, options, system, [*examples, last_message])
        used.append((response.usage.input_tokens, response.usage.output_tokens))
        reply = parse_reply(response.text or "")
        outputs = to_outputs(signature, slots, reply)
        probabilities = number_probabilities(slots, reply, response.logprobs or ())
        tokens = [sum(counts) if all(counts) else None for counts in zip(*used, strict=True)]
        return {**outputs, PROBABILITIES: probabilities, REFUSED: refused, TOKENS: tokens}

    try:
        return attempt(request, [])
    except InvalidOutputError as error:
        problem = str(error)
    repair = Template(wording.repair).safe_substitute(problem=problem)
    try:
        return attempt(f"{request}\n\n{repair}", [problem])
    except InvalidOutputError as error:
        raise InvalidOutputError(
            f"The model's {wording.task} reply was invalid twice ({error}). "
            "Use a server that enforces JSON schemas, or a stronger model."
        ) from None


def exchange_text(signature: Any, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> tuple[str, str]:
    """What a call with these outputs reads, and what it writes."""
    request, reply = _example(signature, {**inputs, **outputs})
    return f"{_system_message(signature, role_wording(signature).reply)}\n{request}", reply


def strictly(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The option that holds a reply to a schema."""
    return {"response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": True}}}


def send(lm: Any, options: Mapping[str, Any], system: str, conversation: Sequence[str]) -> Any:
    """The response, unchecked. An `LMError` from here may quote the prompt."""
    messages = [(Message.assistant if turn % 2 else Message.user)(text) for turn, text in enumerate(conversation)]
    return lm(build_request(lm, Prompt(system=system, messages=tuple(messages)), dict(options)))


def fewest_tokens(*texts: str) -> int:
    """What any tokenizer makes of them, at the least."""
    return int(MIN_TOKENS_PER_PIECE * sum(len(_PIECE.findall(text)) for text in texts))


def check_finished(response: Any) -> None:
    if response.finish_reason == "length":
        raise ModelError("The model's reply was cut off. Raise --max-tokens or the server's context length.")
    if response.finish_reason == "content_filter":
        raise ModelError("The provider's content filter blocked the reply. Use a model that you serve yourself.")


def _call(lm: Any, options: Mapping[str, Any], system: str, conversation: Sequence[str]) -> Any:
    try:
        response = send(lm, options, system, conversation)
    except LMError as error:
        # The cause is dropped because a server's message can echo the prompt.
        raise as_failure(error) from None
    check_finished(response)
    read, sent = response.usage.input_tokens or 0, fewest_tokens(system, *conversation)
    if SMALLEST_CONTEXT <= read < sent:
        raise ModelError(
            f"The server read {read} tokens of a prompt of at least {sent}, so it dropped part of the interview. "
            f"{RAISE_CONTEXT}"
        )
    return response


def _system_message(signature: Any, reply_format: str) -> str:
    fields = "\n".join(f"{name}: {field.json_schema_extra['desc']}" for name, field in signature.output_fields.items())
    return defuse("\n\n".join([signature.instructions, fields, reply_format]))


def _user_message(given: Mapping[str, Passage]) -> str:
    bodies = {name: f"{each.text}\n{each.details}".strip() for name, each in given.items()}
    return defuse("\n\n".join(f"# {name}\n{body}" for name, body in bodies.items() if body))


def _example(signature: Any, demo: Any) -> tuple[str, str]:
    given = passages(signature, demo)
    outputs = to_jsonable_python({name: demo[name] for name in signature.output_fields})
    reply = _open_values(slots_of(signature, given), outputs)
    return _user_message(given), defuse(json.dumps(reply, ensure_ascii=False))


def _open_values(slots: Sequence[Slot], values: dict[str, Any]) -> dict[str, Any]:
    return {
        slot.name: _open_values(slot.children, value) if isinstance(value := values[slot.name], dict) else value
        for slot in slots
        if not slot.is_closed
    }
