"""A study as a parent run, with a child for each method and variant."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill, indent
from typing import TYPE_CHECKING

from hima_dspy.core.errors import InputError
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.results.exports import result_files
from hima_dspy.evaluation.results.plots import comparison_plots, run_plots
from hima_dspy.evaluation.results.predictions import predictions_csv
from hima_dspy.evaluation.results.tables import Summary, tables_of
from hima_dspy.evaluation.tracking.recording import (
    FORMAT_TAG,
    FORMAT_VERSION,
    log_contents,
    run_metrics,
    started_run,
    without_messages,
)
from hima_dspy.evaluation.tracking.store import Store, TrackingError

if TYPE_CHECKING:
    from hima_dspy.evaluation.study import Finished

_PARENT_TAG = "mlflow.parentRunId"
_SHARDS_TAG = "hima_dspy.shards"
_PREDICTIONS = "predictions.csv"
_MAX_NOTE_CHARACTERS = 4800
_MAX_TITLE_CHARACTERS = 120


def log_study(
    store: Store, comparison: Comparison, finished: Sequence["Finished"], log_text: bool, shards: str | None = None
) -> None:
    """Adds the runs' ids to the comparison, or else the reason why they could not be logged.

    `shards` is a hash of the shards that were merged. However often they are merged, they are logged once.
    """
    try:
        with store.writing():
            earlier = _merged_before(store, shards) if shards else None
            parent, children = earlier or _log_study(store, comparison, finished, log_text, shards)
    except TrackingError as error:
        comparison.errors.append(str(error))
    else:
        comparison.mlflow = {"uri": store.shown_uri, "run_id": parent, "children": children}


def _log_study(
    store: Store, comparison: Comparison, finished: Sequence["Finished"], log_text: bool, shards: str | None
) -> tuple[str, dict[str, str]]:
    from hima_dspy.evaluation.tracking.prompts import link_prompts
    from hima_dspy.evaluation.tracking.spans import log_attempt

    summary = without_messages(comparison.summary())
    dataset = summary["dataset"]
    shared = {f"data_{key}": value for key, value in dataset.items()}
    shared |= {name: finished[0].settings[name] for name in ("version", "code_hash", "model")}
    shared |= {"reference": summary["reference"], "holds_text": log_text}
    started = min(attempt.started_ns for attempt in finished[0].attempts)
    tags = {"mlflow.note.content": _description(summary), **({_SHARDS_TAG: shards} if shards else {})}
    title = f"{summary['title']}: {', '.join(run['name'] for run in summary['runs'])}"[:_MAX_TITLE_CHARACTERS]
    children = {}
    with started_run(store, title, started, tags) as parent:
        floor = {f"floor/{name}": value for name, value in summary["floor"]["metrics"].items()}
        log_contents(store, parent, shared, floor, {**result_files(summary), **comparison_plots(summary)})
        for each, figures in zip(finished, summary["runs"], strict=True):
            first = min(attempt.started_ns for attempt in each.attempts)
            last = max(attempt.ended_ns for attempt in each.attempts)
            with started_run(store, each.run.name, first, {_PARENT_TAG: parent}, last) as child:
                files = {
                    _PREDICTIONS: predictions_csv(each.run, with_errors=False).encode(),
                    **run_plots(each.run, figures),
                }
                log_contents(store, child, shared | each.settings, run_metrics(figures), files)
                link_prompts(store.client, child, each.planned, log_text)
                for attempt in each.attempts:
                    log_attempt(store.client, store.experiment_id, child, each.run.name, attempt)
                _check_traces(store, child, len(each.attempts))
            children[each.run.name] = child
    return parent, children


def _merged_before(store: Store, shards: str) -> tuple[str, dict[str, str]] | None:
    """What a merge that was killed left behind goes to MLflow's deleted runs."""
    for parent in store.client.search_runs([store.experiment_id], f"tags.{_SHARDS_TAG} = '{shards}'"):
        found = store.client.search_runs([store.experiment_id], f"tags.{_PARENT_TAG} = '{parent.info.run_id}'")
        if parent.info.status == "FINISHED":
            return parent.info.run_id, {each.info.run_name: each.info.run_id for each in found}
        for run in (*found, parent):
            store.client.delete_run(run.info.run_id)
    return None


def logged_predictions(run_id: str) -> list[tuple[str, bytes]]:
    """Those of a child run, or of a parent's children with the reference first."""
    try:
        store = Store(create=False)
        with store.explaining_failures(), TemporaryDirectory() as folder:
            run = store.client.get_run(run_id)
            if (version := int(run.data.tags.get(FORMAT_TAG, 0))) != FORMAT_VERSION:
                raise InputError(
                    "Upgrade hima-dspy to read this run." if version else "hima-dspy did not log this run."
                )
            children = store.client.search_runs([run.info.experiment_id], f"tags.{_PARENT_TAG} = '{run_id}'")
            runs = sorted(
                children or [run],
                key=lambda each: (each.info.run_name != run.data.params.get("reference"), each.info.start_time),
            )
            return [
                (
                    each.info.run_name,
                    Path(store.client.download_artifacts(each.info.run_id, _PREDICTIONS, folder)).read_bytes(),
                )
                for each in runs
            ]
    except TrackingError as error:
        is_missing = "RESOURCE_DOES_NOT_EXIST" in str(error)
        raise InputError(
            "The MLflow store has no such run, or not its predictions." if is_missing else str(error)
        ) from None


def _description(summary: Summary) -> str:
    """As an indented block, since MLflow draws a Markdown table with no gaps between its cells."""
    table = tables_of(summary)[0]
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return indent("\n".join([*lines, "", fill(table.note, 100)]), "    ")[:_MAX_NOTE_CHARACTERS]


def _check_traces(store: Store, run_id: str, expected: int) -> None:
    """MLflow only warns when it fails to store a trace."""
    stored, page = 0, None
    while True:
        found = store.client.search_traces(
            locations=[store.experiment_id], run_id=run_id, include_spans=False, page_token=page
        )
        stored, page = stored + len(found), found.token
        if not page:
            break
    if stored < expected:
        raise TrackingError(f"MLflow stored only {stored} of a run's {expected} traces. See its warnings above.")
