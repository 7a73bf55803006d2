"""The public functions. DSPy and PyTorch load only when a model is needed."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, overload

from pydantic import ValidationError

from hima_dspy.core.errors import InputError, ModelError, UsageError
from hima_dspy.core.frozen import explain
from hima_dspy.core.interview import Interview
from hima_dspy.core.method import Method, method_named
from hima_dspy.core.trace import Trace
from hima_dspy.defaults import (
    CONCURRENCY,
    EMBEDDER,
    MAX_TOKENS,
    METHOD,
    MODEL,
    PROMPTS,
    RETRIES,
    TIMEOUT_SECONDS,
    WHISPER,
)
from hima_dspy.ingest.datasets import audit
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.datasets.records import GoldRule
from hima_dspy.ingest.interviews import InterviewReader, SoundUse
from hima_dspy.ingest.plain_text import read_plain_text
from hima_dspy.ingest.reader import to_interview
from hima_dspy.ingest.recovery.inventory import load_inventory
from hima_dspy.ingest.recovery.turns import TurnRecovery
from hima_dspy.ingest.sources import find_sources
from hima_dspy.models.loading import load_embedder, load_lm
from hima_dspy.models.options import Device, ModelOptions, Precision
from hima_dspy.models.speech.lazy import SpeechModels
from hima_dspy.places import cache_folder, user_cache

if TYPE_CHECKING:
    from hima_dspy.agents.program import HimaProgram
    from hima_dspy.agents.stages import Progress
    from hima_dspy.calibration.calibrator import Assessment, Calibrator, Embed

logger = logging.getLogger(__name__)

_MLFLOW_REFERENCE = re.compile(r"[0-9a-f]{32}|(?:runs|models):/.*")
Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@overload
def assess(path: Files | Interview, *, calibrator: "str | Path | Calibrator", **options: Any) -> "Assessment": ...
@overload
def assess(path: Files | Interview, *, calibrator: None = None, **options: Any) -> Trace: ...
def assess(
    path: Files | Interview,
    *,
    participant: str | None = None,
    model: Any = MODEL,
    api_base: str | Sequence[str] = (),
    method: str | Method = METHOD,
    prompts: str | Path = PROMPTS,
    cache: bool | str | Path = True,
    progress: "Progress | None" = None,
    calibrator: "str | Path | Calibrator | None" = None,
    **reading: Any,
) -> "Trace | Assessment":
    """Score one interview, or raise `HimaError`.

    `path` is a transcript or a recording, one interview's files, or an `Interview`. `model` is a name, or the result
    of `load_model`, which saves loading it for every interview. With a `calibrator`, the result is an `Assessment`:
    the same trace, and beside it the calibrated scores. Other keywords, such as `audio`, are `read_interview`'s.
    """
    program = build_program(method=method, prompts=prompts, cache=cache)
    if not isinstance(path, Interview):
        interview = read_interview(path, participant=participant, cache=cache, progress=progress, **reading)
    elif reading:
        raise UsageError(f"{next(iter(reading))} goes with files, not with an interview that is already read.")
    else:
        interview = path
    if api_base and not isinstance(model, str | Path):
        raise UsageError("api_base goes with a model's name; a loaded model already has its address.")
    loaded = calibrator_for(program, calibrator) if calibrator else None
    lm = load_model(model, api_base=api_base) if isinstance(model, str | Path) else model
    for warning in give_model(program, lm, loaded):
        logger.warning(warning)
    trace = run_program(program, interview, progress)
    return loaded.beside(trace) if loaded else trace


def load_calibrator(reference: "str | Path | Calibrator", *, embedder: str | Path = EMBEDDER) -> "Calibrator":
    """From a file, a folder, an MLflow run's id, or a runs:/ or models:/ URI. Its `apply` takes a trace.

    One that uses embeddings loads the embedder that it names, unless `embedder` is that model in another place.
    """
    from hima_dspy.calibration.calibrator import Calibrator, is_same_embedder
    from hima_dspy.calibration.stored import StoredCalibrator

    if isinstance(reference, Calibrator):
        return reference
    if _MLFLOW_REFERENCE.fullmatch(str(reference)) and not os.path.lexists(reference):
        from hima_dspy.evaluation.tracking.model_files import fetch_calibrator

        stored = fetch_calibrator(str(reference))
    else:
        stored = StoredCalibrator.load(Path(reference).expanduser(), str(reference))
    if not stored.embedding:
        return Calibrator(stored)
    if str(embedder) != EMBEDDER and is_same_embedder(stored, given := load_sentence_model(embedder)):
        return Calibrator(stored, given)
    return Calibrator(stored, load_sentence_model(stored.embedding.embedder))


def load_sentence_model(name: str | Path) -> "Embed":
    if not (find_spec("torch") and find_spec("transformers")):
        raise UsageError('Embeddings need PyTorch and transformers. Run in a clone: pip install ".[embedded]"')
    try:
        return load_embedder(str(name)).document
    except ModelError as error:
        raise UsageError(f"The embedder cannot be used; --embedder can name its folder. {error}") from None


def calibrator_for(
    program: "HimaProgram", reference: "str | Path | Calibrator", embedder: str | Path = EMBEDDER
) -> "Calibrator":
    """Refuses one that was fitted for another method or other prompts."""
    calibrator = load_calibrator(reference, embedder=embedder)
    calibrator.check_program(program.method, role_hashes(program))
    return calibrator


def give_model(program: "HimaProgram", lm: Any, calibrator: "Calibrator | None") -> list[str]:
    """Refuses a model that the prompts or the calibrator were not fitted for. Returns the prompts' warnings."""
    model, fitted = program.adapter.describe(lm), program.prompts.fitted
    warnings = fitted.check_model(model, f"The prompt variant '{program.prompts.name}'") if fitted else []
    if calibrator:
        # Its warnings come with each result.
        calibrator.check_model(model)
    program.set_lm(lm)
    return warnings


