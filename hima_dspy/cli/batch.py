"""Work through inputs so that one failure never stops the others, and nobody is dropped silently."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hima_dspy.api import turn_recovery
from hima_dspy.cli.display import show_failure_risks
from hima_dspy.cli.terminal import note, print_json
from hima_dspy.core.errors import InputError, ModelError, UsageError, cause_of
from hima_dspy.core.interview import Interview
from hima_dspy.ingest.reader import read_source
from hima_dspy.ingest.sources import find_sources


@dataclass(frozen=True)
class Job:
    id: str
    origin: str
    read: Callable[[], Interview]


def jobs_from_files(paths: Iterable[Path], participant: str | None, inventory: Path | None, embedder: str) -> list[Job]:
    recover = turn_recovery(inventory, embedder)
    sources, passed_over = find_sources(paths)
    for path, reason in passed_over.items():
        note(f"Warning: skipped {path}. {reason}")
    return [Job(source.id, str(source), partial(read_source, source, participant, recover)) for source in sources]


def handle_each(jobs: Sequence[Job], handle: Callable[[Interview], None], *, as_json: bool) -> None:
    """Exits with 1 if any job failed."""
    first_with_id: dict[str, Job] = {}
    failed = []
    for job in jobs:
        try:
            # Some file systems ignore case, and one trace would overwrite the other.
            if (first := first_with_id.setdefault(job.id.casefold(), job)) is not job:
                raise InputError(f"The id '{job.id}' is already that of {first.origin}. Rename one of them.")
            interview = job.read()
            for warning in interview.warnings:
                note(f"{job.id}: {warning}")
            handle(interview)
        except (UsageError, BrokenPipeError):
            raise
        except Exception as error:
            _report(job, error, as_json)
            failed.append(job.id)
    if failed and len(jobs) > 1:
        note(f"Handled {len(jobs) - len(failed)} of {len(jobs)} interviews. Failed: {', '.join(failed)}.")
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
