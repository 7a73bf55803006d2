"""`calibrate`: gather traces, fit, measure on people whom each fit did not see, and store the result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from hima_dspy import defaults
from hima_dspy.agents.prompts import load_prompts
from hima_dspy.api import load_sentence_model, turn_recovery
from hima_dspy.calibration.calibrator import Calibrator
from hima_dspy.calibration.candidates import plan_candidates
from hima_dspy.calibration.examples import Labelled
from hima_dspy.calibration.fitting import MIN_PEOPLE, Fit, Recipe, fit_calibrator
from hima_dspy.calibration.uncertainty import MIN_PER_CLASS, people_needed
from hima_dspy.core.errors import InputError, PromptError, UsageError
from hima_dspy.core.fitted import Fitted, Seen
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.method import Method, method_named
from hima_dspy.core.trace import Provenance
from hima_dspy.evaluation.api import _listed, call_cache, model_loader
from hima_dspy.evaluation.calibrated import calibrated_outcome, calibrated_run, harms, spread_warnings
from hima_dspy.evaluation.calibration_plan import TARGETS, choose_scale, choose_splits, count_people
from hima_dspy.evaluation.calibration_results import CalibrationResults, check_destination
from hima_dspy.evaluation.comparison import Comparison
from hima_dspy.evaluation.gathering import SavedTraces, Traced, make_traces
from hima_dspy.evaluation.outcomes import Outcome, Run
from hima_dspy.evaluation.plan import Planned, plan_runs
from hima_dspy.evaluation.preflight import check_runs
from hima_dspy.evaluation.runner import Attempt, apply_calibrator
from hima_dspy.evaluation.study import Progress, Study, read_study
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import Dataset, GoldRule
from hima_dspy.models.adapter import HimaAdapter

# Below this, the figures that guide the user are themselves mostly noise.
FEW_PEOPLE = 40
Names = str | Sequence[str]


def calibrate(
    dataset: str | Path,
    *,
    train: str | None = None,
    dev: str | None = None,
    train_only: bool = False,
    evaluate_on: str | None = None,
    limit: int | None = None,
    target: str = "auto",
    features: Names = (),
    regressors: Names = (),
    embeddings: bool = False,
    level: float = defaults.LEVEL,
    traces: str | Path | Sequence[str | Path] = (),
    method: str | Method | None = None,
    prompts: str | Path | None = None,
    gold_rule: GoldRule = "total",
    inventory: str | Path | None = None,
    embedder: str | Path = defaults.EMBEDDER,
    model: Any = defaults.MODEL,
    cache: bool | str | Path = True,
    out: str | Path | None = None,
    track: bool = True,
    progress: Progress | None = None,
    **model_options: Any,
) -> dict[str, Any]:
    """Fit a calibrator, and return what `calibrate --json` prints. Its `calibrator.ref` is for `load_calibrator`.

    With `traces`, no language model is used. A person who fails is listed, not raised.
    """
    if target not in TARGETS:
        raise UsageError(f"There is no target '{target}'. Choose from: {', '.join(TARGETS)}.")
    if not 0 < level < 1:
        raise UsageError("--level is a share between 0 and 1, such as 0.9.")
    report = progress or (lambda _stage, _done, _steps, _attempt: None)
    candidates = plan_candidates(_listed(features), _listed(regressors), embeddings)
    load_lm = model_loader(model, model_options, report)
    folders = [traces] if isinstance(traces, str | Path) else traces
    saved = SavedTraces(list(map(Path, folders))) if folders else None
    notes: list[str] = []
    harness = method if isinstance(method, Method) else method_named(method or defaults.METHOD)
    runs = plan_runs([harness], [prompts or defaults.PROMPTS], ())
    check_runs(runs, notes)

    path, recover = Path(dataset), turn_recovery(inventory, embedder)
    people = load_dataset(path, gold_rule=gold_rule)
    splits = choose_splits(people, train, dev, train_only, evaluate_on, notes)
    studies = {
        name: read_study(path, people, runs, name, limit=limit, recover=recover, progress=report)
        for name in filter(None, [*splits.fitted, splits.held_out])
    }
    fitting, held_out = [studies[name] for name in splits.fitted], studies.get(splits.held_out or "")
    # All that can be refused is refused before the hours of scoring.
    _check_enough(len(fitting[0].subjects), splits.train, [])
    known_items = [sum(score is not None for score in each.gold.items.values()) for s in fitting for each in s.subjects]
    scale = choose_scale(target, fitting[0].dataset["label"], known_items, notes)
    check_destination(Path(out) if out else None, track)
    uses_embedding = any(each.uses_embedding for each in candidates)
    embed = load_sentence_model(embedder) if uses_embedding else None

    lm = None if saved else load_lm()
    traced = {name: list(map(saved.read, study.subjects)) for name, study in studies.items()} if saved else {}
    if saved:
        for split, own in traced.items():
            for done, each in enumerate(own, 1):
                report(split, done, len(own), Attempt(each.outcome, (), 0, 0))
        variant = _variant_behind(saved.provenance, runs[0], bool(method), bool(prompts), notes)
        source = _nobody(saved.provenance)
        notes += saved.warnings
    else:
        variant, source = runs[0].prompts.fitted, _setup(fitting[0], lm)
    what = f"The prompt variant '{source.prompts}'"
    warnings = variant.check_model(source.model, what) if variant else []
    inherited = variant.people if variant else ()
    if held_out:
        everyone = source.model_copy(update={"people": (*inherited, *(each for s in fitting for each in s.seen))})
        warnings += everyone.check_people(held_out.seen, "The calibrator")
        held_out.record_use("calibrate", source.model.name)
    calls = call_cache(cache)

    def traces_of(study: Study) -> list[Traced]:
        split = study.dataset["split"]
        return traced.get(split) or make_traces(study, lm, calls, lambda _run, *steps: report(split, *steps))

    gathered = [(study, each) for study in fitting for each in traces_of(study)]
    labelled, seen = _labelled(gathered, people, splits.dev)
    raw = [each.outcome for _, each in gathered]
    _check_enough(count_people(labelled, in_dev=False), splits.train, raw)
    if splits.dev and (count := count_people(labelled, in_dev=True)) < MIN_PEOPLE:
        notes.append(f"{count} dev people are too few to select on, so selection is by cross-validation over everyone.")
        labelled = [replace(each, is_dev=False) for each in labelled]
    cautions = []
    if variant and (shared := variant.among(seen)):
        cautions.append(
            f"{what} was fitted on {len(shared)} of the calibrator's {len(seen)} people. Their raw scores may be "
            "better than a stranger's, so the cross-validated figures may flatter it and its intervals be too narrow."
        )

    fit = fit_calibrator(
        labelled,
        Recipe(candidates, scale, level, (str(embedder), embed) if embed else None),
        source.model_copy(update={"people": tuple(dict.fromkeys([*seen, *inherited]))}),
        fitting[0].dataset["name"],
        splits.fitted,
        lambda stage, done, steps: report(stage, done, steps, None),
    )
    results = iter(fit.cross_validated)
    unseen = [each if each.total is None else calibrated_outcome(each, next(results)) for each in raw]
    described = _described(fitting)
    name = labelled[0].trace.provenance.method.name + f"+{source.prompts}" * (source.prompts != defaults.PROMPTS)
    raw_run = Run(name, tuple(raw), source.model.name, scale.label, gold_rule)
    mean = fmean(each.total for each in labelled)
    cross_validated = _side_by_side(raw_run, unseen, described, mean)
    cautions += _cautions(fit, cross_validated, len({each.person for each in labelled}))
    calibrator = Calibrator(fit.stored.model_copy(update={"cautions": tuple(cautions)}), embed)
    outcome = CalibrationResults(
        calibrator.stored,
        list(zip(candidates, fit.selection.errors, strict=True)),
        splits.dev if any(each.is_dev for each in labelled) else None,
        cross_validated,
        notes + _notes_of(studies),
        warnings + cautions,
    )
    # Before the held-out people are scored, which may take hours more.
    outcome.save_calibrator(Path(out) if out else None)
    if held_out:
        outcome.held_out = _evaluate(calibrator, traces_of(held_out), raw_run, held_out, mean)
        outcome.warnings += outcome.held_out.notes
        outcome.notes += held_out.use_notes()
    return outcome.publish(Path(out) if out else None, track, report)


def _nobody(provenance: Provenance) -> Fitted:
    return Fitted(people=(), model=provenance.model, prompts=provenance.prompts, prompt_hashes=provenance.prompt_hashes)


def _setup(study: Study, lm: Any) -> Fitted:
    """What the traces will be made with."""
    (run,) = study.runs
    return Fitted(people=(), model=HimaAdapter().describe(lm), prompts=run.prompts.name, prompt_hashes=run.role_hashes)


def _variant_behind(
    made: Provenance, given: Planned, has_method: bool, has_prompts: bool, notes: list[str]
) -> Fitted | None:
    """Whom the saved traces' prompts were fitted on. A trace names its prompts, and does not hold them."""
    if has_method and given.harness and given.harness.model_copy(update={"name": made.method.name}) != made.method:
        raise UsageError(f"The traces were made with the method {made.method.name}, not {given.method}.")
    try:
        prompts = given.prompts if has_prompts else load_prompts(made.prompts)
    except PromptError:
        prompts = None
    if prompts and replace(given, harness=made.method, prompts=prompts).role_hashes == made.prompt_hashes:
        return prompts.fitted
    if has_prompts:
        raise UsageError(f"The traces were made with the prompts '{made.prompts}' as they then were, and these differ.")
    notes.append(
        f"The traces' prompts '{made.prompts}' have changed or cannot be found, and the calibrator works only with "
        "those. If they were optimized, give them with --prompts, so that their people count as seen."
    )
    return None


