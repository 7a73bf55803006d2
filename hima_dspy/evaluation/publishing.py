"""A finished study, written to `--out` and logged to MLflow."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hima_dspy.core.errors import HimaError
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.results.exports import result_files, run_files, write_results
from hima_dspy.evaluation.study import Finished, Progress

if TYPE_CHECKING:
    from hima_dspy.evaluation.tracking.store import Store


def open_store() -> "Store":
    from hima_dspy.evaluation.tracking.store import Store

    return Store()


def publish(
    comparison: Comparison,
    finished: Sequence[Finished],
    out: Path | None,
    progress: Progress,
    *,
    track: bool,
    log_text: bool,
    shards: str | None = None,
) -> dict[str, Any]:
    """What cannot be stored is listed in the summary's errors, since the figures are still worth showing."""
    if out:
        # Before the logging, which takes a while and may be interrupted.
        write_results(comparison, out, run_files(comparison))
    if track:
        from hima_dspy.evaluation.tracking.runs import log_study

        progress("Logging to MLflow", 0, 0, None)
        try:
            log_study(open_store(), comparison, finished, log_text, shards)
        except HimaError as error:
            comparison.errors.append(str(error))
        if out and not comparison.errors:
            write_results(comparison, out, result_files(comparison.summary()))
    return comparison.summary()
