"""The models that a server says it has."""

from typing import Any

import httpx

# By name, the context length where the server states it.
Listing = dict[str, int | None]

# A list needs no work from the model.
_MAX_SECONDS = 10


def fetch_listing(address: str, api_key: str | None, timeout: float) -> Listing:
    """Empty if there is none to be had. The calls that follow will say why."""
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        response = httpx.get(f"{address.rstrip('/')}/models", headers=headers, timeout=min(timeout, _MAX_SECONDS))
        return {str(model["id"]): _context_length(model) for model in response.json()["data"]}
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _context_length(model: dict[str, Any]) -> int | None:
    """As vLLM gives it, or as llama-server does."""
    stated = model.get("max_model_len") or (model.get("meta") or {}).get("n_ctx")
    return stated if isinstance(stated, int) else None
