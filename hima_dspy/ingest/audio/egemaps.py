"""openSMILE's eGeMAPSv02 for one clip: the paper's compact subset, and its five descriptors.

The subset is the mean and variability of pitch and loudness, jitter, shimmer, harmonic-to-noise ratio, and MFCC 1 to 4.
Moderate and high begin at the paper's boundaries: pitch variability 0.15 and 0.45, loudness 0.2 and 0.8, jitter 0.015
and 0.05, shimmer 0.4 and 1.2 dB, harmonic-to-noise ratio 5 and 20 dB. Loudness follows the recording's gain. A clip
under 0.5 s, or unvoiced, is not measured.
"""

import warnings
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from math import isfinite
from typing import Any

from hima_dspy.core.sound import RATE, Level
from hima_dspy.ingest.audio.decoding import Samples

Features = dict[str, float | None]

_PITCH = "F0semitoneFrom27.5Hz_sma3nz"
# Each descriptor's feature, and where moderate and high begin.
DESCRIPTORS = {
    "pitch variability": (f"{_PITCH}_stddevNorm", 0.15, 0.45),
    "loudness": ("loudness_sma3_amean", 0.20, 0.80),
    "jitter": ("jitterLocal_sma3nz_amean", 0.015, 0.050),
    "shimmer": ("shimmerLocaldB_sma3nz_amean", 0.40, 1.20),
    "harmonic-to-noise ratio": ("HNRdBACF_sma3nz_amean", 5, 20),
}
COMPACT_SET = (
    f"{_PITCH}_amean",
    *(feature for feature, _, _ in DESCRIPTORS.values()),
    "loudness_sma3_stddevNorm",
    *(f"mfcc{number}_sma3_amean" for number in range(1, 5)),
)
NOT_MEASURED: Features = dict.fromkeys(COMPACT_SET)
MIN_SECONDS = 0.5
# openSMILE gives zeros for what has no pitch, and finds a frame or two of pitch in noise.
MIN_VOICED_SECONDS = 0.1


def is_installed() -> bool:
    return find_spec("opensmile") is not None


def measure(samples: Samples) -> Features:
    if len(samples) < MIN_SECONDS * RATE:
        return NOT_MEASURED
    with warnings.catch_warnings(action="ignore"):
        found = _extractor().process_signal(samples, RATE).iloc[0]
    voiced = found["VoicedSegmentsPerSec"] * found["MeanVoicedSegmentLengthSec"] * len(samples) / RATE
    if not (found[f"{_PITCH}_amean"] > 0 and voiced >= MIN_VOICED_SECONDS):
        return NOT_MEASURED
    return {name: round(float(found[name]), 4) if isfinite(found[name]) else None for name in COMPACT_SET}


def describe(features: Mapping[str, float | None]) -> dict[str, Level]:
    return {name: _level(features[feature], *bounds) for name, (feature, *bounds) in DESCRIPTORS.items()}


def _level(value: float | None, moderate: float, high: float) -> Level:
    if value is None:
        return "not measured"
    return "high" if value >= high else "moderate" if value >= moderate else "low"


@cache
def _extractor() -> Any:
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