def _check_enough(count: int, split: str, outcomes: Sequence[Outcome]) -> None:
    if count < MIN_PEOPLE:
        failed = [each for each in outcomes if each.total is None]
        cause = f" {len(failed)} failed, the first being {failed[0].id}: {failed[0].error}" if failed else ""
        raise InputError(f"Calibration needs at least {MIN_PEOPLE} people in '{split}', and has {count}.{cause}")


def _labelled(
    gathered: Sequence[tuple[Study, Traced]], dataset: Dataset, dev: str | None
) -> tuple[list[Labelled], list[Seen]]:
    """A record's visits are one person, and so is the same interview under two ids."""
    scored = [(study.dataset, each.outcome, each.trace) for study, each in gathered if each.trace]
    seen = [Seen.of(outcome.id, trace.interview, data["kind"], data["name"]) for data, outcome, trace in scored]
    records = {person.id: person.groups.get("record", person.id) for person in dataset.people}
    person_of = {each.id: records[each.id] for each in seen}
    first_with_words: dict[str, str] = {}
    for each in (each for each in seen if each.is_identifying):
        own, first = person_of[each.id], person_of[first_with_words.setdefault(each.words_hash, each.id)]
        if own != first:
            person_of |= {other: first for other, person in person_of.items() if person == own}
    return [
        Labelled(
            trace, person_of[own.id], int(own.gold_total), own.gold_positive, dict(own.gold_items), data["split"] == dev
        )
        for data, own, trace in scored
    ], seen


