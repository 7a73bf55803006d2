"""An interview's units with what the participant's voice showed in each."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from hima_dspy.core.interview import Interview
from hima_dspy.core.sound import Acoustics, DamChunk, DamSummary, Sound
from hima_dspy.core.speech_seam import FRAME, RATE, Stretch
from hima_dspy.ingest.audio import egemaps
from hima_dspy.ingest.audio.answers import answer_stretches, participants_track
from hima_dspy.ingest.audio.channels import Track
from hima_dspy.ingest.audio.dam_chunks import CHUNK_SECONDS, chunk_answers, summarise
from hima_dspy.ingest.audio.decoding import Samples
from hima_dspy.ingest.audio.hearing import Hearing

Answers = Mapping[str, Sequence[Stretch]]
Measured = dict[str, tuple[float, egemaps.Features]]

_NO_OPENSMILE = (
    "openSMILE is not installed, so pitch, loudness and voice quality were not measured. "
    'For non-commercial use, run in a clone: pip install ".[acoustics]"'
)


def with_acoustics(interview: Interview, hearing: Hearing, sound: Sound) -> Interview:
    track = participants_track(interview, hearing.layout.tracks, sound.offset)
    answers = answer_stretches(interview, track, sound.offset, hearing.layout.seconds)
    settings = [track.channels, answers, egemaps.is_installed()]
    measured = hearing.cache.fetch("egemaps", settings, Measured, partial(_measure, hearing, track, answers))
    warnings = [] if egemaps.is_installed() else [_NO_OPENSMILE]
    seconds = {unit: own for unit, (own, _) in measured.items()}
    if not any(seconds.values()):
        warnings.append("No answer has sure times at which there is sound, so the voice was not measured.")
    dam = _run_dam(hearing, track, answers, seconds) if hearing.models.dam else None
    if hearing.models.dam and not dam:
        warnings.append(f"DAM was not run, since the participant speaks for under {CHUNK_SECONDS:.0f} s.")
    bands = {unit: chunk.depression for chunk in (dam.chunks if dam else ()) for unit in chunk.units}
    units = []
    for unit in interview.units:
        own, features = measured[unit.id]
        found = Acoustics(
            seconds=own, features=features, descriptors=egemaps.describe(features), dam_band=bands.get(unit.id)
        )
        units.append(unit.model_copy(update={"acoustics": found, "audio_cues": found.cues}))
    sound, all_warnings = sound.model_copy(update={"dam": dam}), (*interview.warnings, *warnings)
    return interview.model_copy(update={"units": tuple(units), "sound": sound, "warnings": all_warnings})


def _measure(hearing: Hearing, track: Track, answers: Answers) -> Measured:
    measured = {}
    for done, (unit, stretches) in enumerate(answers.items()):
        hearing.progress("Measuring the voice", done, len(answers))
        clip = _clip(hearing, track, stretches)
        features = egemaps.measure(clip) if egemaps.is_installed() else egemaps.NOT_MEASURED
        measured[unit] = round(len(clip) / RATE, 3), features
    return measured


def _run_dam(hearing: Hearing, track: Track, answers: Answers, seconds: Mapping[str, float]) -> DamSummary | None:
    def rate(stretches: Sequence[Stretch], done: int) -> tuple[int, int]:
        hearing.progress("Running DAM", done, len(groups))
        return hearing.models.dam_bands(_clip(hearing, track, stretches))

    groups, chunks = chunk_answers(seconds), []
    for done, units in enumerate(groups):
        stretches = [stretch for unit in units for stretch in answers[unit]]
        settings = [hearing.models.dam_build(), track.channels, stretches]
        depression, anxiety = hearing.cache.fetch("dam", settings, tuple[int, int], partial(rate, stretches, done))
        length = round(sum(seconds[unit] for unit in units), 3)
        chunks.append(
            DamChunk.model_validate({"units": units, "seconds": length, "depression": depression, "anxiety": anxiety})
        )
    return summarise(str(hearing.models.dam), chunks) if chunks else None


def _clip(hearing: Hearing, track: Track, stretches: Sequence[Stretch]) -> Samples:
    """Without scrubbed spans, which would lower the loudness and which DAM cannot scale."""
    samples = hearing.joined(track, stretches)
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return np.asarray(frames[np.ptp(frames, axis=1) > 0].ravel())
