"""What `calibrate` prints."""

import sys
from pathlib import Path
from typing import Any

from hima_dspy.cli.progress import study_progress
from hima_dspy.cli.results import draw, note_flags_and_run, some_ids
from hima_dspy.cli.terminal import note, print_json, reporting_errors, route_logs
from hima_dspy.evaluation.calibrating import calibrate
from hima_dspy.evaluation.calibration_results import calibration_tables


def run_calibrate(
    dataset: Path,
    *,
    json: bool,
    features: str | None,
    regressors: str | None,
    no_cache: bool,
    no_tracking: bool,
    **options: Any,
) -> None:
    """Exits with 1 if anyone failed, or the results could not be stored."""
    route_logs()
    with reporting_errors(), study_progress() as progress:
        summary = calibrate(
            dataset,
            features=features or (),
            regressors=regressors or (),
            cache=not no_cache,
            track=not no_tracking,
            progress=progress,
            **options,
        )
    if json:
        print_json(summary)
    else:
        for table in calibration_tables(summary):
            draw(table)
    if failed := [each["id"] for each in summary["failures"]]:
        note(f"{len(failed)} people failed, and are in no fit and no figure: {some_ids(failed)}.")
    for message in summary["notes"]:
        note(message)
    for kind, key in (("Warning", "warnings"), ("Error", "errors")):
        for message in summary[key]:
            note(f"{kind}: {message}")
    note_flags_and_run(summary["risk_flagged"], summary["mlflow"])
    if reference := summary["calibrator"]["ref"]:
        note(f"To use it: --calibrator {reference}")
    sys.exit(1 if failed or summary["errors"] else 0)
