"""Sound for tests. The dialogue is invented."""

from functools import cache
from pathlib import Path

import av
import numpy as np
from scipy.signal import resample_poly

from hima_dspy.core.interview import Turn
from tests.support.speaking import RATE, speak

DIALOGUE = [
    ("interviewer", "How have you been sleeping lately?"),
    ("participant", "Very badly. I wake at four every night, and I cannot get back to sleep."),
    ("interviewer", "Has your appetite changed at all?"),
    ("participant", "No, I eat well. I had a big breakfast this morning."),
    ("interviewer", "And how would you describe your mood?"),
    ("participant", "I feel low on most days, and my sister is worried about me."),
]


@cache
def dialogue(**voices):
    return speak([Turn(role=role, speaker=role, text=text) for role, text in DIALOGUE], **voices)


def timed_table(spoken, shift=0.0, *, named=True):
    rows = [
        f'{f"{each.role}," * named}{each.start + shift:.2f},{each.end + shift:.2f},"{each.text}"' for each in spoken
    ]
    return "\n".join(["speaker," * named + "start,end,text", *rows])


def tone(seconds, hertz=440.0, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def hiss(seconds, level=0.05):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype(np.float32)


def encode(path, samples, codec, rate=RATE, *, layout="mono", video=False, **options):
    """`samples` are at 16 kHz, and go to every channel. None gives a file with no sound track."""
    with av.open(str(path), "w", options=options) as container:
        picture = container.add_stream("mpeg4", rate=1, width=32, height=32) if video else None
        if samples is not None:
            stream = container.add_stream(codec, rate=rate, layout=layout)
            rows = np.tile(resample_poly(samples, rate, RATE).astype(np.float32), (stream.layout.nb_channels, 1))
            frame = av.AudioFrame.from_ndarray(rows, format="fltp", layout=layout)
            frame.rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        if picture:
            container.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
    return Path(path)
