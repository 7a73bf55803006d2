"""The --out folder of `assess` and `demo`. A file that cannot be written never costs the printed scores."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from hima_dspy.cli.batch import Step
from hima_dspy.cli.terminal import note
from hima_dspy.core.errors import ModelError, UsageError, cause_of
from hima_dspy.core.trace import Trace
from hima_dspy.report import publishing
from hima_dspy.report.folder import Folder
from hima_dspy.reporting import save_sound

Value = TypeVar("Value")

# Writing the index reads the whole folder, so a long run does it only now and then.
INDEX_EVERY_SECONDS = 30


@dataclass
class Saved:
    files: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Output:
    """On leaving it, also after Ctrl-C, the index and the table are brought up to date."""

    def __init__(self, path: Path) -> None:
        self.is_incomplete = False
        self._folder = Folder(path)
        self._has_news = False
        self._indexed_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._has_news:
            self._report(_attempt("the index", lambda: note("Wrote {} and {}".format(*self._write_index()))))

    def save(self, trace: Trace) -> Saved:
        """May run in any thread, so it prints nothing."""
        folder, person, self._has_news = self._folder, trace.id, True
        file = folder.file("trace", person)
        if errors := _attempt(file, partial(publishing.save_trace, folder, trace)):
            _attempt(file, partial(publishing.save_failure, folder, person, str(file), errors[0], _flags(trace)))
            return Saved([], [f"{errors[0]} The scores are printed, but their trace is not saved."])
        errors = _attempt(f"the sound of {person}", partial(save_sound, folder, person, trace))
        report = folder.file("report", person)
        if of_report := _attempt(report, partial(publishing.write_pages, folder, person)):
            return Saved([file], errors + of_report)
        return Saved([file, report], errors)

    def finish(self, person: str, saved: Saved, calibrated: Mapping[str, Any] | None) -> None:
        def add_estimate(estimate: Mapping[str, Any]) -> None:
            publishing.save_estimate(self._folder, person, estimate)
            publishing.write_pages(self._folder, person)

        self._report(saved.errors)
        if saved.files and calibrated:
            self._report(_attempt(f"the calibrated result of {person}", partial(add_estimate, calibrated)))
        if saved.files:
            note(f"{person}: wrote {' and '.join(map(str, saved.files))}")
        if time.monotonic() - self._indexed_at > INDEX_EVERY_SECONDS:
            # A failure here comes again at the end, and is reported then.
            _attempt("the index", self._write_index)

    def note_failure(self, step: Step[Value]) -> Step[Value]:
        job, error = step.job, step.value
        if isinstance(error, Exception) and not isinstance(error, UsageError):
            self._has_news = True
            flags = error.risk_flags if isinstance(error, ModelError) else ()
            save = partial(publishing.save_failure, self._folder, job.id, job.origin, cause_of(error), flags)
            self._report(_attempt(f"the failure of {job.id} in {self._folder.path}", save))
        return step

    def _write_index(self) -> tuple[Path, Path]:
        self._indexed_at = time.monotonic()
        return publishing.write_index(self._folder)

    def _report(self, errors: list[str]) -> None:
        for error in errors:
            self.is_incomplete = True
            note(f"Error: {error}")


def _flags(trace: Trace) -> list[dict[str, Any]]:
    return [trace.interview.cite(flag.quote.unit, flag.quote.text) for flag in trace.risk_flags]


def _attempt(what: object, write: Callable[[], object]) -> list[str]:
    """The error, if there was one."""
    try:
        write()
    except Exception as error:
        cause = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else cause_of(error)
        return [f"cannot write {what}: {cause}"]
    return []
