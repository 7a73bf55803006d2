"""From the options of a call to a study, checked before any model is loaded."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hima_dspy import defaults
from hima_dspy.core.errors import UsageError
from hima_dspy.core.records import fingerprint
from hima_dspy.evaluation import subjects as sample
from hima_dspy.evaluation.dry_run import check_runs
from hima_dspy.evaluation.experiments import load_experiment
from hima_dspy.evaluation.planning import THREE_SHOT, Planned, plan_runs, reference_name
from hima_dspy.evaluation.setup import Setup, StudyProgress
from hima_dspy.evaluation.split_uses import SplitUses
from hima_dspy.evaluation.study import Study
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import Dataset
from hima_dspy.ingest.datasets.table import FILE_KEYS
from hima_dspy.ingest.tables import column_key

FROM_MEMORY = "DataFrame.csv"
INVENTED = (
    "The sample's interviews are invented and model-labelled. They show how a study runs, and are no measure of "
    "accuracy on real people."
)


@dataclass(frozen=True)
class Design:
    """What a study compares, and on whom."""

    split: str | None
    methods: Sequence[Any] | Mapping[str, Any]
    prompts: Sequence[str | Path]
    interviewer: Sequence[str]
    reference: str | None
    experiment: str | Path | None
    limit: int | None
    subgroups: Sequence[str] | None
    repeats: int


def prepare_study(path: Path, asked: Design, setup: Setup, *, needs_models: bool) -> Study:
    """What is given outranks the experiment file."""
    split, methods, prompts, views, reference = (
        asked.split,
        asked.methods,
        asked.prompts,
        asked.interviewer,
        asked.reference,
    )
    design = load_experiment(asked.experiment) if asked.experiment else None
    if design:
        reference = reference or (None if methods else design.reference)
        split, methods = split or design.split, methods or design.methods
        prompts, views = prompts or design.prompts, views or design.interviewer
    if not isinstance(asked.repeats, int) or asked.repeats < 1:
        raise UsageError("--repeats must be a whole number, and at least 1.")
    if asked.repeats > 1 and (fixed := [each.name for each in setup.models if not each.is_served]):
        raise UsageError(f"{fixed[0]} runs embedded, and gives the same every time. --repeats needs a served model.")
    variants = [_variant(each) for each in prompts or [defaults.PROMPTS]]
    runs = plan_runs(methods or [defaults.METHOD], variants, views, setup.models, asked.repeats)
    for run in runs:
        if run.model and run.prompts.fitted and run.prompts.fitted.model.name != run.model.name:
            raise UsageError(
                f"The prompt variant '{run.prompts.name}' was fitted for {run.prompts.fitted.model.name} alone."
            )
    reference = reference_name(runs, reference)
    notes: list[str] = []
    check_runs(runs, notes, setup.models[0])

    dataset = load_dataset(path, gold_rule=setup.gold_rule)
    if split is None and len(dataset.splits) > 1:
        raise UsageError(f"Choose a --split: {', '.join(dataset.splits)}.")
    split = dataset.split(split or dataset.splits[0])[0].split
    for model in setup.models if needs_models else ():
        model.check()
    study = read_study(path, dataset, runs, split, setup, limit=asked.limit, subgroups=asked.subgroups)
    notes += study.notes
    interviews = [each.interview for each in study.subjects if each.interview]
    cued = sum(any(unit.audio_cues for unit in each.units) for each in interviews)
    if any(each.sound for each in interviews):
        notes.append(
            f"{cued} of {len(interviews)} interviews have voice cues; 'hima-dspy turns' shows why any lack them."
        )
    elif any(run.harness and not run.harness.acoustics for run in runs):
        notes.append("No audio is read, so leaving out the acoustics changes nothing. --sound pair reads a corpus's.")
    if dataset.label == "PHQ-9":
        notes.append("The labels count a ninth item that is not scored, so raw totals fall short by up to 3.")
    paper = design and design.paper_for(study.dataset)
    if paper and (len(study.subjects), setup.gold_rule) != (paper.n, "total"):
        notes.append(
            f"The paper scored {paper.n} people by their totals, so its figures are not comparable with these."
        )
    return replace(study, reference=reference, experiment=design, notes=notes)


def _variant(given: str | Path) -> str | Path:
    if not str(given).startswith("prompts:/"):
        return given
    from hima_dspy.evaluation.tracking.prompts import fetch_variant

    return fetch_variant(str(given))


@contextmanager
def as_path(dataset: Any) -> Iterator[Path]:
    """A DataFrame is read as the table that it would be saved as, in the working folder."""
    if isinstance(dataset, str | os.PathLike):
        yield Path(dataset)
        return
    if not hasattr(dataset, "to_csv"):
        raise UsageError(f"A data set is a path or a DataFrame, not a {type(dataset).__name__}.")
    table = dataset.reset_index() if dataset.index.name else dataset.copy()
    for column in (each for each in table.columns if column_key(str(each)) in FILE_KEYS):
        table[column] = table[column].map(lambda cell: str(Path(cell).absolute()) if cell else cell, na_action="ignore")
    with TemporaryDirectory() as folder:
        table.to_csv(Path(folder, FROM_MEMORY), index=False, encoding="utf-8-sig")
        yield Path(folder, FROM_MEMORY)


def _report_stage(progress: StudyProgress, person: str, stage: str, done: int, steps: int) -> None:
    progress(f"{person}: {stage.lower()}", done, steps, None)


def read_study(
    path: Path,
    dataset: Dataset,
    runs: list[Planned],
    split: str,
    setup: Setup,
    *,
    limit: int | None,
    subgroups: Sequence[str] | None = None,
) -> Study:
    progress = setup.progress
    reader = replace(setup.reader(), progress_of=lambda person: nullcontext(partial(_report_stage, progress, person)))
    if limit is not None and limit < 1:
        raise UsageError("--limit must be at least 1.")
    notes: list[str] = []
    people = sample.labelled_people(dataset, split, limit, notes)
    split = people[0].split
    groups = sample.subgroups(people, subgroups)
    examples = sample.three_examples(dataset, split, reader) if any(run.method == THREE_SHOT for run in runs) else {}
    subjects = []
    for person, own in zip(people, groups, strict=True):
        subjects.append(sample.read_subject(person, own, reader))
        progress("Reading", len(subjects), len(people), None)
    reader.models.release()
    if warned := sum(bool(each.interview and each.interview.warnings) for each in subjects):
        notes.append(
            f"Something was assumed or repaired in reading {warned} transcripts; 'hima-dspy turns' shows what."
        )
    read = [
        (each.id, each.gold.total, each.gold.positive, each.gold.items, each.interview and each.interview.units)
        for each in subjects
    ]
    if is_invented := dataset.kind == "invented":
        notes.append(INVENTED)
    described = {
        "name": "sample (invented)" if is_invented else path.resolve().name,
        "kind": dataset.kind,
        "split": split,
        "people": len(subjects),
        "label": dataset.label,
        "gold_rule": dataset.gold_rule,
        "hash": fingerprint(read),
    }
    mean, uses = sample.train_mean(dataset), SplitUses.of(dataset, split)
    return Study(runs, runs[0].name, subjects, examples, described, mean, None, notes, uses=uses)