def _described(studies: Sequence[Study]) -> dict[str, Any]:
    parts = [study.dataset for study in studies]
    return {
        **parts[0],
        "split": f"cross-validated on {' and '.join(each['split'] for each in parts)}",
        "people": sum(each["people"] for each in parts),
        "hash": fingerprint([each["hash"] for each in parts]),
    }


def _notes_of(studies: dict[str, Study]) -> list[str]:
    return [f"{split}: {note}" for split, study in studies.items() for note in study.notes]


def _side_by_side(raw: Run, calibrated: Sequence[Outcome], described: dict[str, Any], mean: float) -> Comparison:
    return Comparison([raw, calibrated_run(raw, calibrated)], raw, mean, described)


def _cautions(fit: Fit, cross_validated: Comparison, people: int) -> list[str]:
    (raw, calibrated), summary = cross_validated.runs, cross_validated.summary()
    cautions, uncertainty = harms(calibrated, raw, "in cross-validation"), fit.stored.uncertainty
    if summary["runs"][1]["metrics"]["rmse"] >= summary["floor"]["metrics"]["rmse"]:
        cautions.append("In cross-validation, the calibrator did no better than guessing the mean.")
    if uncertainty.half_width is None:
        cautions.append(
            f"There is no interval: a level of {uncertainty.level:g} needs {people_needed(uncertainty.level)} people, "
            f"and the calibrator had {people}. Fit it on more, or with a lower --level."
        )
    if uncertainty.log_odds is None:
        cautions.append(f"There is no probability: it needs {MIN_PER_CLASS} positive people and as many negative.")
    if people < FEW_PEOPLE:
        cautions.append(f"The calibrator was fitted on only {people} people, so all its figures are rough.")
    return cautions


def _evaluate(calibrator: Calibrator, traced: Sequence[Traced], like: Run, study: Study, mean: float) -> Comparison:
    outcomes = [
        apply_calibrator(calibrator, each.outcome, each.trace) if each.trace else each.outcome for each in traced
    ]
    raw = replace(like, outcomes=tuple(each.outcome for each in traced))
    comparison = _side_by_side(raw, outcomes, {**study.dataset, **study.use_count()}, mean)
    calibrated = comparison.runs[1]
    comparison.notes += harms(calibrated, raw, f"on {study.dataset['split']}")
    comparison.notes += spread_warnings(calibrated.name, comparison.summary()["runs"][1]["uncertainty"])
    return comparison
