"""What MLflow is told of a trace. A study keeps this, and lets the trace go."""

from collections import Counter
from typing import Any

from hima_dspy.core.trace import Trace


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
