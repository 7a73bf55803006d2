"""What `assess` and `demo` do with their options."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hima_dspy.api import build_program, load_model, run_program
from hima_dspy.cli.batch import Job, handle_each
from hima_dspy.cli.display import show_result
from hima_dspy.cli.terminal import note, print_json, progress_display, route_logs
from hima_dspy.core.errors import ModelError
from hima_dspy.core.files import check_writable
from hima_dspy.core.interview import Interview
from hima_dspy.core.trace import Trace


def score_all(
    jobs: Sequence[Job],
    *,
    out: Path | None,
    json: bool,
    model: str,
    method: str,
    prompts: str,
    no_cache: bool,
    **model_options: Any,
) -> None:
    program = build_program(method=method, prompts=prompts, cache=not no_cache)
    route_logs()
    if out:
        check_writable(out)
    unsaved = []

    @cache
    def load_once() -> str | None:
        """Deferred until an interview has been read. A failure is kept, and reported for each interview."""
        note(f"Loading {model}")
        try:
            program.set_lm(load_model(model, **model_options))
        except ModelError as error:
            return str(error)
        return None

    def score(interview: Interview) -> None:
        if failure := load_once():
            raise ModelError(failure)
        started = time.monotonic()
        with progress_display(interview.id) as progress:
            trace = run_program(program, interview, progress)
        note(f"{interview.id}: scored in {time.monotonic() - started:.0f} s")
        if out and not _save(trace, out / f"{interview.id}.trace.json"):
            unsaved.append(interview.id)
        if json:
            print_json(trace.summary())
        else:
            show_result(trace)

    handle_each(jobs, score, as_json=json)
    if unsaved:
        raise SystemExit(1)


def _save(trace: Trace, path: Path) -> bool:
    try:
        trace.save(path)
    except OSError as error:
        note(f"Error: cannot write {path}: {error.strerror}. The scores are printed, but their trace is not saved.")
        return False
    note(f"{trace.id}: wrote {path}")
    return True
