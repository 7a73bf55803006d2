"""What passes between the readers of sound and the models that hear it."""

from dataclasses import dataclass

RATE = 16_000
# Samples in a frame of voice activity: 32 ms.
FRAME = 512
FRAME_SECONDS = FRAME / RATE

Stretch = tuple[float, float]


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    probability: float = 1.0


@dataclass(frozen=True)
class Heard:
    """What a recogniser made of at most 30 seconds."""

    words: list[Word]
    english: float
    """The probability that the speech is English."""
    has_failed: bool = False
    """It repeated itself or ran on, so there are no words."""
