"""Which checks a model gets."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from hima_dspy.api import load_model
from hima_dspy.doctor.embedded import check_embedded
from hima_dspy.doctor.listing import fetch_listing
from hima_dspy.doctor.results import Result
from hima_dspy.doctor.served import check_server
from hima_dspy.models.addresses import addresses_of, shown
from hima_dspy.models.loading import is_served


def examine(model: str, api_base: Sequence[str], **options: Any) -> Iterator[tuple[str, Iterator[Result]]]:
    """Each server, or the embedded model, with its results as they come. `options` are those of `load_model`."""
    if model.strip() and not (api_base or is_served(model)):
        yield "embedded", check_embedded(model, **options)
        return
    provider = model.partition("/")[0]
    addresses = addresses_of(provider, api_base)
    # All are loaded first, so that a refused destination stops the command before any call.
    replicas = {address: load_model(model, api_base=address, **options) for address in addresses}
    if not replicas:
        yield "provider", check_server(load_model(model, **options), {})
    key = os.environ.get("HIMA_API_KEY") or os.environ.get(f"{provider.upper()}_API_KEY")
    for address, lm in replicas.items():
        yield shown(address), check_server(lm, fetch_listing(address, key, options["timeout"]))
