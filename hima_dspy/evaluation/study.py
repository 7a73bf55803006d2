"""A study: the runs and the people that a call of `evaluate` asks for, checked before any model is loaded."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from hima_dspy import _version, defaults
from hima_dspy.agents.baselines.direct import Example
from hima_dspy.api import turn_recovery
from hima_dspy.core.errors import UsageError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.method import Method
from hima_dspy.evaluation import sample
from hima_dspy.evaluation.call_cache import CallCache
from hima_dspy.evaluation.calls import StudyAdapter
from hima_dspy.evaluation.comparison import Comparison
from hima_dspy.evaluation.dry_run import estimate_runs
from hima_dspy.evaluation.experiments import Experiment, load_experiment
from hima_dspy.evaluation.exports import TraceWriter
from hima_dspy.evaluation.outcomes import Run
from hima_dspy.evaluation.plan import THREE_SHOT, Planned, plan_runs, reference_name
from hima_dspy.evaluation.preflight import check_runs, prompts_hash
from hima_dspy.evaluation.runner import Attempt, Entry, cost_by_role, run_people
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import GoldRule
from hima_dspy.models.adapter import HimaAdapter

# Called with a stage's name, its steps done, its steps in all, and the attempt just finished, if any.
Progress = Callable[[str, int, int, Attempt | None], None]


@dataclass(frozen=True)
class Finished:
    planned: Planned
    run: Run
    attempts: Sequence[Attempt]
    settings: dict[str, Any]
    """What a reader needs to repeat the run."""


@dataclass
class Study:
    runs: list[Planned]
    reference: str
    subjects: list[sample.Subject]
    examples: dict[str, Example]
    dataset: dict[str, Any]
    train_mean: float | None
    experiment: Experiment | None
    notes: list[str] = field(default_factory=list)

    def estimate(self, is_served: bool) -> dict[str, Any]:
        """What `--dry-run --json` prints."""
        interviews = [subject.interview for subject in self.subjects if subject.interview]
        return {
            "dry_run": True,
            "dataset": self.dataset,
            "n": len(interviews),
            "failures": [{"id": each.id, "error": each.error} for each in self.subjects if not each.interview],
            "runs": estimate_runs(self.runs, interviews, list(self.examples.values()), is_served),
            "notes": self.notes,
        }

    def carry_out(
        self,
        lm: Any,
        calls: CallCache,
        progress: Progress,
        *,
        traces: TraceWriter | None,
        log_text: bool,
        any_server_of: str | None = None,
    ) -> dict[str, list[Attempt]]:
        """By run, in the order of the subjects."""
        adapter = StudyAdapter(calls, traces is not None, any_server_of)
        entries = [
            Entry(self._program(run, adapter), run.interviewer, partial(traces.save, run.name) if traces else None)
            for run in self.runs
        ]
        attempts: dict[str, list[Attempt]] = {run.name: [] for run in self.runs}
        with closing(run_people(entries, lm, self.subjects, log_text)) as in_order:
            for name, own in attempts.items():
                progress(name, 0, len(self.subjects), None)
                for attempt in islice(in_order, len(self.subjects)):
                    own.append(attempt)
                    if name == self.runs[-1].name:
                        calls.release(attempt.outcome.id)
                    progress(name, len(own), len(self.subjects), attempt)
        return attempts

    def finish(self, attempts: Mapping[str, Sequence[Attempt]], scorer: Mapping[str, str]) -> list[Finished]:
        """`scorer` is from `describe_scorer`."""
        finished = []
        for planned in self.runs:
            own = attempts[planned.name]
            run = Run(
                planned.name,
                tuple(attempt.outcome for attempt in own),
                scorer["model"],
                self.dataset["label"],
                self.dataset["gold_rule"],
                planned.rerun_of,
                cost_by_role([call for attempt in own for call in attempt.calls]),
            )
            finished.append(Finished(planned, run, own, {**self.settings(planned), **scorer}))
        return finished

    def settings(self, planned: Planned) -> dict[str, str]:
        """Those that hold whichever model runs."""
        return {
            "method": planned.method,
            "prompts": planned.prompts.name,
            "prompts_hash": prompts_hash(self._program(planned, HimaAdapter())),
            "interviewer": planned.interviewer or "shown",
            **({"harness": planned.harness.model_dump_json()} if planned.harness else {}),
            **({"examples": ", ".join(self.examples)} if planned.method == THREE_SHOT else {}),
        }

    def _program(self, planned: Planned, adapter: HimaAdapter) -> Any:
        return planned.program(adapter, list(self.examples.values()))

    def compare(self, finished: Sequence[Finished]) -> Comparison:
        runs = [each.run for each in finished]
        reference = next(run for run in runs if run.name == self.reference)
        return Comparison(runs, reference, self.train_mean, self.dataset, self.experiment, list(self.notes))


def describe_scorer(lm: Any) -> dict[str, str]:
    """The model and the code, as settings of a run."""
    model = HimaAdapter().describe(lm)
    return {
        "model": model.name,
        "model_build": model.build,
        "model_reading": model.reading,
        "version": _version.__version__,
        "code_hash": _code_hash(),
    }


@cache
def _code_hash() -> str:
    package = Path(_version.__file__).parent
    return fingerprint([file.read_text(encoding="utf-8") for file in sorted(package.rglob("*.py"))])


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
    inventory: str | Path | None,
    embedder: str | Path,
    progress: Progress,
) -> Study:
    """What is given outranks the experiment file."""
    if limit is not None and limit < 1:
        raise UsageError("--limit must be at least 1.")
    design = load_experiment(experiment) if experiment else None
    if design:
        reference = reference or (None if methods else design.reference)
        split, methods = split or design.split, methods or design.methods
        prompts, interviewer = prompts or design.prompts, interviewer or design.interviewer
    runs = plan_runs(methods or [defaults.METHOD], prompts or [defaults.PROMPTS], interviewer)
    reference = reference_name(runs, reference)
    notes: list[str] = []
    check_runs(runs, notes)
    recover = turn_recovery(inventory, embedder)

    dataset = load_dataset(path, gold_rule=gold_rule)
    if split is None and len(dataset.splits) > 1:
        raise UsageError(f"Choose a --split: {', '.join(dataset.splits)}.")
    people = sample.labelled_people(dataset, split or dataset.splits[0], limit, notes)
    split = people[0].split
    groups = sample.subgroups(people, subgroups)
    examples = sample.three_examples(dataset, split, recover) if any(run.method == THREE_SHOT for run in runs) else {}
    subjects = []
    for person, own in zip(people, groups, strict=True):
        subjects.append(sample.read_subject(person, own, recover))
        progress("Reading", len(subjects), len(people), None)
    if warned := sum(bool(each.interview and each.interview.warnings) for each in subjects):
        notes.append(
            f"Something was assumed or repaired in reading {warned} transcripts; 'hima-dspy turns' shows what."
        )
    if any(run.harness and not run.harness.acoustics for run in runs):
        notes.append("No audio is read, so leaving out the acoustics changes nothing.")
    if dataset.label == "PHQ-9":
        notes.append("The labels count a ninth item that is not scored, so totals fall short by up to 3.")
    read = [
        (each.id, each.gold.total, each.gold.positive, each.gold.items, each.interview and each.interview.units)
        for each in subjects
    ]
    described = {
        "name": path.resolve().name,
        "kind": dataset.kind,
        "split": split,
        "people": len(subjects),
        "label": dataset.label,
        "gold_rule": dataset.gold_rule,
        "hash": fingerprint(read),
    }
    if (paper := design and design.paper_for(described)) and (len(subjects), gold_rule) != (paper.n, "total"):
        notes.append(
            f"The paper scored {paper.n} people by their totals, so its figures are not comparable with these."
        )
    return Study(runs, reference, subjects, examples, described, sample.train_mean(dataset), design, notes)
