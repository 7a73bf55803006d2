"""What `assess` and `demo` do with their options."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from hima_dspy import defaults
from hima_dspy.agents.parallel import overlapping
from hima_dspy.api import as_fitted, build_program, give_model, load_calibrator, load_model, run_program
from hima_dspy.cli.batch import Job, Step, finish_each, read_each
from hima_dspy.cli.display import show_result
from hima_dspy.cli.output import Output, Saved
from hima_dspy.cli.terminal import note, print_json, progress_display, route_logs
from hima_dspy.core.errors import ModelError, UsageError, cause_of
from hima_dspy.core.interview import Interview
from hima_dspy.core.trace import Trace
from hima_dspy.storage.places import claim_results


@dataclass(frozen=True)
class _Scored:
    trace: Trace
    seconds: float
    saved: Saved | None


def score_all(
    jobs: Sequence[Job],
    *,
    out: Path | None,
    json: bool,
    model: str,
    method: str,
    prompts: str,
    no_cache: bool,
    calibrator: str | None = None,
    embedder: str = defaults.EMBEDDER,
    **model_options: Any,
) -> None:
    program = build_program(method=method, prompts=prompts, cache=not no_cache)
    route_logs()
    loaded = load_calibrator(calibrator, embedder=embedder) if calibrator else None
    program = as_fitted(program, loaded) if loaded else program
    if out:
        claim_results(out)
    output = Output(out) if out else None
    incomplete = []

    @cache
    def load_once() -> str | None:
        """Deferred until an interview has been read. A failure is kept, and reported for each interview."""
        note(f"Loading {model}")
        try:
            for warning in give_model(program, load_model(model, **model_options), loaded):
                note(f"Warning: {warning}")
        except ModelError as error:
            return str(error)
        return None

    def with_model(interview: Interview) -> Interview:
        if failure := load_once():
            raise ModelError(failure)
        return interview

    def score_each(steps: Iterator[Step[Interview]]) -> Generator[Step[_Scored], None, None]:
        for step in (each.then(with_model) for each in steps):
            is_alone = step.has_failed or len(jobs) == 1
            concurrency = 1 if is_alone else program.adapter.concurrency(program.grounder.model)
            score = partial(_score, program, output, concurrency == 1)
            if concurrency == 1:
                yield step.then(score)
            else:
                note(f"Scoring {len(jobs)} interviews, with up to {concurrency} calls at a time")
                # This takes all the steps that are left.
                yield from overlapping(partial(Step.then, work=score), chain([step], steps), concurrency)

    def show(scored: _Scored) -> None:
        trace = scored.trace
        note(f"{trace.id}: scored in {scored.seconds:.0f} s")
        summary, calibrated = trace.summary(), None
        try:
            if loaded:
                assessment = loaded.beside(trace)
                summary, calibrated = assessment.summary(), assessment.calibrated
        except UsageError:
            raise
        except Exception as error:
            incomplete.append(trace.id)
            summary |= {"calibrated": None}
            note(f"Error: {trace.id} has raw scores only, since calibration failed: {cause_of(error)}")
        if output and scored.saved:
            output.finish(trace.id, scored.saved, summary["calibrated"] if calibrated else None)
        for warning in calibrated.warnings if calibrated and json else ():
            note(f"{trace.id}: {warning}")
        if json:
            print_json(summary)
        else:
            show_result(trace, calibrated)

    with output or nullcontext(), closing(score_each(read_each(jobs))) as results:
        finish_each(map(output.note_failure, results) if output else results, show, as_json=json)
    if not (out or json):
        note("For a report with every quote in its context, add --out DIR.")
    if incomplete or (output and output.is_incomplete):
        raise SystemExit(1)


def _score(program: Any, output: Output | None, shows_stages: bool, interview: Interview) -> _Scored:
    """The trace and its report are saved at once, not in its turn, so that Ctrl-C loses no finished interview."""
    started = time.monotonic()
    with progress_display(interview.id) if shows_stages else nullcontext() as progress:
        trace = run_program(program, interview, progress)
    return _Scored(trace, time.monotonic() - started, output.save(trace) if output else None)
