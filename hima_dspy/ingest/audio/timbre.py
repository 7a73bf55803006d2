"""What tells one voice from another: the shape of the spectrum and the pitch, in each voiced frame."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.fft import dct, irfft, rfft

from hima_dspy.core.speech_seam import RATE
from hima_dspy.ingest.audio.decoding import Samples

Array = NDArray[np.float64]

CEPSTRA = 24
DIMENSIONS = CEPSTRA + 1
_WINDOW, _HOP, _FFT, _BANDS = 640, 160, 1024, 48
_LOWEST_PITCH, _HIGHEST_PITCH = 60, 380
# A frame is voiced if it repeats itself this well, and is within 25 dB of the loudest near it.
_MIN_PERIODICITY, _MIN_POWER_SHARE = 0.5, 0.003
# Twice the period repeats as well as the period, so the shorter gets this head start per octave.
_OCTAVE_COST = 0.06


def voiced_frames(samples: Samples) -> Array:
    """A row per frame: mel cepstra, then the logarithm of the pitch."""
    if len(samples) < _WINDOW or not samples.any():
        return np.zeros((0, DIMENSIONS))
    frames = sliding_window_view(samples.astype(np.float64), _WINDOW)[::_HOP]
    window = np.hanning(_WINDOW)
    power = np.abs(rfft((frames - frames.mean(axis=1, keepdims=True)) * window, _FFT)) ** 2
    # Boersma's method: the frame's autocorrelation over the window's own.
    lags = np.arange(RATE // _HIGHEST_PITCH, RATE // _LOWEST_PITCH)
    own, of_window = irfft(power), irfft(np.abs(rfft(window, _FFT)) ** 2)
    periodicity = own[:, lags] / (own[:, :1] + 1e-12) / (of_window[lags] / of_window[0])
    best = (periodicity - _OCTAVE_COST * np.log2(lags)).argmax(axis=1)
    is_voiced = periodicity[np.arange(len(best)), best] > _MIN_PERIODICITY
    is_voiced &= own[:, 0] > _MIN_POWER_SHARE * own[:, 0].max()
    cepstra = dct(np.log(power[is_voiced] @ _mel_bands().T + 1e-7), norm="ortho")[:, :CEPSTRA]
    return np.column_stack([cepstra, np.log(RATE / lags[best[is_voiced]])])


@cache
def _mel_bands() -> Array:
    def mel(hertz: ArrayLike) -> Array:
        return np.log1p(np.asarray(hertz, np.float64) / 700)

    edges = np.linspace(float(mel(_LOWEST_PITCH)), float(mel(0.475 * RATE)), _BANDS + 2)
    distance = np.abs(mel(np.fft.rfftfreq(_FFT, 1 / RATE))[None] - edges[1:-1, None]) / (edges[1] - edges[0])
    return np.asarray(np.maximum(1 - distance, 0))
