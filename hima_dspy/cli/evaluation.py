"""What `evaluate` and `compare` print."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hima_dspy.cli.progress import study_progress
from hima_dspy.cli.results import draw, note_flags_and_run, some_ids
from hima_dspy.cli.terminal import note, print_json, reporting_errors, route_logs
from hima_dspy.evaluation.api import compare, evaluate
from hima_dspy.evaluation.optimization.api import evaluate_optimized
from hima_dspy.evaluation.results.tables import Summary, Table, tables_of

_ESTIMATE_NOTE = (
    "From the least to the most that the model could find; real runs usually lie near the lower end. Tokens are "
    "estimated from characters. Calls already in the cache are included."
)


def run_evaluate(
    dataset: Path,
    *,
    json: bool,
    method: str | None,
    prompts: str | None,
    interviewer: str | None,
    no_cache: bool,
    no_tracking: bool,
    optimize: str | None,
    roles: str | None,
    budget: int | None,
    **options: Any,
) -> None:
    """Exits with 1 if anyone failed, or the results could not be stored."""
    route_logs()
    run: Callable[..., Summary] = evaluate
    if optimize:
        run = partial(evaluate_optimized, optimizer={"optimizer": optimize, "roles": roles or ()}, budget=budget)
    with reporting_errors(), study_progress() as progress:
        summary = run(
            dataset,
            methods=method or (),
            prompts=prompts or (),
            interviewer=interviewer or (),
            cache=not no_cache,
            track=not no_tracking,
            progress=progress,
            **options,
        )
    if summary.get("dry_run"):
        _show_estimate(summary, json)
        sys.exit(1 if summary["failures"] else 0)
    _show(summary, json)
    note_flags_and_run([person for each in summary["runs"] for person in each["risk_flagged"]], summary["mlflow"])
    sys.exit(1 if summary["errors"] or any(each["failed"] for each in summary["runs"]) else 0)


def run_compare(runs: Sequence[str], *, json: bool, export: Path | None) -> None:
    with reporting_errors():
        summary = compare(runs, out=export)
    _show(summary, json)
    sys.exit(1 if summary["errors"] else 0)


def _show(summary: Summary, json: bool) -> None:
    if json:
        print_json(summary)
    # One shard is part of a study, and has no figures.
    elif "shard" not in summary:
        for table in tables_of(summary):
            draw(table)
    for run in summary["runs"]:
        if failed := [each["id"] for each in run["failures"]]:
            note(f"{run['name']}: scored {run['n']} of {run['n'] + run['failed']}. Failed: {some_ids(failed)}.")
    for message in [*summary["notes"], *(f"Error: {error}" for error in summary["errors"])]:
        note(message)


def _show_estimate(summary: Summary, json: bool) -> None:
    def span(ends: Sequence[int]) -> str:
        return " to ".join(f"{end:,}" for end in dict.fromkeys(ends))

    if json:
        print_json(summary)
    else:
        rows = [
            [run["name"], *(span(run[key]) for key in ("calls", "tokens_read", "tokens_written"))]
            for run in summary["runs"]
        ]
        header = ["Run", "Calls", "Tokens read", "Tokens written"]
        draw(Table(f"Estimate for {summary['n']} people", header, rows, _ESTIMATE_NOTE))
    for message in [*summary["notes"], *(f"Error: {each['error']}" for each in summary["failures"])]:
        note(message)
