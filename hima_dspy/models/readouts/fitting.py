"""Heads from labelled exchanges and their hidden states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hima_dspy.core.interview import Exchange
from hima_dspy.models.readouts.corpus import Example, Label, States, read_states
from hima_dspy.models.readouts.cues import DEPTHS, RISK, SEVERITY
from hima_dspy.models.readouts.features import Answer, Clause
from hima_dspy.models.readouts.heads import MARKS, STANCES, TOPICS, About, Heads
from hima_dspy.models.readouts.linear import Array, Linear, Loss, fit_linear
from hima_dspy.models.readouts.reading import cued_topics

FOLDS = 4
FIRST_READ_ONE_IN = 5
PENALTIES = {"topics": 100, "stance": 300, "frequency": 300, "marks": 300, "risk": 300, "severity": 5000}
# The one feature that sums up the topic head would otherwise be penalised as hard as each of thousands.
TOPIC_LOGIT_SCALE = 20
# The state after a cue carries over to new wording better than the clauses' own do.
CLAUSES_SCALE = 0.6


def fit_heads(
    lm: Any, examples: Sequence[Example], name: str, cache: Path | None, progress: Callable[[str, int, int], None]
) -> Heads:
    states = read_examples_once(lm, examples, cache, progress)
    answers = [Answer.of(each.exchange.answer, states[each.exchange].words) for each in examples]
    progress("Fitting", 0, 0)
    topics, logits = fit_topics(examples, answers)
    rows = [
        (topic, example.labels.get(topic), answer.about(state, own[:, TOPICS.index(topic)]))
        for example, answer, own in zip(examples, answers, logits, strict=True)
        for topic, state in states[example.exchange].cues.items()
        if topic in TOPICS
    ]
    about = About(name=name, base_model=lm.model, weights=lm.signature)
    return Heads(about, topics, **fit_cued(rows), severity=fit_severity(examples, answers, states))


def mend_risk(
    lm: Any, heads: Heads, hard: Sequence[Example], cache: Path | None, progress: Callable[[str, int, int], None]
) -> Heads:
    """Corrects the risk head on look-alikes and hints that no head has seen, so they reach it as new text does."""
    wanted = {each.exchange: {RISK} for each in hard}
    states = read_states(lm, wanted, lambda *_: (), cache, partial(progress, "Reading the hard cases"))
    rows = []
    for example in hard:
        own = states[example.exchange]
        answer = Answer.of(example.exchange.answer, own.words)
        if RISK in cued_topics(logits := heads.topics(answer.by_clause)):
            rows.append((answer.about(own.cues[RISK], logits[:, TOPICS.index(RISK)]), [RISK in example.labels]))
    return replace(heads, risk=heads.risk + _fit_part("risk", "each", rows, heads.risk))


def read_examples_once(
    lm: Any, examples: Sequence[Example], cache: Path | None, progress: Callable[[str, int, int], None]
) -> dict[Exchange, States]:
    """Later heads must turn down what the topic head lets through, so a rough one picks such look-alikes to cue."""
    first = [each for each in examples if each.scene % FIRST_READ_ONE_IN == 0]
    states = read_states(lm, _labelled(first), lambda *_: (), cache, partial(progress, "Reading the first exchanges"))
    answers = [Answer.of(each.exchange.answer, states[each.exchange].words) for each in first]
    rough = fit_linear(*_clause_rows(first, answers), "each", PENALTIES["topics"])

    def look_alikes(exchange: Exchange, words: Array) -> list[str]:
        return cued_topics(rough(Answer.of(exchange.answer, words).by_clause))

    return read_states(lm, _labelled(examples), look_alikes, cache, partial(progress, "Reading the rest"))


def _labelled(examples: Sequence[Example]) -> dict[Exchange, set[str]]:
    wanted: dict[Exchange, set[str]] = {}
    for example in examples:
        wanted.setdefault(example.exchange, set()).update(example.labels, [SEVERITY] * (example.total is not None))
    return wanted


def fit_topics(examples: Sequence[Example], answers: Sequence[Answer]) -> tuple[Linear, list[Array]]:
    """With each example's logits from a fit that left its scene out, which are as unsure as those of new text."""
    features, targets = _clause_rows(examples, answers)
    sizes = [len(answer.clauses) for answer in answers]
    folds, unseen = np.repeat([example.scene % FOLDS for example in examples], sizes), np.zeros_like(targets)
    for fold in range(FOLDS):
        head = fit_linear(features[folds != fold], targets[folds != fold], "each", PENALTIES["topics"])
        unseen[folds == fold] = head(features[folds == fold])
    return fit_linear(features, targets, "each", PENALTIES["topics"]), np.split(unseen, np.cumsum(sizes)[:-1])


