"""Results as files: JSON, Markdown, LaTeX, a tidy CSV and plots."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hima_dspy.core.files import write_private
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation.earlier_runs import SUMMARY_FILE
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.results.plots import comparison_plots, run_plots
from hima_dspy.evaluation.results.predictions import SUFFIX, predictions_csv
from hima_dspy.evaluation.results.tables import Summary, Table, tables_of
from hima_dspy.ingest.turn_table import guarded

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


def result_files(summary: Summary) -> dict[str, str | bytes]:
    return {
        SUMMARY_FILE: json.dumps(summary, indent=1, allow_nan=False) + "\n",
        "results.md": markdown(summary),
        "results.tex": "\n".join(map(_latex, tables_of(summary))),
        "results.csv": _tidy_csv(summary),
    }


def plot_files(comparison: Comparison) -> dict[str, str | bytes]:
    summary = comparison.summary()
    files: dict[str, str | bytes] = {f"plots/{name}": plot for name, plot in comparison_plots(summary).items()}
    for run, figures in zip(comparison.runs, summary["runs"], strict=True):
        files |= {f"plots/{file_name(run.name)}.{name}": plot for name, plot in run_plots(run, figures).items()}
    return files


def run_files(comparison: Comparison) -> dict[str, str | bytes]:
    """All that `evaluate --out` writes at the end, the most valuable first."""
    files: dict[str, str | bytes] = {file_name(run.name) + SUFFIX: predictions_csv(run) for run in comparison.runs}
    return files | result_files(comparison.summary()) | plot_files(comparison)


class TraceWriter:
    """Writes each trace as it is made. A failure is kept for the end, since the scores still count."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.errors: set[str] = set()

    def save(self, run: str, trace: Trace) -> None:
        folder = self._folder / f"{file_name(run)}.traces"
        try:
            trace.save(folder / f"{file_name(trace.id)}.trace.json")
        except OSError as error:
            self.errors.add(f"Cannot write in {folder}: {error.strerror}. Choose another folder.")


def write_results(comparison: Comparison, folder: Path, files: Mapping[str, str | bytes]) -> None:
    """A failure is added to the comparison's errors, since its figures are still worth showing."""
    try:
        for name, content in files.items():
            write_private(folder / name, content)
    except OSError as error:
        comparison.errors.append(f"Cannot write in {folder}: {error.strerror}. Choose another folder.")


def file_name(name: str) -> str:
    """An id comes from the user's table, and may hold a slash."""
    return quote(name, safe="+ ()")


def markdown(summary: Summary) -> str:
    return tables_markdown(tables_of(summary), summary["notes"])


def tables_markdown(tables: Sequence[Table], notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<\[\]&~$])", r"\\\1", " ".join(text.split()))

    parts = []
    for table in tables:
        rule = ["---"] * table.text_columns + ["--:"] * (len(table.header) - table.text_columns)
        header, *rows = [list(map(escaped, row)) for row in (table.header, *table.rows)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        parts += [f"## {escaped(table.title)}", "\n".join(lines), escaped(table.note)]
    return "\n\n".join([*parts, *map(escaped, notes)]) + "\n"


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))

    header, *rows = [" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows)]
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{escaped(f'{table.title}. {table.note}')}}}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*opening, *body, r"\end{table}", ""])


def _tidy_csv(summary: Summary) -> str:
    """One figure a row, unrounded."""
    columns = "run subset metric value low high p_value paired_n n failed label gold_rule model".split()
    table = StringIO()
    writer = csv.DictWriter(table, columns, lineterminator="\n")
    writer.writeheader()
    first = summary["runs"][0]
    for run in [*summary["runs"], {"label": first["label"], "gold_rule": first["gold_rule"], **summary["floor"]}]:
        about = {"run": run["name"], **{key: run.get(key) for key in ("n", "failed", "label", "gold_rule", "model")}}
        for row in _figures(run):
            writer.writerow(
                {key: guarded(cell) if isinstance(cell, str) else cell for key, cell in (about | row).items()}
            )
    return table.getvalue()


def _figures(run: Summary) -> Iterator[dict[str, Any]]:
    for name, value in run["metrics"].items():
        low, high = run["intervals"][name] or (None, None)
        p_value = run.get("p_values", {}).get(name)
        test = {} if p_value is None else {"p_value": p_value, "paired_n": run["paired"]["n"]}
        yield {"metric": name, "value": value, "low": low, "high": high, **test}
    if run["undecided"] is not None:
        yield {"metric": "undecided", "value": run["undecided"]}
    for item, figures in run["items"].items():
        for name in ("mae", "kappa"):
            yield {"subset": f"item: {item}", "metric": name, "value": figures[name], "n": figures.get("n")}
    for group in run["subgroups"]:
        about = {"subset": f"{group['column']}: {group['value']}", "n": group["n"], "failed": group["failed"]}
        yield from ({**about, "metric": name, "value": value} for name, value in group["metrics"].items())
    if spread := run.get("uncertainty"):
        low, high = spread["coverage_interval"] or (None, None)
        yield {"metric": "coverage", "value": spread["coverage"], "low": low, "high": high}
        yield from ({"metric": name, "value": spread[name]} for name in ("level", "mean_width", "brier"))
    if flips := run.get("flips"):
        yield {"metric": "screens_flipped", "value": flips["share"], "n": flips["n"]}
