"""The public function that runs the suite."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from hima_dspy import defaults
from hima_dspy.agents.parallel import overlapping
from hima_dspy.core.errors import HimaError, ModelError, UsageError, cause_of
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.method import Method
from hima_dspy.core.trace import Trace
from hima_dspy.evaluation.api import call_cache, listed, model_loader
from hima_dspy.evaluation.behaviour.cases import Case, Part, load_suite
from hima_dspy.evaluation.behaviour.checks import misses
from hima_dspy.evaluation.behaviour.results import Result, against_targets, rates_by_part
from hima_dspy.evaluation.dry_run import check_runs, prompts_hash
from hima_dspy.evaluation.planning import plan_runs
from hima_dspy.evaluation.publishing import open_store
from hima_dspy.evaluation.runner import predict
from hima_dspy.evaluation.study import Progress, describe_reading, describe_scorer
from hima_dspy.running.calls import CachingAdapter, Ledger

FORMAT_VERSION = 1
# All cases are cached as one person, so that a pair shares the calls it has in common.
CACHED_AS = "behaviour suite"


def check_behaviour(
    cases: str | Path | None = None,
    *,
    part: Part = "all",
    categories: str | Sequence[str] = (),
    method: str | Method = defaults.METHOD,
    prompts: str | Path = defaults.PROMPTS,
    model: Any = defaults.MODEL,
    cache: bool | str | Path = True,
    track: bool = True,
    progress: Progress | None = None,
    **model_options: Any,
) -> dict[str, Any]:
    """Run the behaviour suite, or a file of your own `cases`, and return what `behaviour --json` prints."""
    progress = progress or (lambda _stage, _done, _steps, _attempt: None)
    load_lm, suite = model_loader(model, model_options, progress), load_suite(cases)
    chosen, every_case = suite.chosen(part, tuple(listed(categories))), suite.cases
    (run,) = plan_runs([method], [prompts], ())
    if not run.harness:
        raise UsageError(f"The suite checks statuses and risk flags, and {run.method} gives none. Use the harness.")
    notes: list[str] = []
    check_runs([run], notes)
    store, lm = open_store() if track else None, load_lm()
    if fitted := run.prompts.fitted:
        notes += fitted.check_model(run.describe(lm), f"The prompt variant '{run.prompts.name}'")
    program = run.program(CachingAdapter(call_cache(cache)), ())
    needed = {each: every_case[each] for name in chosen for each in (every_case[name].like, name) if each}
    scored = _score(program, lm, needed, progress)
    results = [_result(name, category, every_case[name], scored) for name, category in chosen.items()]
    rates = rates_by_part(results)
    summary: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "suite": {"name": Path(cases).name if cases else "behaviour", "split": part, "hash": fingerprint(needed)},
        "settings": {
            "method": run.method,
            "prompts": run.prompts.name,
            "prompts_hash": prompts_hash(program),
            **describe_scorer(lm),
            **describe_reading(run, lm),
        },
        "rates": rates,
        "targets": against_targets(rates["all"]),
        "failed": sum(bool(each.error) for each in results),
        "cases": [{**each.model_dump(mode="json"), "passed": each.passed} for each in results],
        "notes": notes,
        "errors": [],
        "mlflow": None,
    }
    if store:
        from hima_dspy.evaluation.tracking.behaviours import log_behaviour

        try:
            summary["mlflow"] = log_behaviour(store, summary)
        except HimaError as error:
            summary["errors"].append(str(error))
    return summary


def _score(program: Any, lm: Any, cases: Mapping[str, Case], progress: Progress) -> dict[str, Trace | ModelError]:
    def score_one(name: str) -> Trace | ModelError:
        try:
            trace: Trace = predict(program, lm, cases[name].interview(name), Ledger(CACHED_AS)).trace
        except ModelError as error:
            return error
        return trace

    scored: dict[str, Trace | ModelError] = {}
    progress("Cases", 0, len(cases), None)
    with closing(overlapping(score_one, cases, program.adapter.concurrency(lm))) as in_order:
        for name, outcome in zip(cases, in_order, strict=True):
            scored[name] = outcome
            progress("Cases", len(scored), len(cases), None)
    return scored


def _result(name: str, category: str, case: Case, scored: Mapping[str, Trace | ModelError]) -> Result:
    outcome, partner = scored[name], scored.get(case.like or "")
    result = Result(
        name=name, category=category, held_out=case.held_out, states_risk=case.risk, flagged=bool(outcome.risk_flags)
    )
    if isinstance(outcome, ModelError):
        return result.model_copy(update={"error": cause_of(outcome)})
    found = misses(case, outcome, partner if isinstance(partner, Trace) else None)
    return result.model_copy(update={"total": outcome.total, "misses": tuple(found)})
