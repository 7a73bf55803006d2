"""Programs over many people. A failure is recorded, and never stops the others."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Annotated, Any

import dspy

from hima_dspy.agents.parallel import overlapping
from hima_dspy.agents.program import HimaProgram
from hima_dspy.calibration.calibrator import Calibrator
from hima_dspy.core.errors import ModelError, UsageError, cause_of
from hima_dspy.core.interview import Interview
from hima_dspy.core.phq8 import Item
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation.calibrated import calibrated_outcome
from hima_dspy.evaluation.outcomes import UNLESS_NONE, Outcome
from hima_dspy.evaluation.planning import VIEWS
from hima_dspy.evaluation.subjects import Subject
from hima_dspy.running.calls import Call, Ledger, keeping


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    calls: Sequence[Call]
    started_ns: int
    ended_ns: int
    layers: Sequence[dict[str, Any]] = ()
    """Empty for a baseline or a failure."""
    notes: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    """The class of the error. Its message may name files and speakers."""
    calibrated: Annotated[Outcome | None, UNLESS_NONE] = None


@dataclass(frozen=True)
class Entry:
    """One run, ready to start."""

    program: Any
    view: str | None
    save_trace: Callable[[Trace], None] | None
    calibrator: Calibrator | None = None


def run_people(
    entries: Sequence[Entry], lm: Any, subjects: Sequence[Subject], log_text: bool
) -> Generator[Attempt, None, None]:
    """Run after run, in the order of `subjects`. On a server, a run starts while the one before it ends."""
    return overlapping(
        lambda task: _attempt(task[0], lm, task[1], log_text),
        product(entries, subjects),
        entries[0].program.adapter.concurrency(lm),
        # Attempts are small and are all kept, so a slow person need hold up nobody.
        look_ahead=math.inf,
    )


def predict(program: Any, lm: Any, interview: Interview, ledger: Ledger) -> Any:
    stages = {"progress": ledger.enter_stage} if isinstance(program, HimaProgram) else {}
    # Outside an optimizer, DSPy's call trace would only pile up transcripts in memory.
    with dspy.context(lm=lm, trace=None), keeping(ledger):
        return program(interview=interview, **stages)


def unscored_outcome(subject: Subject) -> Outcome:
    gold = subject.gold
    known_items = {item: score for item, score in gold.items.items() if score is not None}
    return Outcome(subject.id, gold.total, gold.positive, None, known_items, groups=subject.groups)


def with_trace(unscored: Outcome, trace: Trace) -> Outcome:
    scores = {item: result.score for item, result in trace.items.items()}
    undecided = trace.screen_positive is None
    return replace(unscored, total=trace.total, items=scores, risk_flags=len(trace.risk_flags), undecided=undecided)


def _attempt(entry: Entry, lm: Any, subject: Subject, log_text: bool) -> Attempt:
    program, view = entry.program, entry.view
    ledger, started, unscored = Ledger(subject.id), time.time_ns(), unscored_outcome(subject)
    if subject.interview is None:
        return Attempt(replace(unscored, error=subject.error), [], started, time.time_ns(), failure="InputError")
    try:
        result = predict(program, lm, VIEWS[view](subject.interview) if view else subject.interview, ledger)
    except UsageError:
        raise
    except Exception as error:
        flags = len(error.risk_flags) or None if isinstance(error, ModelError) else None
        failed = replace(unscored, error=cause_of(error), risk_flags=flags)
        return Attempt(failed, list(ledger.calls), started, time.time_ns(), failure=type(error).__name__)
    trace = result.get("trace")
    scores = {Item(item): score for item, score in result.scores.items()}
    outcome = with_trace(unscored, trace) if trace else replace(unscored, total=result.total, items=scores)
    if trace and entry.save_trace:
        entry.save_trace(trace)
    layers = layer_results(trace, log_text) if trace else []
    calibrated = apply_calibrator(entry.calibrator, outcome, trace) if entry.calibrator else None
    notes = result.get("notes", {})
    return Attempt(outcome, ledger.calls, started, time.time_ns(), layers, notes, calibrated=calibrated)


def apply_calibrator(calibrator: Calibrator, raw: Outcome, trace: Trace) -> Outcome:
    """If it fails, the raw score still counts."""
    try:
        return calibrated_outcome(raw, calibrator.apply(trace))
    except UsageError:
        raise
    except Exception as error:
        return replace(raw, total=None, items={}, undecided=None, error=cause_of(error))


def cost_by_role(calls: Sequence[Call]) -> dict[str, dict[str, float | None]]:
    """Replayed calls count at what they first cost, so a resumed run reports the same."""
    by_role: dict[str, list[Call]] = defaultdict(list)
    for call in calls:
        by_role[call.role].append(call)
    return {role: _cost(own) for role, own in {**by_role, "all": calls}.items()}


def _cost(calls: Sequence[Call]) -> dict[str, float | None]:
    def tokens(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    return {
        "calls": len(calls),
        "replayed": sum(call.is_replayed for call in calls),
        "tokens_read": tokens([call.tokens_read for call in calls]),
        "tokens_written": tokens([call.tokens_written for call in calls]),
        "seconds": round(sum(call.seconds for call in calls), 3),
    }


def layer_results(trace: Trace, log_text: bool) -> list[dict[str, Any]]:
    """One entry for each layer: scores, counts and ids, and quotes only with `log_text`."""
    method = trace.provenance.method
    grounded = {
        "units": len(trace.interview.units),
        "links": dict(Counter(link.item.value for link in trace.links)),
        "risk_flags": len(trace.risk_flags),
    }
    judged = {
        each.item.value: {"score": each.score, "by": each.owner, "cited": [quote.unit for quote in each.quotes]}
        for each in trace.provisional
    }
    if log_text:
        grounded["risk_quotes"] = [flag.quote.text for flag in trace.risk_flags]
        for each in trace.provisional:
            judged[each.item.value]["quotes"] = [quote.text for quote in each.quotes]
    verified = {
        "findings": [f"{finding.item}: {finding.check}" for finding in trace.findings],
        "changes": [f"{each.item}: {each.before} to {each.after} in {each.stage}" for each in trace.changes],
        "statuses": {item.value: result.status for item, result in trace.items.items()},
    }
    return [grounded, judged, verified if method.audit or method.reconstruct else {}]
