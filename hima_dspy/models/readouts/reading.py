"""One exchange, read once: what the heads make of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hima_dspy.core.interview import Exchange
from hima_dspy.core.phq8 import Item
from hima_dspy.models.readouts.cues import CUES, DEPTHS, OPENING, RISK, SEVERITY, passage_of
from hima_dspy.models.readouts.features import Answer
from hima_dspy.models.readouts.heads import MARKS, TOPICS, Heads
from hima_dspy.models.readouts.linear import Array, sigmoid, softmax

# A topic is cued from this probability in any clause. A cue costs a dozen tokens, and a miss cannot be mended.
CUED_FROM = 0.02
# Clauses this close to the best one, in log-odds, are quoted with it.
QUOTED_WITHIN = 2.0


@dataclass(frozen=True)
class Statement:
    """What one answer says about one item. All but `sentences` and `features` are probabilities."""

    relevance: float
    shares: Array
    """Of scores 0 to 3, given that it is relevant."""
    stated: float
    since: float
    physical: float
    corrects: float
    sentences: tuple[int, ...]
    features: Array

    @property
    def is_denial(self) -> bool:
        return bool(self.shares[0] >= 0.5)


@dataclass(frozen=True)
class Readout:
    statements: dict[Item, Statement]
    """Only of the items that were cued."""
    risk: float
    risk_sentences: tuple[int, ...]
    severity: float | None
    """The PHQ-8 total that someone who gives this answer would be expected to report. None if no item was cued."""
    severity_features: Array | None


def read_exchange(lm: Any, heads: Heads, exchange: Exchange) -> tuple[Readout, int]:
    """And the number of tokens read. No two exchanges share a pass, so none can change another's rounding."""
    with lm.reader.skimming(OPENING, DEPTHS) as skim:
        (words,) = skim.read([passage_of(exchange)])
        readout = interpret(heads, exchange, words, lambda topics: skim.after([(0, CUES[each]) for each in topics]))
        return readout, skim.tokens_read


def interpret(heads: Heads, exchange: Exchange, words: Array, cue: Callable[[Sequence[str]], Array]) -> Readout:
    """`cue` gives the states after those topics' cues."""
    answer = Answer.of(exchange.answer, words)
    by_clause = heads.topics(answer.by_clause)
    logits, cued = dict(zip(TOPICS, by_clause.T, strict=True)), cued_topics(by_clause)
    asked = [*cued, SEVERITY] if set(cued) - {RISK} else cued
    states = dict(zip(asked, cue(asked), strict=True)) if asked else {}
    features = {topic: answer.about(states[topic], logits[topic]) for topic in cued}
    tone = answer.tone(states[SEVERITY]) if SEVERITY in states else None

    def sentences(topic: str) -> tuple[int, ...]:
        least = min(logits[topic].max(), max(logits[topic].max() - QUOTED_WITHIN, 0))
        return tuple(sorted({answer.clauses[each].sentence for each in np.flatnonzero(logits[topic] >= least)}))

    return Readout(
        statements={item: _statement(heads, features[item], sentences(item)) for item in Item if item in features},
        risk=float(sigmoid(heads.risk(features[RISK]))[0]) if RISK in features else 0,
        risk_sentences=sentences(RISK),
        severity=None if tone is None else float(heads.severity(tone)[0]),
        severity_features=tone,
    )


def cued_topics(logits: Array) -> list[str]:
    """`logits` are clauses by topics."""
    return [topic for topic, best in zip(TOPICS, sigmoid(logits.max(axis=0)), strict=True) if best >= CUED_FROM]


def _statement(heads: Heads, features: Array, sentences: tuple[int, ...]) -> Statement:
    silent, *said = heads.stance(features).astype(float)
    denied, present = softmax(np.array(said))
    return Statement(
        relevance=float(1 - softmax(np.array([silent, *said]))[0]),
        shares=np.array([denied, *(present * softmax(heads.frequency(features).astype(float)))]),
        **dict(zip(MARKS, sigmoid(heads.marks(features)).tolist(), strict=True)),
        sentences=sentences,
        features=features,
    )
