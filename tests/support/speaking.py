"""Dialogues spoken by synthetic voices (piper), with a record of who spoke when."""

import wave
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

RATE = 16_000
MAN, WOMAN, OTHER_WOMAN = "en_US-john-medium", "en_US-ljspeech-medium", "en_GB-cori-high"
SHORTEST_PAUSE, USUAL_PAUSE, LONGEST_PAUSE = 0.1, 0.6, 2.0


@dataclass(frozen=True)
class Spoken:
    role: str
    text: str
    start: float
    samples: np.ndarray

    @property
    def end(self):
        return self.start + len(self.samples) / RATE


@cache
def _voice(name):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    language, person, quality = name.split("-")
    model, config = (
        hf_hub_download("rhasspy/piper-voices", f"en/{language}/{person}/{quality}/{name}{suffix}")
        for suffix in (".onnx", ".onnx.json")
    )
    voice, options = PiperVoice.load(model, config), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    voice.session = onnxruntime.InferenceSession(model, options)
    return voice


@cache
def say(text, voice):
    from piper import SynthesisConfig

    # Without noise, a sentence sounds the same in every run.
    parts = list(_voice(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.5)))
    samples = np.concatenate([part.audio_float_array for part in parts])
    return resample_poly(samples, RATE, parts[0].sample_rate).astype(np.float32)


def speak(turns, interviewer=MAN, participant=WOMAN, *, overlapping=False):
    """One after another, with the transcript's own pauses; or `overlapping`, each at its own start time."""
    spoken, free = [], {}
    for before, turn in zip([None, *turns], turns, strict=False):
        pause = turn.start - before.end if before and turn.start is not None else USUAL_PAUSE
        start = max(free.values(), default=0) + min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
        if overlapping:
            start = max(turn.start, free.get(turn.role, 0))
        voice = participant if turn.role == "participant" else interviewer
        spoken.append(Spoken(turn.role, turn.text, start, say(turn.text, voice)))
        free[turn.role] = spoken[-1].end
    return spoken


def track(spoken, role=None):
    samples = np.zeros(int((max(each.end for each in spoken) + 0.5) * RATE), np.float32)
    for each in spoken:
        if role in (None, each.role):
            first = int(each.start * RATE)
            samples[first : first + len(each.samples)] += each.samples
    return samples


def write_wav(path, *channels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, RATE, 0, "NONE", ""))
        file.writeframes((np.clip(np.stack(channels, axis=1), -1, 1) * 32767).astype("<i2").tobytes())
    return Path(path)
