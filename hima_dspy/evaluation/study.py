"""A study: runs over people, from the first call to the comparison."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from hima_dspy import _version
from hima_dspy.agents.baselines.direct import Example
from hima_dspy.calibration.calibrator import Calibrator
from hima_dspy.core.errors import UsageError
from hima_dspy.core.fitted import Fitted, Seen
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation import subjects as sample
from hima_dspy.evaluation.calibrated import SUFFIX, calibrated_run, harms, spread_warnings
from hima_dspy.evaluation.dry_run import estimate_runs, prompts_hash
from hima_dspy.evaluation.experiments import Experiment
from hima_dspy.evaluation.outcomes import Run
from hima_dspy.evaluation.planning import THREE_SHOT, Planned, all_prompted
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.results.exports import TraceWriter
from hima_dspy.evaluation.runner import Attempt, Entry, cost_by_role, run_people
from hima_dspy.evaluation.split_uses import SplitUses
from hima_dspy.models.adapter import HimaAdapter
from hima_dspy.running.cache import CallCache
from hima_dspy.running.calls import CachingAdapter

# Called with a stage's name, its steps done, its steps in all, and the attempt just finished, if any.
Progress = Callable[[str, int, int, Attempt | None], None]
_READING = ("model_reading", "readouts", "by_prompt")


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
        heads = calibrator.stored.fitted.prompts if any(run.prompts.heads for run in self.runs) else None
        for run in self.runs:
            try:
                if not run.harness:
                    raise UsageError(f"{calibrator.title} reads the harness's traces, and {run.method} makes none.")
                # Variants that differ in their heads alone have the same prompts.
                if heads and heads != run.prompts.name:
                    raise UsageError(f"{calibrator.title} was fitted for the heads of '{heads}'.")
                if run.prompts.by_prompt and calibrator.stored.fitted.model.reading == "readout":
                    raise UsageError(f"{calibrator.title} was fitted on trained heads. {run.prompts.by_prompt}")
                calibrator.check_program(run.harness, run.role_hashes)
                self.calibrators[run.name] = calibrator
            except UsageError as error:
                refusals[run.name] = error
        if not self.calibrators:
            raise next((refusals[run.name] for run in self.runs if run.harness), refusals[self.runs[0].name])
        if calibrator.by_prompt:
            self.runs = all_prompted(self.runs, calibrator.by_prompt)
        if refusals:
            self.notes.append(f"{calibrator.title} was not fitted for {', '.join(refusals)}, so only raw is shown.")
        if (label := calibrator.stored.label) != self.dataset["label"]:
            self.notes.append(f"{calibrator.title} estimates {label} totals, and these are {self.dataset['label']}.")
        self.notes += [f"{calibrator.title}: {caution}" for caution in calibrator.stored.cautions]

    def check_people(self) -> None:
        """Refuses anyone whom a prompt variant or the calibrator was fitted on."""
        for what, (fitted, _) in self._fitted().items():
            self.notes += fitted.check_people(self.seen, what)

    def check_model(self, lm: Any) -> None:
        for what, (fitted, run) in self._fitted().items():
            self.notes += fitted.check_model(run.describe(lm), what)

    def _fitted(self) -> dict[str, tuple[Fitted, Planned]]:
        """Each with a run that uses it: one of the harness, if there is any."""
        found = {}
        for run in sorted(self.runs, key=lambda run: bool(run.harness)):
            if run.prompts.fitted and (run.harness or not run.prompts.heads):
                found[f"The prompt variant '{run.prompts.name}'"] = (run.prompts.fitted, run)
            if calibrator := self.calibrators.get(run.name):
                found[calibrator.title] = (calibrator.stored.fitted, run)
        return found

    def describe_scorer(self, lm: Any) -> dict[str, str]:
        """With how each run reads the model, under `<run>/<setting>`, since a merge of shards loads no model."""
        readings = {f"{run.name}/{key}": value for run in self.runs for key, value in describe_reading(run, lm).items()}
        return describe_scorer(lm) | readings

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
        adapter = CachingAdapter(calls, traces is not None, any_server_of)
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
        """`scorer` is from `self.describe_scorer`."""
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
            settings = self.settings(planned) | {key: value for key, value in scorer.items() if "/" not in key}
            settings |= {key: value for key in _READING if (value := scorer.get(f"{planned.name}/{key}"))}
            finished.append(Finished(planned, run, own, settings))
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
        if reasons := {each.run.name: why for each in finished if (why := each.settings.get("by_prompt"))}:
            who = ", ".join(reasons) if any("readouts" in each.settings for each in finished) else "Every run"
            notes.append(f"{who} answers by prompt, not through trained heads. {next(iter(reasons.values()))}")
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


def describe_reading(run: Planned, lm: Any) -> dict[str, str]:
    model = run.describe(lm)
    return {
        key: value for key, value in zip(_READING, (model.reading, model.readouts, model.note), strict=True) if value
    }


@cache
def _code_hash() -> str:
    package = Path(_version.__file__).parent
    return fingerprint([file.read_text(encoding="utf-8") for file in sorted(package.rglob("*.py"))])
