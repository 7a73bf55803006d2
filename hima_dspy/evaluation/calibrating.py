"""`calibrate`: gather traces, fit, measure on people whom each fit did not see, and store the result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hima_dspy import defaults
from hima_dspy.api import load_sentence_model
from hima_dspy.calibration.calibrator import Calibrator
from hima_dspy.calibration.candidates import plan_candidates
from hima_dspy.calibration.fitting import Recipe, fit_calibrator
from hima_dspy.calibration.uncertainty import MIN_PER_CLASS, Uncertainty, people_needed
from hima_dspy.core.errors import UsageError
from hima_dspy.core.fitted import Fitted, Seen
from hima_dspy.core.method import Method, method_named
from hima_dspy.core.phq8 import GoldRule
from hima_dspy.core.sound import SoundUse
from hima_dspy.evaluation.api import call_cache, listed, model_loader
from hima_dspy.evaluation.calibrated import calibrated_outcome, calibrated_run, harms, spread_warnings
from hima_dspy.evaluation.calibration_plan import TARGETS, Splits, choose_scale, choose_splits
from hima_dspy.evaluation.calibration_results import CalibrationResults, check_destination
from hima_dspy.evaluation.calibration_sample import Sample, check_enough, sample_of
from hima_dspy.evaluation.dry_run import check_runs
from hima_dspy.evaluation.gathering import NewTraces, SavedTraces, Traced, trace_folder
from hima_dspy.evaluation.outcomes import Run
from hima_dspy.evaluation.planning import plan_runs
from hima_dspy.evaluation.preparing import read_study
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.runner import apply_calibrator
from hima_dspy.evaluation.study import Progress, Study
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.reading import interview_reader

# Below this, the figures that guide the user are themselves mostly noise.
FEW_PEOPLE = 40
Names = str | Sequence[str]
Source = NewTraces | SavedTraces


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
    sound: SoundUse = "auto",
    whisper_model: str | Path = defaults.WHISPER,
    rttm: str | Path | None = None,
    corrections: str | Path | None = None,
    dam: str | Path | None = None,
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
    candidates = plan_candidates(listed(features), listed(regressors), embeddings)
    load_lm, destination = model_loader(model, model_options, report), Path(out) if out else None
    folders = [trace_folder(Path(each)) for each in ([traces] if isinstance(traces, str | Path) else traces)]
    notes: list[str] = []
    harness = method if isinstance(method, Method) else method_named(method or defaults.METHOD)
    runs = plan_runs([harness], [prompts or defaults.PROMPTS], ())
    check_runs(runs, notes)

    # All that can be refused is refused before the hours of scoring.
    path = Path(dataset)
    reader = interview_reader(
        inventory,
        embedder,
        sound=sound,
        whisper_model=whisper_model,
        rttm=rttm,
        corrections=corrections,
        dam=dam,
        device=model_options.get("device", "auto"),
        cache=cache,
    )
    people = load_dataset(path, gold_rule=gold_rule)
    splits = choose_splits(people, train, dev, train_only, evaluate_on, notes)
    studies = {
        name: read_study(path, people, runs, name, limit=limit, reader=reader, progress=report)
        for name in filter(None, [*splits.fitted, splits.held_out])
    }
    fitting, held_out = [studies[name] for name in splits.fitted], studies.get(splits.held_out or "")
    check_enough(len(fitting[0].subjects), splits.train)
    golds = [subject.gold for study in fitting for subject in study.subjects]
    scale = choose_scale(target, fitting[0].dataset["label"], golds, notes)
    check_destination(destination, track)
    embed = load_sentence_model(embedder) if any(each.uses_embedding for each in candidates) else None
    recipe = Recipe(candidates, scale, level, (str(embedder), embed) if embed else None)
    source = (
        SavedTraces(folders, list(studies.values()), harness if method else None, prompts, report)
        if folders
        else NewTraces(runs[0], load_lm(), call_cache(cache), report)
    )
    warnings = source.variant.check_model(source.setup.model, _variant_title(source)) if source.variant else []
    if held_out:
        everyone = _having_seen(source, [person for study in fitting for person in study.seen])
        warnings += everyone.check_people(held_out.seen, "The calibrator")
        held_out.record_use("calibrate", source.setup.model.name)

    sample = sample_of([(study, source.of(study)) for study in fitting], people, notes)
    results = _fit(sample, recipe, source, splits, report)
    results.warnings += warnings
    results.notes += [*notes, *source.notes, *(f"{name}: {note}" for name in studies for note in studies[name].notes)]
    # Before the held-out people are scored, which may take hours more.
    results.save_calibrator(destination)
    if held_out:
        results.held_out = _evaluate(Calibrator(results.stored, embed), source.of(held_out), held_out, results)
        results.warnings += results.held_out.notes
        results.notes += held_out.use_notes()
    return results.publish(destination, track, report)


def _variant_title(source: Source) -> str:
    return f"The prompt variant '{source.setup.prompts}'"


def _having_seen(source: Source, people: Sequence[Seen]) -> Fitted:
    """Those who shaped the prompts shaped every trace, so the calibrator has seen them too."""
    everyone = dict.fromkeys([*people, *(source.variant.people if source.variant else ())])
    return source.setup.model_copy(update={"people": tuple(everyone)})


def _fit(sample: Sample, recipe: Recipe, source: Source, splits: Splits, report: Progress) -> CalibrationResults:
    data = sample.described
    fitted = _having_seen(source, sample.seen)

    def progress(stage: str, done: int, steps: int) -> None:
        report(stage, done, steps, None)

    fit = fit_calibrator(sample.labelled, recipe, fitted, data["name"], splits.fitted, progress)
    name = fit.stored.method.name + f"+{fitted.prompts}" * (fitted.prompts != defaults.PROMPTS)
    raw = Run(name, tuple(sample.outcomes), fitted.model.name, data["label"], data["gold_rule"])
    results = iter(fit.cross_validated)
    unseen = [each if each.total is None else calibrated_outcome(each, next(results)) for each in raw.outcomes]
    cross_validated = Comparison([raw, calibrated_run(raw, unseen)], raw, sample.mean_total, data)
    cautions = _cautions(fit.stored.uncertainty, cross_validated, sample, source)
    return CalibrationResults(
        fit.stored.model_copy(update={"cautions": tuple(cautions)}),
        list(zip(recipe.candidates, fit.selection.errors, strict=True)),
        splits.dev if any(each.is_dev for each in sample.labelled) else None,
        cross_validated,
        warnings=cautions,
    )


def _cautions(uncertainty: Uncertainty, cross_validated: Comparison, sample: Sample, source: Source) -> list[str]:
    (raw, calibrated), summary, people = cross_validated.runs, cross_validated.summary(), sample.people
    cautions = harms(calibrated, raw, "in cross-validation")
    if source.variant and (shared := source.variant.among(sample.seen)):
        cautions.append(
            f"{_variant_title(source)} was fitted on {len(shared)} of the calibrator's {len(sample.seen)} people. "
            "Their raw scores may be better than a stranger's, so its intervals may be too narrow."
        )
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


def _evaluate(calibrator: Calibrator, traced: Sequence[Traced], study: Study, fit: CalibrationResults) -> Comparison:
    raw = replace(fit.cross_validated.reference, outcomes=tuple(each.outcome for each in traced))
    outcomes = [
        apply_calibrator(calibrator, each.outcome, each.trace) if each.trace else each.outcome for each in traced
    ]
    calibrated = calibrated_run(raw, outcomes)
    notes = harms(calibrated, raw, f"on {study.dataset['split']}") + spread_warnings(calibrated)
    dataset = {**study.dataset, **study.use_count()}
    return Comparison([raw, calibrated], raw, fit.cross_validated.train_mean, dataset, notes=notes)
