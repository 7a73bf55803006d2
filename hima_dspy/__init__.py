"""PHQ-8 item scores from an interview, each backed by the participant's own words.

A screening aid for research, not a diagnosis.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hima_dspy._version import __version__

# Set before the libraries load: no price-table download, no stray .env file, no telemetry.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from hima_dspy.agents.program import HimaProgram
    from hima_dspy.api import assess, build_program, load_calibrator, load_model
    from hima_dspy.batch import assess_all
    from hima_dspy.calibration.calibrator import Assessment, Calibrated, Calibrator
    from hima_dspy.core.errors import HimaError, InputError, ModelError, TraceError, UsageError
    from hima_dspy.core.interview import Interview
    from hima_dspy.core.method import Method, Ownership
    from hima_dspy.core.phq8 import Item
    from hima_dspy.core.trace import Trace
    from hima_dspy.erasure.api import forget
    from hima_dspy.evaluation.api import compare, evaluate, load_examples
    from hima_dspy.evaluation.behaviour.api import check_behaviour
    from hima_dspy.evaluation.calibrate.api import calibrate
    from hima_dspy.evaluation.optimization.api import evaluate_optimized, optimize
    from hima_dspy.evaluation.optimization.metric import labelled_example, phq8_metric
    from hima_dspy.evaluation.results.returned import StudyResult
    from hima_dspy.reading import audit_dataset, demo_interview, read_interview
    from hima_dspy.reporting import (
        export_reviews,
        rebuild_reports,
        review_agreement,
        serve_review,
        to_fhir,
        write_report,
    )
    from hima_dspy.signatures import AuditProfile, GroundExchange, ReconstructProfile, ScoreItems

__all__ = [
    "Assessment",
    "AuditProfile",
    "Calibrated",
    "Calibrator",
    "GroundExchange",
    "HimaError",
    "HimaProgram",
    "InputError",
    "Interview",
    "Item",
    "Method",
    "ModelError",
    "Ownership",
    "ReconstructProfile",
    "ScoreItems",
    "StudyResult",
    "Trace",
    "TraceError",
    "UsageError",
    "__version__",
    "assess",
    "assess_all",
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
    "labelled_example",
    "load_calibrator",
    "load_examples",
    "load_model",
    "optimize",
    "phq8_metric",
    "read_interview",
    "rebuild_reports",
    "review_agreement",
    "serve_review",
    "to_fhir",
    "write_report",
]

# Each loads when it is first used, so that `--help` and `turns` never import DSPy.
_HOMES = {
    "Assessment": "hima_dspy.calibration.calibrator",
    "AuditProfile": "hima_dspy.signatures",
    "Calibrated": "hima_dspy.calibration.calibrator",
    "Calibrator": "hima_dspy.calibration.calibrator",
    "GroundExchange": "hima_dspy.signatures",
    "HimaError": "hima_dspy.core.errors",
    "HimaProgram": "hima_dspy.agents.program",
    "InputError": "hima_dspy.core.errors",
    "Interview": "hima_dspy.core.interview",
    "Item": "hima_dspy.core.phq8",
    "Method": "hima_dspy.core.method",
    "ModelError": "hima_dspy.core.errors",
    "Ownership": "hima_dspy.core.method",
    "ReconstructProfile": "hima_dspy.signatures",
    "ScoreItems": "hima_dspy.signatures",
    "StudyResult": "hima_dspy.evaluation.results.returned",
    "Trace": "hima_dspy.core.trace",
    "TraceError": "hima_dspy.core.errors",
    "UsageError": "hima_dspy.core.errors",
    "assess": "hima_dspy.api",
    "assess_all": "hima_dspy.batch",
    "audit_dataset": "hima_dspy.reading",
    "build_program": "hima_dspy.api",
    "calibrate": "hima_dspy.evaluation.calibrate.api",
    "check_behaviour": "hima_dspy.evaluation.behaviour.api",
    "compare": "hima_dspy.evaluation.api",
    "demo_interview": "hima_dspy.reading",
    "evaluate": "hima_dspy.evaluation.api",
    "evaluate_optimized": "hima_dspy.evaluation.optimization.api",
    "export_reviews": "hima_dspy.reporting",
    "forget": "hima_dspy.erasure.api",
    "labelled_example": "hima_dspy.evaluation.optimization.metric",
    "load_calibrator": "hima_dspy.api",
    "load_examples": "hima_dspy.evaluation.api",
    "load_model": "hima_dspy.api",
    "optimize": "hima_dspy.evaluation.optimization.api",
    "phq8_metric": "hima_dspy.evaluation.optimization.metric",
    "read_interview": "hima_dspy.reading",
    "rebuild_reports": "hima_dspy.reporting",
    "review_agreement": "hima_dspy.reporting",
    "serve_review": "hima_dspy.reporting",
    "to_fhir": "hima_dspy.reporting",
    "write_report": "hima_dspy.reporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
