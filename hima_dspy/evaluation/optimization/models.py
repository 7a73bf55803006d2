"""The scoring model and the proposer of an optimization."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hima_dspy.api import load_model
from hima_dspy.core.errors import UsageError
from hima_dspy.models.loading import load_lm
from hima_dspy.models.options import ModelOptions


def load_models(
    model: Any, proposer: Any, proposer_api_base: str | Sequence[str], options: Mapping[str, Any]
) -> tuple[Any, Any]:
    """The proposer first, so that a refused address does not cost the loading of an embedded model."""
    is_name, names_proposer = isinstance(model, str | Path), isinstance(proposer, str | Path)
    if proposer_api_base and not names_proposer:
        raise UsageError("--proposer-api-base needs the name of a --proposer-model.")
    if not is_name and (unused := [name for name in options if name == "api_base" or not names_proposer]):
        raise UsageError(f"{unused[0]} goes with a model's name, not with a loaded model.")
    if names_proposer:
        is_same = is_name and str(proposer) == str(model) and not proposer_api_base
        proposer = None if is_same else _load_proposer(str(proposer), proposer_api_base, options)
    lm = _uncached(load_model(model, **options) if is_name else model)
    return lm, lm if proposer is None else _uncached(proposer)


def _load_proposer(name: str, api_base: str | Sequence[str], options: Mapping[str, Any]) -> Any:
    """It may be another party's server, so it is never sent the scoring model's key."""
    own = {**options, "api_base": api_base, "api_key": os.environ.get("HIMA_PROPOSER_API_KEY", "")}
    try:
        return load_lm(name, ModelOptions.of(own))
    except UsageError as error:
        message = str(error).replace("--api-base", "--proposer-api-base").replace("--model", "--proposer-model")
        raise UsageError(f"The proposer: {message}") from None


def _uncached(lm: Any) -> Any:
    """DSPy's own cache keeps replies as world-readable text."""
    return lm.copy(cache=False) if lm.cache else lm
