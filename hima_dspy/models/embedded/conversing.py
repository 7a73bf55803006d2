"""The embedded model behind DSPy's request and response types, for optimizers that need a model that writes."""

from typing import TYPE_CHECKING, Any, Self

from dspy.lm15 import Message, Response, Usage

from hima_dspy.core.errors import ModelError

if TYPE_CHECKING:
    from hima_dspy.models.embedded.engine import Engine

# On two cores, this many take over a minute, and nothing else can use the model meanwhile.
MAX_REPLY_TOKENS = 512


class ChatEngine:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def complete(self, request: Any) -> Any:
        """Of the request's settings, `max_tokens`, `temperature` and `seed` count."""
        parts = [part for message in request.messages for part in message.parts]
        if request.tools or not isinstance(request.system or "", str) or any(part.type != "text" for part in parts):
            raise ModelError("The embedded model reads and writes plain text only. Use a served model for this.")
        messages = [("system", request.system)] if request.system else []
        messages += [(each.role, "".join(part.text for part in each.parts)) for each in request.messages]
        config = request.config
        limit = min(config.max_tokens or MAX_REPLY_TOKENS, MAX_REPLY_TOKENS)
        reply = self._engine.reply(messages, limit, config.temperature or 0, config.seed)
        usage = Usage(input_tokens=reply.tokens_read, output_tokens=reply.tokens_written)
        finish = "length" if reply.is_cut_off else "stop"
        return Response(None, request.model, Message.assistant(reply.text), finish, usage)

    def __deepcopy__(self, _memo: object) -> Self:
        return self
