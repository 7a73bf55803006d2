"""The public functions of evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hima_dspy import defaults
from hima_dspy.core.errors import UsageError
from hima_dspy.core.method import Method
from hima_dspy.core.phq8 import GoldRule
from hima_dspy.core.sound import SoundUse
from hima_dspy.evaluation.earlier_runs import read_runs, stored_summary, train_mean_of
from hima_dspy.evaluation.results.comparison import Comparison
from hima_dspy.evaluation.results.exports import TraceWriter, plot_files, result_files, write_results
from hima_dspy.evaluation.shards import Shard
from hima_dspy.running.cache import CallCache
from hima_dspy.storage.places import STUDY_CACHE, cache_folder, claim_results

if TYPE_CHECKING:
    from hima_dspy.calibration.calibrator import Calibrator
    from hima_dspy.evaluation.study import Progress


def evaluate(
    dataset: str | Path,
    *,
    split: str | None = None,
    methods: str | Method | Sequence[str | Method] = (),
    prompts: str | Path | Sequence[str | Path] = (),
    interviewer: str | Sequence[str] = (),
    reference: str | None = None,
    experiment: str | Path | None = None,
    limit: int | None = None,
    subgroups: str | Sequence[str] | None = None,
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
    save_traces: bool = False,
    track: bool = True,
    log_text: bool = False,
    dry_run: bool = False,
    shard: str | None = None,
    merge: bool = False,
    calibrator: "str | Path | Calibrator | None" = None,
    progress: "Progress | None" = None,
    **model_options: Any,
) -> dict[str, Any]:
    """Run methods over a labelled split, and return what `evaluate --json` prints.

    `model` is a name, with `load_model`'s options, or a loaded model. A person who fails is listed, not raised.
    `shard`, such as "2/8", scores one part of the people, and `merge` joins the parts that are in `out`.
    `calibrator` adds a run called `<name>+calibrated` beside each run that it was fitted for.
    """
    from hima_dspy.api import load_calibrator
    from hima_dspy.evaluation.preparing import prepare_study
    from hima_dspy.evaluation.publishing import open_store, publish
    from hima_dspy.evaluation.shards import merge_shards, run_shard
    from hima_dspy.models.loading import is_served
    from hima_dspy.reading import interview_reader

    progress = progress or (lambda _stage, _done, _steps, _attempt: None)
    is_name, load_lm = isinstance(model, str | Path), model_loader(model, model_options, progress)
    if save_traces and not out:
        raise UsageError("--save-traces needs --out.")
    part = None if shard is None else Shard.parse(shard)
    if merge and (part or dry_run):
        raise UsageError("--merge scores nobody, so it goes with neither --shard nor --dry-run.")
    if (part or merge) and not (out or dry_run):
        raise UsageError("--shard and --merge need --out: one folder that every task can reach.")
    loaded = load_calibrator(calibrator, embedder=embedder) if calibrator else None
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
    study = prepare_study(
        Path(dataset),
        split=split,
        methods=listed(methods),
        prompts=listed(prompts),
        interviewer=listed(interviewer),
        reference=reference,
        experiment=experiment,
        limit=limit,
        subgroups=None if subgroups is None else listed(subgroups),
        gold_rule=gold_rule,
        reader=reader,
        progress=progress,
    )
    if loaded:
        study.add_calibrator(loaded)
    study.check_people()
    if dry_run:
        own = replace(study, subjects=part.of(study.subjects)) if part else study
        return own.estimate(is_served(str(model)) if is_name else not hasattr(model, "reader"))
    if merge and out:
        return merge_shards(study, Path(out), track, progress)
    if out:
        claim_results(Path(out))
    lm, calls = load_lm(), call_cache(cache)
    study.check_model(lm)
    traces = TraceWriter(Path(out)) if save_traces and out else None
    if part and out:
        return run_shard(study, part, lm, calls, Path(out), progress, traces=traces, track=track, log_text=log_text)
    if track:
        # A wrong address should cost seconds, not the study.
        open_store()
    scorer = study.describe_scorer(lm)
    study.record_use("evaluate", scorer["model"])
    attempts = study.carry_out(lm, calls, progress, traces=traces, log_text=log_text)
    finished = study.finish(attempts, scorer)
    comparison = study.compare(finished)
    comparison.errors += sorted(traces.errors) if traces else []
    return publish(comparison, finished, Path(out) if out else None, progress, track=track, log_text=log_text)


def compare(runs: str | Path | Sequence[str | Path], *, out: str | Path | None = None) -> dict[str, Any]:
    """Measure prediction files, `--out` folders or MLflow runs, and test each against the first."""
    notes: list[str] = []
    given = [runs] if isinstance(runs, str | Path) else runs
    found = read_runs(given, notes)
    comparison = Comparison(found, found[0], train_mean_of(given[0]), notes=notes)
    if out:
        if stored_summary(Path(out)).get("dataset"):
            raise UsageError(f"{out} holds a study's results, which would be replaced. Choose another folder.")
        claim_results(Path(out))
        summary = comparison.summary()
        write_results(comparison, Path(out), {**result_files(summary), **plot_files(comparison)})
    return comparison.summary()


def model_loader(model: Any, options: Mapping[str, Any], progress: "Progress") -> Callable[[], Any]:
    """Checks the call now, and loads the model when it is needed."""
    from hima_dspy.api import load_model

    is_name = isinstance(model, str | Path)
    if options and not is_name:
        raise UsageError(f"{next(iter(options))} goes with a model's name, not with a loaded model.")

    def load() -> Any:
        progress(f"Loading {model}" if is_name else "Starting", 0, 0, None)
        return load_model(model, **options) if is_name else model

    return load


def call_cache(cache: bool | str | Path) -> CallCache:
    return CallCache(cache_folder(cache, STUDY_CACHE))


def listed(given: object) -> Sequence[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    return given if isinstance(given, Sequence) else [given]
