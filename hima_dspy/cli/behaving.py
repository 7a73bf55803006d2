"""What `behaviour` prints."""

import sys
from pathlib import Path
from typing import Any

from hima_dspy.cli.progress import study_progress
from hima_dspy.cli.results import draw, note_flags_and_run
from hima_dspy.cli.terminal import note, print_json, reporting_errors, route_logs
from hima_dspy.evaluation.behaviour.api import check_behaviour
from hima_dspy.evaluation.results.tables import UNDEFINED, Summary, Table


def run_behaviour(
    cases: Path | None, *, json: bool, categories: str | None, no_cache: bool, no_tracking: bool, **options: Any
) -> None:
    """Exits with 1 if a case could not be scored or the run could not be logged, and not for a missed target."""
    route_logs()
    with reporting_errors(), study_progress() as progress:
        switches: dict[str, Any] = {"cache": not no_cache, "track": not no_tracking}
        summary = check_behaviour(cases, categories=categories or (), progress=progress, **switches, **options)
    if json:
        print_json(summary)
    else:
        for table in (_misses(summary), _rates(summary)):
            if table.rows:
                draw(table)
    errors = [*dict.fromkeys(each["error"] for each in summary["cases"] if each["error"]), *summary["errors"]]
    for message in [*summary["notes"], *(f"Error: {error}" for error in errors)]:
        note(message)
    note_flags_and_run((), summary["mlflow"])
    sys.exit(1 if errors else 0)


def _misses(summary: Summary) -> Table:
    rows = [
        [each["name"] + " (held out)" * each["held_out"], each["category"], "; ".join(each["misses"]) or "not scored"]
        for each in summary["cases"]
        if not each["passed"]
    ]
    return Table("Cases that did not pass", ["Case", "Category", "Why"], rows, "", text_columns=3)


def _rates(summary: Summary) -> Table:
    parts = summary["rates"]
    rows = [
        [category, *(_share(part["categories"].get(category)) for part in parts.values())]
        for category in parts["all"]["categories"]
    ]
    rows += [[_title(name), *(_share(part[name]) for part in parts.values())] for name in ("overall", "risk_flagged")]
    verdicts = [
        f"{_title(name)}: {each['measured']:.0%}, target {each['target']:.0%}, {'met' if each['met'] else 'MISSED'}."
        for name, each in summary["targets"].items()
        if each["met"] is not None
    ]
    caution = "The cases are invented, so these rates are not accuracy on real interviews."
    title = "{model}, {method} with {prompts} prompts".format(**summary["settings"])
    return Table(title, ["Category", *map(_title, parts)], rows, " ".join([*verdicts, caution]))


def _share(share: Summary | None) -> str:
    return f"{share['passed']}/{share['n']} ({share['rate']:.0%})" if share and share["n"] else UNDEFINED


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
