"""The traces of labelled people: made through the call cache, or read from saved files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hima_dspy.calibration.calibrator import participants_words
from hima_dspy.core.errors import InputError, TraceError, UsageError
from hima_dspy.core.fitted import Fitted
from hima_dspy.core.text import words
from hima_dspy.core.trace import Provenance, Trace
from hima_dspy.evaluation.call_cache import CallCache
from hima_dspy.evaluation.exports import file_name
from hima_dspy.evaluation.outcomes import Outcome
from hima_dspy.evaluation.runner import unscored_outcome, with_trace
from hima_dspy.evaluation.sample import Subject
from hima_dspy.evaluation.study import Progress, Study

_SUFFIX = ".trace.json"


@dataclass(frozen=True)
class Traced:
    outcome: Outcome
    """The raw one."""
    trace: Trace | None
    """None if the person failed."""


def make_traces(study: Study, lm: Any, calls: CallCache, progress: Progress) -> list[Traced]:
    """For a study of one run. Its calls are those of a plain `evaluate`."""
    traces: dict[str, Trace] = {}

    def keep(trace: Trace) -> None:
        traces[trace.id] = trace

    (attempts,) = study.carry_out(lm, calls, progress, traces=None, log_text=False, keep_trace=keep).values()
    return [Traced(each.outcome, traces.get(each.outcome.id)) for each in attempts]


class SavedTraces:
    """Folders that `assess --out` or `evaluate --save-traces` wrote. All traces must come from one setup."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = list(map(_holding_traces, folders))
        self._first: tuple[Path, Provenance] | None = None
        self.warnings: list[str] = []

    @property
    def provenance(self) -> Provenance:
        if not self._first:
            raise InputError(
                f"No usable trace in {', '.join(map(str, self._folders))} is of these people. Each needs a file "
                f"<id>{_SUFFIX}, made from the transcript that the data set gives."
            )
        return self._first[1]

    def read(self, subject: Subject) -> Traced:
        unscored = unscored_outcome(subject)
        names = [f"{name}{_SUFFIX}" for name in (file_name(subject.id), subject.id) if "/" not in name]
        file = next((folder / name for folder in self._folders for name in names if (folder / name).exists()), None)
        try:
            if file is None:
                raise TraceError(f"There is no {names[0]} among the saved traces.")
            trace = Trace.load(file)
            # Ids such as "1" recur between studies, and a stranger's trace would get this person's label.
            if (own := subject.interview) and words(participants_words(own)) != words(
                participants_words(trace.interview)
            ):
                raise TraceError(f"{file} is of other words than the data set has for this person. Score them again.")
        except TraceError as error:
            return Traced(replace(unscored, error=str(error)), None)
        self._check_alike(file, trace.provenance)
        return Traced(with_trace(unscored, trace), trace)

    def _check_alike(self, file: Path, own: Provenance) -> None:
        first_file, first = self._first = self._first or (file, own)
        fitted = Fitted(people=(), model=first.model, prompts=first.prompts, prompt_hashes=first.prompt_hashes)
        differing = ["method"] if own.method.model_copy(update={"name": first.method.name}) != first.method else []
        differing += ["prompts"] * (own.prompt_hashes != first.prompt_hashes)
        try:
            if fitted.check_model(own.model, "") and not self.warnings:
                self.warnings.append(f"The traces come from several builds of {first.model.name}.")
        except UsageError:
            differing.append("model")
        if differing:
            raise UsageError(
                f"{first_file} and {file} differ in their {' and '.join(differing)}. One calibrator needs one of each."
            )


def _holding_traces(folder: Path) -> Path:
    """An `evaluate --out` folder will do if it has the traces of just one run."""
    if any(folder.glob(f"*{_SUFFIX}")):
        return folder
    runs = sorted(folder.glob("*.traces"))
    if len(runs) > 1:
        raise UsageError(f"{folder} holds the traces of {len(runs)} runs. Give one of them, such as {runs[0]}.")
    if not runs:
        raise UsageError(
            f"{folder} holds no <id>{_SUFFIX}. Write them with 'evaluate --save-traces' or 'assess --out'."
        )
    return runs[0]