def _clause_rows(examples: Sequence[Example], answers: Sequence[Answer]) -> tuple[Array, Array]:
    targets = [
        [_clause_target(example.labels.get(topic), clause, len(answer.clauses)) for topic in TOPICS]
        for example, answer in zip(examples, answers, strict=True)
        for clause in answer.clauses
    ]
    return np.concatenate([answer.by_clause for answer in answers]), np.array(targets, dtype=np.float32)


def fit_cued(rows: Sequence[tuple[str, Label | None, Array]]) -> dict[str, Linear]:
    items = [(label, row) for topic, label, row in rows if topic != RISK and not (label and label.value == "unclear")]
    scored = [(label, label.score, row) for label, row in items if label and label.score is not None]
    return {
        "stance": _fit_part("stance", "one", [(row, np.eye(len(STANCES))[_stance(label)]) for label, row in items]),
        "frequency": _fit_part("frequency", "one", [(row, np.eye(3)[score - 1]) for _, score, row in scored if score]),
        "marks": _fit_part("marks", "each", [(row, _marks(label)) for label, _, row in scored if label.spans]),
        "risk": _fit_part("risk", "each", [(row, [bool(label)]) for topic, label, row in rows if topic == RISK]),
    }


def _fit_part(part: str, loss: Loss, pairs: Sequence[tuple[Array, Any]], start: Linear | None = None) -> Linear:
    """With a head to `start` from, the result is the correction to add to it."""
    features, targets = (np.array(each, dtype=np.float32) for each in zip(*pairs, strict=True))
    by_depth = [1] * (len(DEPTHS) - 1) + [CLAUSES_SCALE] * len(DEPTHS)
    scale = np.array([*np.repeat(by_depth, (features.shape[1] - 1) // len(by_depth)), TOPIC_LOGIT_SCALE], np.float32)
    return fit_linear(features, targets, loss, PENALTIES[part], start(features) if start else 0, scale)


def fit_severity(examples: Sequence[Example], answers: Sequence[Answer], states: Mapping[Exchange, States]) -> Linear:
    known = [
        (answer.tone(states[each.exchange].cues[SEVERITY]), [each.total])
        for each, answer in zip(examples, answers, strict=True)
        if each.total is not None
    ]
    features, totals = (np.array(each, dtype=np.float32) for each in zip(*known, strict=True))
    return fit_linear(features, totals, "squared", PENALTIES["severity"])


def _clause_target(label: Label | None, clause: Clause, clauses: int) -> float:
    """NaN where the label cannot say whether this clause tells of the topic."""
    if label is None:
        return 0
    if label.value == "unclear" or (not label.spans and clauses > 1):
        return np.nan
    if label.score is None and label.value != RISK:
        return 0
    start, end = clause.span
    overlaps = [(min(end, high) - max(start, low)) / min(end - start, high - low) for low, high in label.spans]
    if max(overlaps, default=1) >= 0.6:
        return 1
    return np.nan if max(overlaps) > 0 else 0


def _stance(label: Label | None) -> int:
    return STANCES.index("silent" if not label or label.score is None else "present" if label.score else "denied")


def _marks(label: Label) -> list[bool]:
    marks = label.marks if label.value.endswith("?") else {*label.marks, "stated"}
    return [mark in marks for mark in MARKS]
