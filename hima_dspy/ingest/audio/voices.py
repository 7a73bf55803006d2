"""Two voices learnt from the recording itself, each a Gaussian over voiced frames."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from hima_dspy.ingest.audio.timbre import DIMENSIONS, Array

Sides = NDArray[np.bool_]

# A voice starts as the whole recording's average, with the weight of this many frames.
PRIOR_MEAN_FRAMES = 20
PRIOR_SPREAD_FRAMES = 300
# Phrases are scored in this many groups, each by voices learnt from the others.
FOLDS = 24
_RIDGE = 1e-4


class Voices:
    def __init__(self, phrases: Iterable[Array]) -> None:
        """Only each phrase's sums are kept."""
        sums = [(len(frames), frames.sum(axis=0), frames.T @ frames) for frames in phrases]
        self.frames, self._sums, self._squares = (np.array(each, float) for each in zip(*sums, strict=True))
        total = max(self.frames.sum(), 1)
        self._mean = self._sums.sum(axis=0) / total
        self._spread = self._squares.sum(axis=0) / total - np.outer(self._mean, self._mean)
        self._spread += _RIDGE * np.eye(DIMENSIONS)
        self._as_one = self._fit(np.ones(len(self.frames), bool))

    def splits(self, count: int) -> list[Sides]:
        """First guesses: along the directions in which phrases differ most, for how much each varies within."""
        offsets = (self._sums - np.outer(self.frames, self._mean)) / np.maximum(self.frames, 1)[:, None]
        between = (offsets.T * self.frames) @ offsets / max(self.frames.sum(), 1)
        return [offsets @ direction > 0 for direction in eigh(between, self._spread)[1].T[::-1][:count]]

    def compare(self, sides: Sides) -> tuple[Array, float]:
        """Each phrase's log likelihood ratio for the true side, and what two voices gain over one, per frame."""
        true, false = self._fit(sides), self._fit(~sides)
        gain = (np.where(sides, true, false) - self._as_one).sum() / max(self.frames.sum(), 1)
        return true - false, float(gain)

    def _fit(self, members: Sides) -> Array:
        """No phrase helps to learn the voice that it is scored by, or any split would confirm itself."""
        fits, folds = np.zeros(len(members)), np.arange(len(members)) % FOLDS
        for fold in np.unique(folds):
            scored, known = folds == fold, members & (folds != fold)
            count, total = self.frames[known].sum(), self._sums[known].sum(axis=0)
            mean = (total + PRIOR_MEAN_FRAMES * self._mean) / (count + PRIOR_MEAN_FRAMES)
            scatter = self._squares[known].sum(axis=0) - np.outer(total, total) / max(count, 1)
            spread = (scatter + PRIOR_SPREAD_FRAMES * self._spread) / (count + PRIOR_SPREAD_FRAMES)
            inverse = np.linalg.inv(spread)
            fits[scored] = -0.5 * (
                np.einsum("pij,ij->p", self._squares[scored], inverse)
                - 2 * self._sums[scored] @ inverse @ mean
                + self.frames[scored] * (mean @ inverse @ mean + np.linalg.slogdet(spread)[1])
            )
        return fits
