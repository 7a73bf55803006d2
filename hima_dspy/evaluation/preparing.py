"""From the options of a call to a study, checked before any model is loaded."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from hima_dspy import defaults
from hima_dspy.core.errors import UsageError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.method import Method
from hima_dspy.core.phq8 import GoldRule
from hima_dspy.evaluation import subjects as sample
from hima_dspy.evaluation.dry_run import check_runs
from hima_dspy.evaluation.experiments import load_experiment
from hima_dspy.evaluation.planning import THREE_SHOT, Planned, plan_runs, reference_name
from hima_dspy.evaluation.split_uses import SplitUses
from hima_dspy.evaluation.study import Progress, Study
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import Dataset
from hima_dspy.ingest.interviews import InterviewReader

INVENTED = (
    "The sample's interviews are invented and model-labelled. They show how a study runs, and are no measure of "
    "accuracy on real people."
)


def prepare_study(
    path: Path,
    *,
    split: str | None,
    methods: Sequence[str | Method],
    prompts: Sequence[str | Path],
    interviewer: Sequence[str],
    reference: str | None,
    experiment: str | Path | None,
    limit: int | None,
    subgroups: Sequence[str] | None,
    gold_rule: GoldRule,
    reader: InterviewReader,
    progress: Progress,
) -> Study:
    """What is given outranks the experiment file."""
    design = load_experiment(experiment) if experiment else None
    if design:
        reference = reference or (None if methods else design.reference)
        split, methods = split or design.split, methods or design.methods
        prompts, interviewer = prompts or design.prompts, interviewer or design.interviewer
    runs = plan_runs(methods or [defaults.METHOD], prompts or [defaults.PROMPTS], interviewer)
    reference = reference_name(runs, reference)
    notes: list[str] = []
    check_runs(runs, notes)

    dataset = load_dataset(path, gold_rule=gold_rule)
    if split is None and len(dataset.splits) > 1:
        raise UsageError(f"Choose a --split: {', '.join(dataset.splits)}.")
    split = split or dataset.splits[0]
    study = read_study(path, dataset, runs, split, limit=limit, subgroups=subgroups, reader=reader, progress=progress)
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
    if paper and (len(study.subjects), gold_rule) != (paper.n, "total"):
        notes.append(
            f"The paper scored {paper.n} people by their totals, so its figures are not comparable with these."
        )
    return replace(study, reference=reference, experiment=design, notes=notes)


def _report_stage(progress: Progress, person: str, stage: str, done: int, steps: int) -> None:
    progress(f"{person}: {stage.lower()}", done, steps, None)


def read_study(
    path: Path,
    dataset: Dataset,
    runs: list[Planned],
    split: str,
    *,
    limit: int | None,
    subgroups: Sequence[str] | None = None,
    reader: InterviewReader,
    progress: Progress,
) -> Study:
    reader = replace(reader, progress_of=lambda person: nullcontext(partial(_report_stage, progress, person)))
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
