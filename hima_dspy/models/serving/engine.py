"""Models behind a server, reached through litellm."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, Self

import dspy
from dspy.clients.engines.litellm_engine import LiteLLMEngine
from dspy.clients.engines.litellm_errors import litellm_errors

from hima_dspy.core.frozen import fingerprint
from hima_dspy.models.options import ModelOptions
from hima_dspy.models.serving.addresses import SELF_HOSTED, addresses_of, guard_destinations

# The most that vLLM and OpenAI return; enough to see all four scores.
TOP_LOGPROBS = 20
# Without a price, litellm spends milliseconds of each call on looking for one.
_FREE = dict.fromkeys(
    ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost", "cache_creation_input_token_cost"),
    0,
)

_is_calling: ContextVar[bool] = ContextVar("is_calling", default=False)


class ServedEngine:
    """Bounds the calls in flight, and sends each to a working server. DSPy retries around it with back-off."""

    def __init__(self, name: str, addresses: Sequence[str], options: ModelOptions) -> None:
        # Imported here, since a program that runs embedded should not wait for litellm.
        import litellm

        from hima_dspy.models.serving.transport import Connections, Replicas

        litellm.suppress_debug_info = True
        litellm.telemetry = False
        for log in ("LiteLLM", "LiteLLM Router"):
            logging.getLogger(log).addFilter(_outside_our_calls)
        provider = name.partition("/")[0]
        if prices := _FREE if provider in SELF_HOSTED else {}:
            litellm.register_model({name: {**prices, "litellm_provider": provider, "mode": "chat"}})
        settings = {"timeout": options.timeout, **({"api_key": options.api_key} if options.api_key else {})}
        if len(distinct := list(dict.fromkeys(addresses))) > 1:
            self._send = Replicas(name, distinct, settings, prices).completion
        else:
            self._send = partial(litellm.completion, **settings, **({"api_base": distinct[0]} if distinct else {}))
        self._translator = LiteLLMEngine(model_type="chat")
        self._slots = threading.BoundedSemaphore(options.concurrency)
        self._connections = Connections() if provider in SELF_HOSTED else None
        self.concurrency = options.concurrency
        self.build = served_build(addresses)

    def complete(self, request: Any) -> Any:
        call = self._translator._arguments(request)
        borrowing = self._connections.borrow() if self._connections else nullcontext()
        with self._slots, borrowing as client, litellm_errors(model=request.model), _unlogged():
            reply = self._send(**call, client=client)
        return self._translator._response(reply, request)

    def __deepcopy__(self, _memo: object) -> Self:
        # Optimizers copy programs, and the copies must share one limit.
        return self


@contextmanager
def _unlogged() -> Iterator[None]:
    """litellm logs a server's error messages, which can echo the prompt."""
    token = _is_calling.set(True)
    try:
        yield
    finally:
        _is_calling.reset(token)


def _outside_our_calls(_record: logging.LogRecord) -> bool:
    return not _is_calling.get()


def served_build(addresses: Sequence[str]) -> str:
    """Two servers can offer different models under one name. Hashed, since an address may hold a password."""
    return f"served-{fingerprint(sorted(addresses))[:12]}"


def load_served(name: str, options: ModelOptions) -> Any:
    addresses = addresses_of(name.partition("/")[0], options.api_base)
    guard_destinations(name, addresses, options.allow_remote)
    return dspy.BaseLM(
        name,
        engine=ServedEngine(name, addresses, options),
        temperature=options.temperature,
        **({} if options.seed is None else {"seed": options.seed}),
        max_tokens=options.max_tokens,
        num_retries=options.retries,
        # DSPy's cache stores replies as world-readable text, and replays invalid ones.
        cache=False,
        logprobs=True,
        top_logprobs=TOP_LOGPROBS,
        # Providers without log-probabilities still work; their confidence is then marked as stated.
        drop_params=True,
    )
