"""Work through inputs so that one failure never stops the others, and nobody is dropped silently."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from hima_dspy.cli.display import show_failure_risks
from hima_dspy.cli.terminal import note, print_json, progress_display
from hima_dspy.core.errors import InputError, ModelError, UsageError, cause_of
from hima_dspy.core.interview import Interview
from hima_dspy.ingest.roles import Participant
from hima_dspy.ingest.sources import Source, find_sources
from hima_dspy.reading import interview_reader

Value = TypeVar("Value")
Next = TypeVar("Next")


@dataclass(frozen=True)
class Job:
    id: str
    origin: str
    read: Callable[[], Interview]


@dataclass(frozen=True)
class Step(Generic[Value]):
    """How far a job has come. A failure is carried along, so that it is reported in the job's turn."""

    job: Job
    value: Value | Exception

    @property
    def has_failed(self) -> bool:
        return isinstance(self.value, Exception)

    def then(self, work: Callable[[Value], Next]) -> "Step[Next]":
        try:
            return Step(self.job, self.value if isinstance(self.value, Exception) else work(self.value))
        except Exception as error:
            return Step(self.job, error)


def jobs_from_files(
    paths: Iterable[Path],
    participant: Participant,
    inventory: Path | None,
    embedder: str,
    audio: Sequence[Path] = (),
    exports: Path | None = None,
    **sound: Any,
) -> list[Job]:
    """`sound` holds the other options of `interview_reader`."""
    reader = interview_reader(inventory, embedder, **sound)
    sources, passed_over = find_sources(paths)
    if audio and len(sources) > 1:
        raise UsageError("--audio goes with one transcript. For several, give each recording its transcript's name.")
    reader = replace(reader, is_only_interview=len(sources) == 1, progress_of=progress_display, exports=exports)

    def read(source: Source) -> Interview:
        try:
            return reader.read(source, participant, audio)
        finally:
            if source is sources[-1]:
                reader.models.release()

    for path, reason in passed_over.items():
        note(f"Warning: skipped {path}. {reason}")
    return [Job(source.id, str(source), partial(read, source)) for source in sources]


def handle_each(jobs: Sequence[Job], handle: Callable[[Interview], None], *, as_json: bool) -> None:
    """Exits with 1 if any job failed."""
    finish_each(read_each(jobs), handle, as_json=as_json)


def read_each(jobs: Sequence[Job]) -> Iterator[Step[Interview]]:
    first_with_id: dict[str, Job] = {}

    def read(job: Job) -> Interview:
        # Some file systems ignore case, and one trace would overwrite the other.
        if (first := first_with_id.setdefault(job.id.casefold(), job)) is not job:
            raise InputError(f"The id '{job.id}' is already that of {first.origin}. Rename one of them.")
        interview = job.read()
        for warning in interview.warnings:
            note(f"{job.id}: {warning}")
        return interview

    return (Step(job, job).then(read) for job in jobs)


def finish_each(steps: Iterable[Step[Value]], finish: Callable[[Value], None], *, as_json: bool) -> None:
    """Exits with 1 if any job failed."""
    failed, total = [], 0
    for step in steps:
        total += 1
        error = step.then(finish).value
        if isinstance(error, UsageError | BrokenPipeError):
            raise error
        if error is not None:
            _report(step.job, error, as_json)
            failed.append(step.job.id)
    if failed and total > 1:
        note(f"Handled {total - len(failed)} of {total} interviews. Failed: {', '.join(failed)}.")
    if failed:
        sys.exit(1)


def _report(job: Job, error: Exception, as_json: bool) -> None:
    message = f"{job.origin}: {cause_of(error)}"
    risk_flags = list(error.risk_flags) if isinstance(error, ModelError) else []
    note(f"Error: {message}")
    if as_json:
        print_json({"id": job.id, "error": message, **({"risk_flags": risk_flags} if risk_flags else {})})
    elif risk_flags:
        show_failure_risks(job.id, risk_flags)
