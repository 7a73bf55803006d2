"""The scoring model and the proposer of an optimization."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hima_dspy.core.errors import UsageError
from hima_dspy.evaluation.setup import Setup
from hima_dspy.models.loading import load_lm
from hima_dspy.models.options import ModelOptions


def load_models(setup: Setup, proposer: Any, proposer_api_base: str | Sequence[str]) -> tuple[Any, Any]:
    """The proposer first, so that a refused address does not cost the loading of an embedded model."""
    if isinstance(proposer, str | Path):
        is_same = setup.model.is_name and str(proposer) == setup.model.name and not proposer_api_base
        proposer = None if is_same else _load_proposer(str(proposer), proposer_api_base, setup.model_options)
    elif proposer_api_base:
        raise UsageError("--proposer-api-base needs the name of a --proposer-model.")
    lm = _uncached(setup.model.load(setup.progress))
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
