"""From a regressor's outputs to the questionnaire's scale."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hima_dspy.core.phq8 import MAX_SCORE, MAX_TOTAL, Item

Array = NDArray[Any]
Target = Literal["items", "total"]
Label = Literal["PHQ-8", "PHQ-9"]


@dataclass(frozen=True)
class Scale:
    target: Target
    label: Label

    @property
    def outputs(self) -> tuple[str, ...]:
        """One regressor is fitted for each."""
        return tuple(item.value for item in Item) if self.target == "items" else ("total",)

    @property
    def max_total(self) -> int:
        return MAX_TOTAL + MAX_SCORE * (self.label == "PHQ-9")

    def clipped(self, values: Array) -> Array:
        return np.clip(values, 0, MAX_SCORE if self.target == "items" else self.max_total)

    def rounded(self, values: Array) -> Array:
        """Halves go up, where NumPy would round them to even."""
        return np.asarray(np.floor(self.clipped(values) + 0.5), int)
