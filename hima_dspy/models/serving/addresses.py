"""Where a served model's calls go, and whether interview text may go there."""

import ipaddress
import logging
import os
from collections.abc import Sequence
from urllib.parse import urlsplit

from hima_dspy.core.errors import UsageError

logger = logging.getLogger(__name__)

# Without an address, litellm would send these providers' requests to OpenAI.
SELF_HOSTED = {"hosted_vllm": "HOSTED_VLLM_API_BASE", "openai_like": "OPENAI_LIKE_API_BASE"}


def shown(address: str) -> str:
    """Without the password or query that an address may hold."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def addresses_of(provider: str, given: Sequence[str]) -> list[str]:
    if given or provider not in SELF_HOSTED:
        return list(given)
    if address := os.environ.get(SELF_HOSTED[provider]):
        return [address]
    raise UsageError(f"A {provider} model needs its server's address, such as --api-base http://127.0.0.1:8000/v1.")


def guard_destinations(name: str, addresses: Sequence[str], allow_remote: bool) -> None:
    hosts = [_host(address) for address in addresses]
    remote = [host for host in hosts if not is_loopback(host)] if hosts else [f"the provider of {name}"]
    if remote and not allow_remote:
        raise UsageError(
            f"This would send interview text to {', '.join(remote)}. If your consent and ethics approval cover that, "
            "add --allow-remote; for a server on this machine, give its --api-base."
        )
    if remote:
        logger.warning("Interview text is sent to %s.", ", ".join(remote))
    # HTTP clients send even loopback requests through a configured proxy.
    bypassed = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
    if local := [host for host in hosts if is_loopback(host) and host not in bypassed]:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [*bypassed, *local]))


def _host(address: str) -> str:
    try:
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise UsageError("--api-base must be a web address such as http://127.0.0.1:8000/v1.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
