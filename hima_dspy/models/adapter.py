"""The one seam between the program and language models."""

from typing import Any

import dspy

from hima_dspy.core.seam import ANSWERING, Answering
from hima_dspy.core.trace import ModelInfo
from hima_dspy.defaults import CONCURRENCY
from hima_dspy.models.embedded.lm import EmbeddedLM
from hima_dspy.models.readouts.heads import Heads, heads_for
from hima_dspy.models.readouts.roles import readout_outputs
from hima_dspy.models.scoring import score_outputs
from hima_dspy.models.serving.engine import ServedEngine, served_build
from hima_dspy.models.serving.generating import generate_outputs

NO_HEADS = "No heads were trained for this model, so it answers closed questions."


class HimaAdapter(dspy.Adapter):  # type: ignore[misc]
    """Reads an embedded model through trained heads or token probabilities, and any other DSPy model through JSON."""

    def __init__(self, explain: bool = True) -> None:
        """`explain=False` spares the embedded model the writing of rationales."""
        super().__init__()
        self.explain = explain

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: Any, demos: list[Any], inputs: dict[str, Any]
    ) -> list[dict[str, Any]]:
        if not isinstance(lm, EmbeddedLM):
            return [generate_outputs(lm, lm_kwargs, signature, demos, inputs)]
        if (answering := current_answering()) and (heads := _heads(lm, answering)):
            return [readout_outputs(lm, heads, answering.readouts, signature, inputs)]
        return [score_outputs(lm, signature, demos, inputs, self.explain)]

    def describe(self, lm: Any, answering: Answering | None = None) -> ModelInfo:
        """`answering` is the harness's. Baselines and proposers have none, and always read their prompts."""
        if isinstance(lm, EmbeddedLM):
            if answering and (heads := _heads(lm, answering)):
                return ModelInfo(name=lm.model, reading="readout", build=lm.build, readouts=heads.id)
            note = (answering.by_prompt if heads_for(lm, answering.refitted) else NO_HEADS) if answering else None
            return ModelInfo(name=lm.model, reading="score", build=lm.build, note=note)
        build = (
            lm.engine.build if isinstance(lm.engine, ServedEngine) else served_build([lm.kwargs.get("api_base", "")])
        )
        return ModelInfo(name=lm.model, reading="generate", temperature=lm.kwargs.get("temperature"), build=build)

    def concurrency(self, lm: Any) -> int:
        """How many calls are worth having in flight."""
        if isinstance(lm, EmbeddedLM):
            return 1
        return lm.engine.concurrency if isinstance(lm.engine, ServedEngine) else CONCURRENCY


def current_answering() -> Answering | None:
    answering: Answering | None = dspy.settings.get(ANSWERING)
    return answering


def _heads(lm: EmbeddedLM, answering: Answering) -> Heads | None:
    return None if answering.by_prompt else heads_for(lm, answering.refitted)
