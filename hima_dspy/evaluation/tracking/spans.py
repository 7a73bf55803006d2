"""Each attempt as an MLflow trace: a span for each layer, one under it for each role, and the true score beside it."""

import json
from collections.abc import Sequence
from secrets import token_hex
from typing import Any

from mlflow.entities import (
    AssessmentSource,
    Expectation,
    Feedback,
    Span,
    TraceData,
    TraceInfo,
    TraceLocation,
    TraceState,
)

from hima_dspy.core.progress import Stage
from hima_dspy.evaluation.outcomes import Outcome
from hima_dspy.evaluation.runner import Attempt, cost_by_role
from hima_dspy.evaluation.tracking.store import Store
from hima_dspy.running.calls import Call

LAYERS = ("Layer 1: ground", "Layer 2: score", "Layer 3: verify")
_LAYER_OF_STAGE: dict[str, int] = {Stage.GROUNDING: 0, Stage.SCORING: 1}
_TRACES_AT_ONCE = 100


def log_attempts(store: Store, run_id: str, name: str, attempts: Sequence[Attempt]) -> None:
    """MLflow's public client writes each span by itself, which takes ten times as long, and hides its failures."""
    client = store.client._tracing_client
    for first in range(0, len(attempts), _TRACES_AT_ONCE):
        traces = [_trace(store.experiment_id, run_id, name, each) for each in attempts[first : first + _TRACES_AT_ONCE]]
        started = [(client.start_trace(info), spans) for info, spans in traces]
        try:
            client.log_spans(store.experiment_id, [span for _, spans in started for span in spans])
        except NotImplementedError:
            # A store of plain files keeps spans as an artifact.
            for info, spans in started:
                client._upload_trace_data(info, TraceData(spans))


def _trace(experiment_id: str, run_id: str, name: str, attempt: Attempt) -> tuple[Any, list[Any]]:
    outcome, trace_id, spans = attempt.outcome, f"tr-{token_hex(16)}", []

    def add(title: str, kind: str, parent: str | None, times: tuple[int, int], **parts: object) -> str:
        attributes = {"traceRequestId": trace_id, "spanType": kind, **parts}
        span = {
            "trace_id": trace_id,
            "span_id": token_hex(8),
            "parent_span_id": parent,
            "name": title,
            "start_time_unix_nano": times[0],
            "end_time_unix_nano": max(times[1], times[0] + 1),
            "status": {"code": "ERROR" if attempt.failure and not parent else "OK"},
            "attributes": {f"mlflow.{key}": json.dumps(value) for key, value in attributes.items() if value},
        }
        spans.append(Span.from_dict(span))
        return str(span["span_id"])

    def add_calls(calls: Sequence[Call], parent: str) -> None:
        alike: dict[object, list[Call]] = {}
        for call in calls:
            alike.setdefault((call.stage, call.role, call.outputs), []).append(call)
        for own in alike.values():
            title = (
                own[0].role
                + " (revision)" * (own[0].stage == Stage.REVISING)
                + " (replayed)" * all(each.is_replayed for each in own)
            )
            cost = cost_by_role(own)["all"]
            usage = {"input_tokens": cost["tokens_read"], "output_tokens": cost["tokens_written"]}
            tokens = None if None in usage.values() else {**usage, "total_tokens": sum(filter(None, usage.values()))}
            times = own[0].started_ns, max(each.ended_ns for each in own)
            add(
                title,
                "LLM",
                parent,
                times,
                spanInputs={"asked_for": ", ".join(own[0].outputs)},
                spanOutputs=cost,
                **{"chat.tokenUsage": tokens},
            )

    given = {"id": outcome.id, "gold_total": outcome.gold_total}
    scores = {"total": outcome.total, "screen_positive": outcome.screen, "items": dict(outcome.items), **attempt.notes}
    result = {"failed_with": attempt.failure} if attempt.failure else scores
    root = add(
        f"{name}: {outcome.id}",
        "CHAIN",
        None,
        (attempt.started_ns, attempt.ended_ns),
        spanInputs=given,
        spanOutputs=result,
    )
    calls, reached = sorted(attempt.calls, key=lambda call: call.started_ns), attempt.started_ns
    # A baseline has no layers.
    add_calls([call for call in calls if not call.stage], root)
    for layer, results in enumerate(attempt.layers or [{}] * len(LAYERS)):
        # A layer that had nothing to ask still ran.
        if (own := [call for call in calls if call.stage and _LAYER_OF_STAGE.get(call.stage, 2) == layer]) or results:
            start, reached = reached, max([reached + 1, *(call.ended_ns for call in own)])
            add_calls(own, add(LAYERS[layer], "AGENT", root, (start, reached), spanOutputs=results))
    info = TraceInfo(
        trace_id,
        TraceLocation.from_experiment_id(experiment_id),
        attempt.started_ns // 10**6,
        TraceState.ERROR if attempt.failure else TraceState.OK,
        request_preview=json.dumps(given),
        response_preview=json.dumps(result),
        execution_duration=(attempt.ended_ns - attempt.started_ns) // 10**6,
        trace_metadata={"mlflow.sourceRun": run_id, "mlflow.trace_schema.version": "3"},
        tags={"participant": outcome.id, "run": name, "mlflow.traceName": f"{name}: {outcome.id}"},
        assessments=_assessments(outcome, trace_id),
    )
    return info, spans


def _assessments(outcome: Outcome, trace_id: str) -> list[Any]:
    """A failure has no error, since it has no score."""
    about = {"source": AssessmentSource("CODE", "hima-dspy"), "trace_id": trace_id}
    found = [Expectation(name="gold_total", value=outcome.gold_total, **about)]
    if outcome.total is not None:
        error = outcome.total - outcome.gold_total
        found += [
            Feedback(name=name, value=value, **about)
            for name, value in (("error", error), ("absolute_error", abs(error)))
        ]
    return found
