"""The one seam between the program and language models."""

from typing import Any

import dspy

from hima_dspy.core.trace import ModelInfo
from hima_dspy.defaults import CONCURRENCY
from hima_dspy.models.embedded.lm import EmbeddedLM
from hima_dspy.models.generating import generate_outputs
from hima_dspy.models.scoring import score_outputs
from hima_dspy.models.served import ServedEngine, served_build


class HimaAdapter(dspy.Adapter):  # type: ignore[misc]
    """Reads an embedded model through token probabilities, and any other DSPy model through JSON."""

    def __init__(self, explain: bool = True) -> None:
        """`explain=False` spares the embedded model the writing of rationales."""
        super().__init__()
        self.explain = explain

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: list[Any], inputs: dict[str, Any]
    ) -> list[dict[str, Any]]:
        if isinstance(lm, EmbeddedLM):
            return [score_outputs(lm, signature, demos, inputs, self.explain)]
        return [generate_outputs(lm, lm_kwargs, signature, demos, inputs)]

    def describe(self, lm: Any) -> ModelInfo:
        if isinstance(lm, EmbeddedLM):
            return ModelInfo(name=lm.model, reading="score", build=lm.build)
        build = (
            lm.engine.build if isinstance(lm.engine, ServedEngine) else served_build([lm.kwargs.get("api_base", "")])
        )
        return ModelInfo(name=lm.model, reading="generate", temperature=lm.kwargs.get("temperature"), build=build)

    def concurrency(self, lm: Any) -> int:
        """How many calls are worth having in flight."""
        if isinstance(lm, EmbeddedLM):
            return 1
        return lm.engine.concurrency if isinstance(lm.engine, ServedEngine) else CONCURRENCY
