"""Models behind a server, reached through litellm."""

import ipaddress
import itertools
import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

import dspy
from dspy.clients.engines.litellm_engine import LiteLLMEngine
from dspy.lm15 import ServerError, TransportError

from hima_dspy.core.errors import UsageError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.models.options import ModelOptions

logger = logging.getLogger(__name__)

# The most that vLLM and OpenAI return; enough to see all four scores.
TOP_LOGPROBS = 20
# Without an address, litellm would send these providers' requests to OpenAI.
_SELF_HOSTED = {"hosted_vllm": "HOSTED_VLLM_API_BASE", "openai_like": "OPENAI_LIKE_API_BASE"}


class ServedEngine:
    """Bounds the calls in flight, and takes working servers in turn. DSPy retries around it with back-off."""

    def __init__(self, addresses: Sequence[str], options: ModelOptions) -> None:
        client = {"timeout": options.timeout, **({"api_key": options.api_key} if options.api_key else {})}
        places = [{"api_base": address} for address in addresses] or [{}]
        self._servers = [LiteLLMEngine(model_type="chat", **client, **place) for place in places]
        self._turns = itertools.cycle(range(len(places)))
        self._slots = threading.BoundedSemaphore(options.concurrency)
        self.concurrency = options.concurrency
        self.build = served_build(addresses)

    def complete(self, request: Any) -> Any:
        with self._slots:
            turn = next(self._turns)
            *others, last = self._servers[turn:] + self._servers[:turn]
            for server in others:
                with suppress(TransportError, ServerError):
                    return server.complete(request)
            return last.complete(request)

    def __deepcopy__(self, _memo: object) -> Self:
        # Optimizers copy programs, and the copies must share one limit.
        return self


def served_build(addresses: Sequence[str]) -> str:
    """Two servers can offer different models under one name. Hashed, since an address may hold a password."""
    return f"served-{fingerprint(sorted(addresses))[:12]}"


def load_served(name: str, options: ModelOptions) -> Any:
    addresses = _addresses(name.partition("/")[0], options.api_base)
    _guard_destinations(name, addresses, options.allow_remote)
    return dspy.BaseLM(
        name,
        engine=ServedEngine(addresses, options),
        temperature=0.0,
        max_tokens=options.max_tokens,
        num_retries=options.retries,
        # DSPy's cache stores replies as world-readable text, and replays invalid ones.
        cache=False,
        logprobs=True,
        top_logprobs=TOP_LOGPROBS,
        # Providers without log-probabilities still work; their confidence is then marked as stated.
        drop_params=True,
    )


def _addresses(provider: str, given: Sequence[str]) -> list[str]:
    if given or provider not in _SELF_HOSTED:
        return list(given)
    if address := os.environ.get(_SELF_HOSTED[provider]):
        return [address]
    raise UsageError(f"A {provider} model needs its server's address, such as --api-base http://127.0.0.1:8000/v1.")


def _guard_destinations(name: str, addresses: Sequence[str], allow_remote: bool) -> None:
    hosts = [_host(address) for address in addresses]
    remote = [host for host in hosts if not _is_loopback(host)] if hosts else [f"the provider of {name}"]
    if remote and not allow_remote:
        raise UsageError(
            f"This would send interview text to {', '.join(remote)}. If your consent and ethics approval cover that, "
            "add --allow-remote; for a server on this machine, give its --api-base."
        )
    if remote:
        logger.warning("Interview text is sent to %s.", ", ".join(remote))
    # HTTP clients send even loopback requests through a configured proxy.
    bypassed = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
    if local := [host for host in hosts if _is_loopback(host) and host not in bypassed]:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [*bypassed, *local]))


def _host(address: str) -> str:
    try:
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise UsageError("--api-base must be a web address such as http://127.0.0.1:8000/v1.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
