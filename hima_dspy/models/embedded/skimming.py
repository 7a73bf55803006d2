"""Plain text through a model's first layers, for its hidden states alone."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from hima_dspy.core.errors import ModelError
from hima_dspy.models.embedded.tree import TokenTree

if TYPE_CHECKING:
    from hima_dspy.models.embedded.engine import Engine

States = NDArray[np.float32]


class Skim:
    """Passages that share an opening and do not see each other. States have unit length, and depths come second."""

    def __init__(self, engine: "Engine", opening: TokenTree, depths: Sequence[int]) -> None:
        self._engine, self._depths = engine, depths
        self._tree, self._start = opening.fork(len(opening)), len(opening)
        self._states: list[States] = []
        self._ends: list[int] = []

    @property
    def tokens_read(self) -> int:
        return len(self._tree) - self._start

    def read(self, passages: Sequence[tuple[str, Sequence[str]]]) -> list[States]:
        """Each passage is a lead-in and some words. Returns one state for each word: the mean over its tokens."""
        nodes: list[list[list[int]]] = []
        for lead_in, words in passages:
            lead_tokens, *word_tokens = self._engine.chat.plain([lead_in, *(f" {word}" for word in words)])
            self._engine.check_fits(self._start + len(lead_tokens) + sum(map(len, word_tokens)))
            node = self._tree.add(lead_tokens, self._start - 1)
            nodes.append([[node := self._tree.add([token], node) for token in word] for word in word_tokens])
            self._ends.append(node)
        self._read_on()
        return [np.stack([self._of(word).mean(axis=0) for word in passage]) for passage in nodes]

    def after(self, cues: Sequence[tuple[int, str]]) -> States:
        """The state at the end of each cue, which continues the passage of that number."""
        tokens = self._engine.chat.plain([cue for _, cue in cues])
        nodes = [self._tree.add(own, self._ends[passage]) for (passage, _), own in zip(cues, tokens, strict=True)]
        self._read_on()
        return self._of(nodes)

    def _of(self, nodes: Sequence[int]) -> States:
        return np.stack([self._states[node - self._start] for node in nodes])

    def _read_on(self) -> None:
        if not (unread := self._tree.unread):
            return
        started, work = time.perf_counter(), self._engine.work
        states = self._tree.states_after(self._depths).cpu()
        if not states.isfinite().all():
            raise ModelError("The model computed values that are not numbers. Try --device cpu, or download it again.")
        self._states += list(torch.nn.functional.normalize(states, dim=-1).transpose(0, 1).numpy())
        work.tokens_read += unread
        work.reading_seconds += time.perf_counter() - started
