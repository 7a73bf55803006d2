"""One person's attempt as an MLflow trace: a span for each layer, and under it one for each call."""

from itertools import groupby
from typing import Any

from hima_dspy.evaluation.runner import Attempt
from hima_dspy.running.calls import Call

LAYERS = ("Layer 1: ground", "Layer 2: score", "Layer 3: verify")
_LAYER_OF_STAGE = {"Grounding evidence": 0, "Scoring items": 1}
_CALL_NAMES = {"Revising": "specialist (revision)"}


def log_attempt(client: Any, experiment_id: str, run_id: str, name: str, attempt: Attempt) -> None:
    outcome = attempt.outcome
    root = client.start_trace(
        f"{name}: {outcome.id}",
        "CHAIN",
        inputs={"id": outcome.id, "gold_total": outcome.gold_total},
        tags={"participant": outcome.id, "run": name},
        experiment_id=experiment_id,
        run_id=run_id,
        start_time_ns=attempt.started_ns,
    )

    def log_call(call: Call, parent: Any) -> None:
        label = _CALL_NAMES.get(call.stage, call.role)
        label += " (replayed)" * call.is_replayed
        asked = {"asked_for": ", ".join(call.outputs)}
        span = client.start_span(label, root.trace_id, parent.span_id, "LLM", asked, start_time_ns=call.started_ns)
        cost = {
            "seconds": round(call.seconds, 2),
            "tokens_read": call.tokens_read,
            "tokens_written": call.tokens_written,
        }
        if call.tokens_read is not None and call.tokens_written is not None:
            usage = {"input_tokens": call.tokens_read, "output_tokens": call.tokens_written}
            span.set_attribute("mlflow.chat.tokenUsage", {**usage, "total_tokens": sum(usage.values())})
        client.end_span(root.trace_id, span.span_id, {**cost, "replayed": call.is_replayed}, end_time_ns=call.ended_ns)

    calls = sorted(attempt.calls, key=lambda call: call.started_ns)
    by_layer = {layer: list(own) for layer, own in groupby(calls, _layer)}
    for call in by_layer.get(None, ()):
        log_call(call, root)
    reached = attempt.started_ns
    for layer, results in enumerate(attempt.layers or [{}] * len(LAYERS)):
        # A layer that had nothing to ask still ran.
        if (own := by_layer.get(layer, [])) or results:
            span = client.start_span(LAYERS[layer], root.trace_id, root.span_id, "AGENT", start_time_ns=reached)
            for call in own:
                log_call(call, span)
            reached = max([reached + 1, *(call.ended_ns for call in own)])
            client.end_span(root.trace_id, span.span_id, results, end_time_ns=reached)
    scores = {
        "total": outcome.total,
        "screen_positive": outcome.screen,
        "items": dict(outcome.items),
        **attempt.notes,
    }
    client.end_trace(
        root.trace_id,
        {"failed_with": attempt.failure} if attempt.failure else scores,
        status="ERROR" if attempt.failure else "OK",
        end_time_ns=attempt.ended_ns,
    )


def _layer(call: Call) -> int | None:
    """A baseline has no layers."""
    return _LAYER_OF_STAGE.get(call.stage, 2) if call.stage else None
