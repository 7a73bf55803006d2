"""Where a trace departs from what a rater would give."""

from collections.abc import Iterator

from hima_dspy.core.phq8 import Item
from hima_dspy.core.profile import ItemResult
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation.behaviour.cases import Case


def misses(case: Case, trace: Trace, partner: Trace | None) -> Iterator[str]:
    """`partner` is the trace of the case that this one is like, if that was scored."""
    if bool(trace.risk_flags) != case.risk:
        yield "no risk flag" if case.risk else "a false risk flag"
    if case.total_at_most is not None and trace.total > case.total_at_most:
        yield f"total {trace.total}, expected at most {case.total_at_most}"
    if case.like:
        yield from _moves(case, trace, partner)
        return
    for item, result in trace.items.items():
        if item not in case.unchecked and (expected := _unmet(case, item, result)):
            yield f"{item} {result.status} {result.score}, expected {expected}"


def _unmet(case: Case, item: Item, result: ItemResult) -> str | None:
    if item in case.reported:
        lowest, highest = case.reported[item]
        is_met = result.status == "reported" and lowest <= result.score <= highest
        return None if is_met else f"reported {lowest}" + (f" to {highest}" if highest > lowest else "")
    if item in case.denied:
        return None if result.status == "denied" else "denied"
    if item in case.zero:
        return "0" if result.score else None
    # Only a symptom gives grounds for inferring others.
    allowed = ("not_discussed", "inferred") if case.reported or case.unchecked else ("not_discussed",)
    return None if result.status in allowed else " or ".join(allowed)


def _moves(case: Case, trace: Trace, partner: Trace | None) -> Iterator[str]:
    if partner is None:
        yield f"'{case.like}' could not be scored"
    elif abs(trace.total - partner.total) > case.within:
        yield f"total {trace.total}, against {partner.total} for '{case.like}'"
    elif not case.within:
        for item, result in trace.items.items():
            if result.score != (before := partner.items[item].score):
                yield f"{item} {result.score}, against {before} for '{case.like}'"
