"""A study: the runs and the people that a call of `evaluate` asks for, checked before any model is loaded."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from hima_dspy import _version, defaults
from hima_dspy.agents.baselines.direct import Example
from hima_dspy.api import interview_reader
from hima_dspy.calibration.calibrator import Calibrator
from hima_dspy.core.errors import UsageError
from hima_dspy.core.fitted import Fitted, Seen
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.method import Method
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation import sample
from hima_dspy.evaluation.calibrated import SUFFIX, calibrated_run, harms, spread_warnings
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
from hima_dspy.evaluation.split_uses import SplitUses
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import Dataset, GoldRule
from hima_dspy.ingest.interviews import InterviewReader
from hima_dspy.ingest.recovery.turns import TurnRecovery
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
    calibrators: dict[str, Calibrator] = field(default_factory=dict)
    """By the run that each applies to."""
    uses: SplitUses | None = None
    """None unless the split is a test split."""

    @property
    def seen(self) -> list[Seen]:
        """The readable people, as whatever is fitted on them records them."""
        kind, name = self.dataset["kind"], self.dataset["name"]
        return [Seen.of(each.id, each.interview, kind, name) for each in self.subjects if each.interview]

    def add_calibrator(self, calibrator: Calibrator) -> None:
        """For the runs that it was fitted for. It is refused if there is none."""
        refusals = {}
        for run in self.runs:
            try:
                if not run.harness:
                    raise UsageError(f"{calibrator.title} reads the harness's traces, and {run.method} makes none.")
                calibrator.check_program(run.harness, run.role_hashes)
                self.calibrators[run.name] = calibrator
            except UsageError as error:
                refusals[run.name] = error
        if not self.calibrators:
            raise next((refusals[run.name] for run in self.runs if run.harness), refusals[self.runs[0].name])
        if refusals:
            self.notes.append(f"{calibrator.title} was not fitted for {', '.join(refusals)}, so only raw is shown.")
        if (label := calibrator.stored.label) != self.dataset["label"]:
            self.notes.append(f"{calibrator.title} estimates {label} totals, and these are {self.dataset['label']}.")
        self.notes += [f"{calibrator.title}: {caution}" for caution in calibrator.stored.cautions]

    def check_people(self) -> None:
        """Refuses anyone whom a prompt variant or the calibrator was fitted on."""
        for what, fitted in self._fitted().items():
            self.notes += fitted.check_people(self.seen, what)

    def check_model(self, lm: Any) -> None:
        for what, fitted in self._fitted().items():
            self.notes += fitted.check_model(HimaAdapter().describe(lm), what)

    def _fitted(self) -> dict[str, Fitted]:
        found = {f"The prompt variant '{run.prompts.name}'": own for run in self.runs if (own := run.prompts.fitted)}
        return found | {each.title: each.stored.fitted for each in self.calibrators.values()}

    def record_use(self, command: str, model: str, shared_by: str | None = None) -> None:
        """The shards of one study give the same `shared_by`, and are one use."""
        if self.uses:
            runs = [run.name for run in self.runs] + [name + SUFFIX for name in self.calibrators]
            self.uses.record({"command": command, "dataset": self.dataset, "model": model, "runs": runs}, shared_by)

    def use_count(self) -> dict[str, int]:
        return {"uses": self.uses.count()} if self.uses else {}

    def use_notes(self) -> list[str]:
        return [self.uses.note()] if self.uses else []

    def estimate(self, is_served: bool) -> dict[str, Any]:
        """What `--dry-run --json` prints."""
        interviews = [subject.interview for subject in self.subjects if subject.interview]
        return {
            "dry_run": True,
            "dataset": self.dataset,
            "n": len(interviews),
            "failures": [{"id": each.id, "error": each.error} for each in self.subjects if not each.interview],
            "runs": estimate_runs(self.runs, interviews, list(self.examples.values()), is_served),
            "notes": [*self.notes, *self.use_notes()],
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
        keep_trace: Callable[[Trace], None] | None = None,
    ) -> dict[str, list[Attempt]]:
        """By run, in the order of the subjects. Unlike `traces`, `keep_trace` asks the model for no rationales."""
        adapter = StudyAdapter(calls, traces is not None, any_server_of)
        entries = [
            Entry(
                self._program(run, adapter),
                run.interviewer,
                partial(traces.save, run.name) if traces else keep_trace,
                self.calibrators.get(run.name),
            )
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
            if calibrator := self.calibrators.get(planned.name):
                finished.append(_calibrated(finished[-1], calibrator))
        return finished

    def settings(self, planned: Planned) -> dict[str, str]:
        """Those that hold whichever model runs."""
        calibrator = self.calibrators.get(planned.name)
        return {
            "method": planned.method,
            "prompts": planned.prompts.name,
            "prompts_hash": self._prompt_hashes[planned.name],
            "interviewer": planned.interviewer or "shown",
            **({"harness": planned.harness.model_dump_json()} if planned.harness else {}),
            **({"examples": ", ".join(self.examples)} if planned.method == THREE_SHOT else {}),
            **({"calibrator": calibrator.id} if calibrator else {}),
        }

    @cached_property
    def _prompt_hashes(self) -> dict[str, str]:
        return {run.name: prompts_hash(self._program(run, HimaAdapter())) for run in self.runs}

    def _program(self, planned: Planned, adapter: HimaAdapter) -> Any:
        return planned.program(adapter, list(self.examples.values()))

    def compare(self, finished: Sequence[Finished]) -> Comparison:
        runs = {each.run.name: each.run for each in finished}
        dataset, notes = {**self.dataset, **self.use_count()}, [*self.notes, *self.use_notes()]
        comparison = Comparison(
            [*runs.values()], runs[self.reference], self.train_mean, dataset, self.experiment, notes
        )
        for name in self.calibrators:
            notes += harms(runs[name + SUFFIX], runs[name], name)
            notes += spread_warnings(runs[name + SUFFIX])
        return comparison


def _calibrated(raw: Finished, calibrator: Calibrator) -> Finished:
    """It made no calls of its own."""
    attempts = []
    for each in raw.attempts:
        outcome = each.calibrated or each.outcome
        failure = each.failure or ("CalibrationError" if outcome.total is None else "")
        notes = {"raw_total": each.outcome.total, "calibrator": calibrator.id}
        attempts.append(replace(each, outcome=outcome, calls=(), layers=(), notes=notes, failure=failure))
    return replace(raw, run=calibrated_run(raw.run, [each.outcome for each in attempts]), attempts=attempts)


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
    study = read_study(path, dataset, runs, split, limit=limit, subgroups=subgroups, recover=reader, progress=progress)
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
    recover: TurnRecovery | InterviewReader,
    progress: Progress,
) -> Study:
    """Reads the interviews of one split. Given only a `TurnRecovery`, it reads any recordings in the default way."""
    reader = recover if isinstance(recover, InterviewReader) else replace(interview_reader(), recovery=recover)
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
    described = {
        "name": path.resolve().name,
        "kind": dataset.kind,
        "split": split,
        "people": len(subjects),
        "label": dataset.label,
        "gold_rule": dataset.gold_rule,
        "hash": fingerprint(read),
    }
    mean, uses = sample.train_mean(dataset), SplitUses.of(dataset, split)
    return Study(runs, runs[0].name, subjects, examples, described, mean, None, notes, uses=uses)