def role_hashes(program: "HimaProgram") -> dict[str, str]:
    """As its traces will record them."""
    return {each.name: each.prompt_hash() for _, each in program.named_sub_modules() if hasattr(each, "prompt_hash")}


def read_interview(
    path: Files,
    *,
    participant: str | None = None,
    inventory: str | Path | None = None,
    embedder: str | Path = EMBEDDER,
    audio: Files = (),
    audio_offset: float | None = None,
    sound: SoundUse = "auto",
    whisper_model: str | Path = WHISPER,
    rttm: str | Path | None = None,
    corrections: str | Path | None = None,
    dam: str | Path | None = None,
    device: Device = "auto",
    cache: bool | str | Path = True,
    progress: "Progress | None" = None,
) -> Interview:
    """Read one interview's turns and units from a transcript, a recording, or a transcript with its `audio`.

    `inventory` and `embedder` serve input that names no speakers. The other keywords serve sound, and are those of
    the command line.
    """
    reader = interview_reader(
        inventory,
        embedder,
        audio_offset=audio_offset,
        sound=sound,
        whisper_model=whisper_model,
        rttm=rttm,
        corrections=corrections,
        dam=dam,
        device=device,
        cache=cache,
    )
    if progress:
        reader = replace(reader, progress_of=lambda _id: nullcontext(progress))
    sources, _ = find_sources(_paths(path))
    if len(sources) != 1:
        raise InputError(f"These files hold {len(sources)} interviews. Pass the files of exactly one.")
    try:
        return replace(reader, is_only_interview=True).read(sources[0], participant, _paths(audio))
    except InputError as error:
        raise InputError(f"{sources[0]}: {error}") from None


