"""From an exchange's hidden states to what each head reads."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from hima_dspy.core.text import sentence_spans
from hima_dspy.models.readouts.linear import Array, softmax

# One sentence often tells of two symptoms, and a mean over many words drowns the few that matter.
CLAUSE_WORDS = 12
LEAST_CLAUSE_WORDS = 5


@dataclass(frozen=True)
class Clause:
    sentence: int
    """Counted from 0."""
    words: slice
    span: tuple[int, int]


@dataclass(frozen=True)
class Answer:
    clauses: list[Clause]
    by_clause: Array
    """Clauses by features."""
    whole: Array

    @classmethod
    def of(cls, text: str, word_states: Array) -> Self:
        clauses, states = clauses_of(text), word_states.astype(np.float32)
        by_clause = np.stack([states[clause.words].mean(axis=0).ravel() for clause in clauses])
        return cls(clauses, by_clause, states.mean(axis=0).ravel())

    def tone(self, cue_state: Array) -> Array:
        """For severity: the state after its cue, and the whole answer."""
        return np.concatenate([cue_state.ravel(), self.whole], dtype=np.float32)

    def about(self, cue_state: Array, logits: Array) -> Array:
        """For one item, or risk: the state after its cue, the clauses that `logits` point to, and the best of those."""
        telling = softmax(logits / 2) @ self.by_clause
        return np.concatenate([cue_state[1:].ravel(), telling, [logits.max()]], dtype=np.float32)


def clauses_of(text: str) -> list[Clause]:
    """Sentences, cut at commas where both parts are long enough, and evenly where there are none."""
    clauses: list[Clause] = []
    for number, (start, end) in enumerate(sentence_spans(text)):
        words = list(re.compile(r"\S+").finditer(text, start, end))
        first, stops = clauses[-1].words.stop if clauses else 0, [0]
        for count, word in enumerate(words, 1):
            if word[0][-1] in ",;:" and min(count - stops[-1], len(words) - count) >= LEAST_CLAUSE_WORDS:
                stops.append(count)
        for low, high in pairwise([*stops, len(words)]):
            pieces = -(-(high - low) // CLAUSE_WORDS)
            for begin, stop in pairwise(low + piece * (high - low) // pieces for piece in range(pieces + 1)):
                span = (words[begin].start(), words[stop - 1].end())
                clauses.append(Clause(number, slice(first + begin, first + stop), span))
    return clauses
