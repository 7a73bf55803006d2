"""The one seam between the program and language models."""

from collections.abc import Mapping
from typing import Any

import dspy

from hima_dspy.core.errors import UsageError
from hima_dspy.core.seam import ANSWERING, Answering, Reading
from hima_dspy.core.trace import ModelInfo
from hima_dspy.defaults import CONCURRENCY
from hima_dspy.models import scoring
from hima_dspy.models.embedded.lm import EmbeddedLM
from hima_dspy.models.loaded import saved_options
from hima_dspy.models.loading import load_lm
from hima_dspy.models.readouts.heads import Heads, heads_for
from hima_dspy.models.readouts.roles import readout_outputs
from hima_dspy.models.scoring import score_outputs
from hima_dspy.models.serving import generating
from hima_dspy.models.serving.engine import ServedLM, served_build
from hima_dspy.models.serving.generating import generate_outputs
from hima_dspy.models.slots import passages

# That of the paper's model, for a server that states none.
ASSUMED_CONTEXT = 32768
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
        if isinstance(lm, ServedLM):
            temperature, build = lm.sent("temperature"), lm.engine.build
        else:
            temperature, build = lm.kwargs.get("temperature"), served_build([lm.kwargs.get("api_base", "")])
        return ModelInfo(name=lm.model, reading="generate", temperature=temperature, build=build)

    def concurrency(self, lm: Any) -> int:
        """How many calls are worth having in flight."""
        if isinstance(lm, EmbeddedLM):
            return 1
        return lm.engine.concurrency if isinstance(lm, ServedLM) else CONCURRENCY

    def context_tokens(self, lm: Any) -> int | None:
        """None for the embedded model, which never reads a whole interview with the harness's instructions."""
        if isinstance(lm, EmbeddedLM):
            return None
        stated = lm.context_tokens if isinstance(lm, ServedLM) else None
        return stated or ASSUMED_CONTEXT

    def restore(self, saved_model: Mapping[str, Any]) -> Any:
        """None for a model that may not be used without the user's word, as on another machine."""
        try:
            return load_lm(saved_model["model"], saved_options(saved_model))
        except UsageError:
            return None


def call_text(
    reading: Reading, signature: Any, demos: list[Any], inputs: Mapping[str, Any], outputs: Mapping[str, Any]
) -> tuple[str, str]:
    """What the model reads in a call with these outputs, and what it writes."""
    if reading != "readout":
        render = generating.call_text if reading == "generate" else scoring.call_text
        return render(signature, demos, inputs, outputs)
    facts = [each.facts for each in passages(signature, inputs).values() if each.facts]
    exchanges = {unit: exchange for each in facts for unit, exchange in each.exchanges.items()}
    return "\n".join(f"[{unit}] {each.model_dump_json(exclude_defaults=True)}" for unit, each in exchanges.items()), ""


def current_answering() -> Answering | None:
    answering: Answering | None = dspy.settings.get(ANSWERING)
    return answering


def _heads(lm: EmbeddedLM, answering: Answering) -> Heads | None:
    return None if answering.by_prompt else heads_for(lm, answering.refitted)