def _paths(given: Files) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def interview_reader(
    inventory: str | Path | None = None,
    embedder: str | Path = EMBEDDER,
    *,
    audio_offset: float | None = None,
    sound: SoundUse = "auto",
    whisper_model: str | Path = WHISPER,
    rttm: str | Path | None = None,
    corrections: str | Path | None = None,
    dam: str | Path | None = None,
    device: Device = "auto",
    cache: bool | str | Path = True,
) -> InterviewReader:
    if sound not in get_args(SoundUse):
        raise UsageError(f"There is no --sound '{sound}'. Choose from: {', '.join(get_args(SoundUse))}.")
    if audio_offset is not None and not isfinite(audio_offset):
        raise UsageError("--audio-offset is a number of seconds.")
    if corrections and not Path(corrections).is_dir():
        raise UsageError(f"There is no folder {corrections}. Give --corrections the one that 'turns --export' wrote.")
    return InterviewReader(
        turn_recovery(inventory, embedder),
        SpeechModels(str(whisper_model), str(dam) if dam else None, device),
        cache_folder(cache, user_cache()),
        sound,
        Path(rttm) if rttm else None,
        Path(corrections) if corrections else None,
        audio_offset,
    )


def turn_recovery(inventory: str | Path | None = None, embedder: str | Path = EMBEDDER) -> TurnRecovery:
    questions = load_inventory(Path(inventory) if inventory else None)
    return TurnRecovery(partial(load_embedder, str(embedder)), questions, str(embedder))


def sound_clips(interview: Interview) -> Callable[[float, float], tuple[str, bytes] | None] | None:
    """A function from a start and an end, on the transcript's clock, to a MIME type and a small mono clip.

    It gives None for a span that was not recorded. There is no function if the interview has no sound, or its
    files are gone, have changed or cannot be decoded here.
    """
    if not (interview.sound and find_spec("av")):
        return None
    from hima_dspy.ingest.audio.clips import clip_cutter

    return clip_cutter(interview.sound)


def audit_dataset(path: str | Path, *, gold_rule: GoldRule = "total") -> dict[str, Any]:
    """What `hima-dspy data --json` prints."""
    return audit.audit_dataset(load_dataset(Path(path), gold_rule=gold_rule)).summary()


def demo_interview() -> Interview:
    """An invented interview that ships with the package."""
    text = files("hima_dspy").joinpath("demo.txt").read_text(encoding="utf-8")
    return to_interview("demo", read_plain_text(text)).model_copy(update={"warnings": ("This interview is invented.",)})


def load_model(
    name: str | Path = MODEL,
    *,
    api_base: str | Sequence[str] = (),
    api_key: str | None = None,
    allow_remote: bool = False,
    concurrency: int = CONCURRENCY,
    retries: int = RETRIES,
    timeout: float = TIMEOUT_SECONDS,
    max_tokens: int = MAX_TOKENS,
    device: Device = "auto",
    precision: Precision = "auto",
) -> Any:
    """A DSPy language model. A Hugging Face name or a folder runs embedded; a litellm name is served."""
    try:
        options = ModelOptions(
            api_base=(api_base,) if isinstance(api_base, str) else tuple(api_base),
            api_key=api_key or os.environ.get("HIMA_API_KEY"),
            allow_remote=allow_remote,
            concurrency=concurrency,
            retries=retries,
            timeout=timeout,
            max_tokens=max_tokens,
            device=device,
            precision=precision,
        )
    except ValidationError as error:
        raise UsageError(f"{explain(error)}.") from None
    return load_lm(str(name), options)


def build_program(
    *, method: str | Method = METHOD, prompts: str | Path = PROMPTS, cache: bool | str | Path = False
) -> "HimaProgram":
    """The harness as a `dspy.Module`. The cache is off here, since a cached call is invisible to an optimizer."""
    from hima_dspy.agents.grounding_cache import GroundingCache
    from hima_dspy.agents.program import HimaProgram
    from hima_dspy.agents.prompts import load_prompts
    from hima_dspy.models.adapter import HimaAdapter

    folder = cache_folder(cache, user_cache())
    return HimaProgram(
        method_named(method) if isinstance(method, str) else method,
        load_prompts(prompts),
        HimaAdapter(),
        GroundingCache(folder) if folder else None,
    )


def run_program(program: "HimaProgram", interview: Interview, progress: "Progress | None" = None) -> Trace:
    import dspy

    # Outside an optimizer, DSPy's call trace would only pile up transcripts in memory.
    with dspy.context(trace=None):
        trace: Trace = program(interview=interview, progress=progress).trace
    return trace
