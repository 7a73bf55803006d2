"""PHQ-8 item scores from an interview, each backed by the participant's own words.

A screening aid for research, not a diagnosis.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hima_dspy._version import __version__

# Set before the libraries load: no price-table download, no stray .env file, no telemetry.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from hima_dspy.agents.program import HimaProgram
    from hima_dspy.api import assess, build_program, load_calibrator, load_model
    from hima_dspy.calibration.calibrator import Assessment, Calibrated, Calibrator
    from hima_dspy.core.errors import HimaError, InputError, ModelError, TraceError, UsageError
    from hima_dspy.core.interview import Interview
    from hima_dspy.core.method import Method, Ownership
    from hima_dspy.core.phq8 import Item
    from hima_dspy.core.trace import Trace
    from hima_dspy.erasure.api import forget
    from hima_dspy.evaluation.api import compare, evaluate
    from hima_dspy.evaluation.behaviour.api import check_behaviour
    from hima_dspy.evaluation.calibrating import calibrate
    from hima_dspy.evaluation.optimization.api import evaluate_optimized, optimize
    from hima_dspy.reading import audit_dataset, demo_interview, read_interview
    from hima_dspy.reporting import (
        export_reviews,
        rebuild_reports,
        review_agreement,
        serve_review,
        to_fhir,
        write_report,
    )

__all__ = [
    "Assessment",
    "Calibrated",
    "Calibrator",
    "HimaError",
    "HimaProgram",
    "InputError",
    "Interview",
    "Item",
    "Method",
    "ModelError",
    "Ownership",
    "Trace",
    "TraceError",
    "UsageError",
    "__version__",
    "assess",
    "audit_dataset",
    "build_program",
    "calibrate",
    "check_behaviour",
    "compare",
    "demo_interview",
    "evaluate",
    "evaluate_optimized",
    "export_reviews",
    "forget",
    "load_calibrator",
    "load_model",
    "optimize",
    "read_interview",
    "rebuild_reports",
    "review_agreement",
    "serve_review",
    "to_fhir",
    "write_report",
]

# Searched in order, lightest first, so that `--help` and `turns` never import DSPy.
_HOMES = (
    "core.errors",
    "core.trace",
    "core.method",
    "reading",
    "api",
    "reporting",
    "calibration.calibrator",
    "agents.program",
    "evaluation.api",
    "evaluation.calibrating",
    "evaluation.optimization.api",
    "evaluation.behaviour.api",
    "erasure.api",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
