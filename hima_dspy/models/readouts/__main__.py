"""Rebuilds the shipped heads from eval/exchanges: python -m hima_dspy.models.readouts"""

import sys
from pathlib import Path

from hima_dspy.defaults import MODEL
from hima_dspy.models.embedded.lm import EmbeddedLM
from hima_dspy.models.embedded.weights import weights_folder
from hima_dspy.models.options import ModelOptions
from hima_dspy.models.readouts.corpus import load_examples
from hima_dspy.models.readouts.fitting import fit_heads, mend_risk


def rebuild(model: str) -> None:
    lm, name, states = EmbeddedLM(model, ModelOptions()), Path(model).name.lower(), weights_folder() / "states"
    heads = fit_heads(lm, load_examples(), name, states, _show_progress)
    heads = mend_risk(lm, heads, load_examples("hard"), states, _show_progress)
    file = Path(__file__).with_name("shipped") / f"{name}.npz"
    file.write_bytes(heads.to_bytes())
    print(f"Wrote {heads.id} to {file}")


def _show_progress(stage: str, done: int, steps: int) -> None:
    print(f"{stage}: {done} of {steps}" if steps else stage, file=sys.stderr)


if __name__ == "__main__":
    rebuild(sys.argv[1] if sys.argv[1:] else MODEL)
