"""A recording's words, with a warning for whatever was not understood or was left out."""

from collections.abc import Sequence
from statistics import median

from hima_dspy.core.errors import InputError
from hima_dspy.core.speech_seam import Stretch, Word
from hima_dspy.ingest.audio.hearing import Hearing
from hima_dspy.ingest.audio.recognition import recognise
from hima_dspy.ingest.datasets.defects import INTERRUPTIONS
from hima_dspy.ingest.datasets.names import audio_id, session_id

NO_SPEECH = "No speech was found in the recording, only silence or noise. Check that it is the right file."
MIN_ENGLISH = 0.2
_MAX_TIMES_SHOWN = 8


def words_by_track(hearing: Hearing, warnings: list[str]) -> list[list[Word]]:
    tracks = hearing.layout.tracks
    if not any(map(hearing.speech_in, tracks)):
        raise InputError(NO_SPEECH)
    heard = [recognise(hearing, track) for track in tracks]
    if not any(each.words for each in heard):
        raise InputError("No words could be recognised. Check the recording, or try a larger --whisper-model.")
    if median(chance for each in heard for chance in each.english) < MIN_ENGLISH:
        warnings.append("The speech does not seem to be English, so the words may be translated or invented.")
    if lost := sorted(stretch for each in heard for stretch in each.unrecognised):
        warnings.append(f"Some speech gave no words, so listen to it: {_times(lost)}.")
    if mute := [track.speaker for track, each in zip(tracks, heard, strict=True) if not each.words]:
        if len(hearing.recording.paths) > 1:
            raise InputError(f"No speech was found in the file of '{mute[0]}'. Check that it is the right one.")
        warnings.append(f"No speech was found on {', '.join(mute)}.")
    name = hearing.recording.paths[0].name
    if not (span := INTERRUPTIONS.get(audio_id(name) or session_id(name) or "")):
        return [each.words for each in heard]
    warnings.append(f"Left out a known interruption at {span[0]:.0f}-{span[1]:.0f} s.")
    return [[word for word in each.words if not span[0] <= word.start <= span[1]] for each in heard]


def _times(stretches: Sequence[Stretch]) -> str:
    hidden = len(stretches) - _MAX_TIMES_SHOWN
    shown = ", ".join(f"{start:.0f}-{end:.0f} s" for start, end in stretches[:_MAX_TIMES_SHOWN])
    return shown + (f" and {hidden} more" if hidden > 0 else "")
