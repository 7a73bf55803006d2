"""What `optimize` prints."""

import sys
from pathlib import Path
from typing import Any

from hima_dspy.cli.progress import study_progress
from hima_dspy.cli.results import draw, note_flags_and_run
from hima_dspy.cli.terminal import console, note, print_json, printable, reporting_errors, route_logs
from hima_dspy.evaluation.optimization.api import optimize
from hima_dspy.evaluation.results.tables import HEADINGS, UNDEFINED, Summary, Table

_COLUMNS = {key: HEADINGS[key] for key in ("mae", "rmse", "pearson_r", "auc", "sensitivity", "specificity")}


def run_optimize(
    dataset: Path, *, json: bool, roles: str | None, no_dev: bool, no_cache: bool, no_tracking: bool, **options: Any
) -> None:
    """Exits with 1 if someone could not be read, or scored on dev, or the results could not be stored."""
    route_logs()
    with reporting_errors(), study_progress() as progress:
        switches: dict[str, Any] = {"dev": not no_dev, "cache": not no_cache, "track": not no_tracking}
        summary = optimize(dataset, roles=roles or (), progress=progress, **switches, **options)
    dev = summary["dev"]
    if json:
        print_json(summary)
    else:
        draw(_heads(summary) if "heads" in summary else _roles(summary))
        if dev:
            draw(_before_and_after(summary))
        console().print(printable(summary["conclusion"]), soft_wrap=True)
    for message in [*summary["notes"], *(f"Error: {error}" for error in summary["errors"])]:
        note(message)
    note(f"To use it: --prompts {summary['variant']}")
    holds = "was fitted on" if "heads" in summary else "may quote"
    note(f"SENSITIVE: the variant {holds} participants. Keep it as private as their interviews.")
    note_flags_and_run(summary["risk_flagged"], summary["mlflow"])
    has_failures = summary["dataset"]["unreadable"] or (dev and (dev["before"]["failed"] or dev["after"]["failed"]))
    sys.exit(1 if summary["errors"] or has_failures else 0)


def _roles(summary: Summary) -> Table:
    budget, validation = summary["budget"], summary["validation"]
    rows = [
        [name, "advice added" if role["new_instructions"] else "as before", str(role["demonstrations"])]
        for name, role in summary["roles"].items()
    ]
    lines = [
        f"Spent {budget['runs_used']} of {budget['runs']} runs in {budget['minutes_used']:.1f} minutes: "
        f"{budget['calls_made']} calls to the model, and {budget['calls_replayed']} from the cache."
    ]
    if summary["proposer"]:
        lines.append(
            f"Used {budget['proposals_used']} of {budget['proposals']} proposals; "
            f"{budget['proposals_useless']} were of no use."
        )
    if budget["stopped_by"]:
        lines.append(f"The limit on {budget['stopped_by']} ended the search.")
    if validation and validation["after"] is not None:
        lines.append(
            f"On {validation['people']} validation people from train, the metric was {_figure(validation['before'])} "
            f"before and {_figure(validation['after'])} after. Candidates tried on all: {validation['candidates']}."
        )
    dataset = summary["dataset"]
    title = f"{summary['optimizer']} on {dataset['people']} train people of {dataset['name']}"
    return Table(title, ["Role", "Instructions", "Demonstrations"], rows, " ".join(lines), text_columns=2)


def _heads(summary: Summary) -> Table:
    rows = [
        [
            part,
            "refitted" if own["changed"] else "as before",
            str(own["people"]),
            *map(_figure, (own["before"], own["after"])),
        ]
        for part, own in summary["heads"].items()
    ]
    title = f"Heads refitted on {summary['dataset']['people']} train people of {summary['dataset']['name']}"
    remark = "Losses are cross-validated on train: squared error of the total, and log loss of the scores 1 to 3."
    return Table(title, ["Head", "Result", "People", "Loss before", "Loss after"], rows, remark, text_columns=2)


def _before_and_after(summary: Summary) -> Table:
    dev = summary["dev"]
    rows = [
        [f"{when}: {name}", *(_figure(dev[when][key]) for key in _COLUMNS), str(dev[when]["failed"])]
        for when, name in (("before", summary["base"]), ("after", summary["name"]))
    ]
    remark = f"The {dev['n']} people whom both scored. Nothing was chosen on {dev['split']}."
    return Table(f"Before and after on {dev['split']}", ["Prompts", *_COLUMNS.values(), "Failed"], rows, remark)


def _figure(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3f}"
