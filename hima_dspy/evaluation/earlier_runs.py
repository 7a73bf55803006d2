"""What `compare` is given: prediction files, folders of them, and MLflow runs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hima_dspy.core.errors import InputError, UsageError
from hima_dspy.core.files import parse_json
from hima_dspy.evaluation.outcomes import NOT_STATED, Run, paired
from hima_dspy.evaluation.results.comparison import TRAIN_SPLIT
from hima_dspy.evaluation.results.predictions import SUFFIX, read_predictions
from hima_dspy.ingest.datasets.reading import naming
from hima_dspy.ingest.decoding import read_bytes

SUMMARY_FILE = "results.json"
_RUN_ID = re.compile(r"[0-9a-f]{32}")


def read_runs(given: Sequence[str | Path], notes: list[str]) -> list[Run]:
    if not given:
        raise UsageError("Give at least one prediction file, folder or MLflow run.")
    found: list[tuple[str, Run]] = []
    problems = []
    for source in map(str, given):
        try:
            with naming(source):
                found += [(source, read_predictions(name, content, notes)) for name, content in _files(source)]
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(" ".join(problems))
    names = [run.name for _, run in found]
    runs = [
        run if names.count(run.name) == 1 else replace(run, name=f"{run.name} ({number}: {source})", rerun_of=None)
        for number, (source, run) in enumerate(found, 1)
    ]
    for run in runs[1:]:
        _check_comparable(run, runs[0], notes)
    return runs


def _files(source: str) -> list[tuple[str, bytes]]:
    """Each run's name and prediction file. Those of one study come with its reference first."""
    path = Path(source)
    if _RUN_ID.fullmatch(source) and not path.exists():
        from hima_dspy.evaluation.tracking.runs import logged_predictions

        return logged_predictions(source)
    if not path.is_dir():
        return [(_name(path), read_bytes(path))]
    files = sorted(file for file in path.glob(f"*{SUFFIX}") if not file.name.startswith("."))
    if not files:
        raise InputError(f"The folder holds no <name>{SUFFIX} file.")
    # Files of an earlier study may linger in the folder.
    if summary := stored_summary(path):
        names = sorted((run["name"] for run in summary["runs"]), key=lambda name: name != summary["reference"])
        files = [file for name in names for file in files if _name(file) == name] or files
    return [(_name(file), read_bytes(file)) for file in files]


def stored_summary(folder: Path) -> dict[str, Any]:
    """Empty unless we wrote results there."""
    with suppress(OSError, ValueError):
        summary = parse_json((folder / SUMMARY_FILE).read_bytes())
        if isinstance(summary, dict) and {"runs", "reference", "floor", "dataset"} <= summary.keys():
            return summary
    return {}


def train_mean_of(source: str | Path) -> float | None:
    floor = stored_summary(Path(source)).get("floor", {})
    return floor["guess"] if floor.get("source") == TRAIN_SPLIT else None


def _name(path: Path) -> str:
    return unquote(path.stem.removesuffix(Path(SUFFIX).stem))


def _check_comparable(run: Run, reference: Run, notes: list[str]) -> None:
    both = f"{run.name} and {reference.name}"
    if NOT_STATED not in (run.label, reference.label) and run.label != reference.label:
        raise InputError(f"{both} were measured against different questionnaires, so they cannot be compared.")
    labels = {each.id: (each.gold_total, each.gold_positive) for each in reference.outcomes}
    shared = [each for each in run.outcomes if each.id in labels]
    if not shared:
        raise InputError(f"{both} have no id in common. Check that both spell ids alike, leading zeros included.")
    if differing := [each.id for each in shared if labels[each.id] != (each.gold_total, each.gold_positive)]:
        raise InputError(
            f"{both} disagree on the gold label of {len(differing)} people, the first being {differing[0]}. "
            "Compare runs on the same labels and gold rule."
        )
    if (count := len(paired(run, reference)[0])) < max(len(run.scored), len(reference.scored)):
        notes.append(f"{both} scored different people. Their tests use the {count} whom both scored.")
    if absent := sorted(labels.keys() - {each.id for each in run.outcomes}):
        notes.append(f"{run.name} has no row for {len(absent)} people: {', '.join(absent)}.")
