"""What every stage of listening to one interview works with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from hima_dspy.core.speech_seam import RATE, Heard, Stretch
from hima_dspy.ingest.audio.cache import StageCache
from hima_dspy.ingest.audio.channels import Track, find_tracks
from hima_dspy.ingest.audio.decoding import Samples
from hima_dspy.ingest.audio.recording import BLOCK, Recording

# Called with a stage's name, its steps done and its steps in all.
Progress = Callable[[str, int, int], None]


class Models(Protocol):
    whisper: str
    dam: str | None

    def detect_speech(self, blocks: Iterable[Samples], muted: Sequence[Stretch]) -> list[Stretch]: ...

    def whisper_build(self) -> str: ...

    def recognise(self, samples: Samples) -> Heard: ...

    def dam_build(self) -> str: ...

    def dam_bands(self, samples: Samples) -> tuple[int, int]: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class Layout:
    seconds: float
    tracks: list[Track]
    warnings: list[str]


@dataclass(frozen=True)
class Hearing:
    recording: Recording
    models: Models
    cache: StageCache
    progress: Progress

    @cached_property
    def layout(self) -> Layout:
        def scan() -> Layout:
            self.progress("Decoding", 0, 1)
            return Layout(self.recording.length / RATE, find_tracks(self.recording), self.recording.warnings)

        return self.cache.fetch("layout", [], Layout, scan)

    def speech_in(self, track: Track) -> list[Stretch]:
        def blocks() -> Iterable[Samples]:
            for done, block in enumerate(self.recording.blocks(track.channels)):
                self.progress("Finding speech", done, -(-self.recording.length // BLOCK))
                yield np.clip(block * track.gain, -1, 1)

        return self.cache.fetch(
            "activity", [track], list[Stretch], lambda: self.models.detect_speech(blocks(), track.overheard)
        )

    def joined(self, track: Track, stretches: Iterable[Stretch]) -> Samples:
        """At the recording's own level."""
        parts = [self.recording.read(track.channels, *stretch) for stretch in stretches]
        return np.concatenate([np.zeros(0, np.float32), *parts])
