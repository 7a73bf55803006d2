"""The four roles' drafts, from what the heads read. Every remark is written here, and none by the model.

- Grounding: a head rates each clause for the items and risk. For each that might be there, the model reads a short cue,
  and other heads give silent, denied or present, and how often. Another person's symptom, or one long past, is silent.
- Specialists: a correction replaces all before it. A report outweighs a denial, unless only the denial is firm. Stated
  frequencies outweigh guessed ones, and later ones earlier. The score is the median.
- Audit: it finds a score under 70% likely or answers that disagree, which ask for revision; no frequency; and a
  physical cause. The whole model is asked the check of text against audio.
- Revision: the telling sentences are read again alone, and both readings are averaged.
- Reconstruction: a head estimates the total. If low mood, lost interest or low self-worth was reported, undiscussed
  items share the rest, commonest first. If those were only denied, an estimate of 5 or more adds a point an item, up to
  a total of 9. If none came up, nothing is inferred, since any illness can cause the other symptoms.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from hima_dspy.core.interview import Exchange
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import FROM_READOUTS, PROBABILITIES, REFUSED, TOKENS, Facts, Passage
from hima_dspy.core.text import sentence_spans
from hima_dspy.models.readouts.heads import Heads
from hima_dspy.models.readouts.linear import sigmoid
from hima_dspy.models.readouts.reading import Readout, Statement, read_exchange
from hima_dspy.models.readouts.weighing import (
    MILD_FROM,
    RELEVANT_FROM,
    Weighed,
    expected_total,
    inferred_scores,
    weigh,
    weight,
)
from hima_dspy.models.scoring import score_outputs
from hima_dspy.models.slots import passages, role_wording, slots_of, to_outputs

RISK_FROM = 0.3
# The audit asks for a second look at a score that is less likely than this.
SURE_FROM = 0.7
# The scale of an estimated total's error, on a logistic curve.
TOTAL_ERROR = 2.5
_HOW_OFTEN = ("not at all", "on several days", "on more than half the days", "nearly every day")
_CHECKS = ("unsupported_score", "missing_time_or_frequency", "repeated_or_conflicting", "somatic_affective")

Draft = dict[str, Any]


def readout_outputs(
    lm: Any, heads: Heads, known: dict[str, Readout], signature: Any, inputs: Mapping[str, Any]
) -> dict[str, Any]:
    """`known` holds this interview's readouts by unit, and gains those that this call reads."""
    given, call = passages(signature, inputs), _Call(lm, heads, known)
    answer: Callable[[Mapping[str, Passage]], Draft] = {
        "GroundExchange": call.ground,
        "ScoreItems": call.judge,
        "AuditProfile": lambda reports: call.audit(reports, signature),
        "ReconstructProfile": call.reconstruct,
    }[role_wording(signature).task]
    outputs = to_outputs(signature, slots_of(signature, given), answer(given))
    return {**outputs, PROBABILITIES: call.shares, FROM_READOUTS: True, REFUSED: [], TOKENS: [call.tokens, 0]}


class _Call:
    def __init__(self, lm: Any, heads: Heads, known: dict[str, Readout]) -> None:
        self._lm, self._heads, self._known = lm, heads, known
        self.shares: dict[str, list[float]] = {}
        self.tokens = 0

    def ground(self, given: Mapping[str, Passage]) -> Draft:
        (readout,) = self._readouts(given["exchange"].facts).values()
        names = list(given["exchange"].choices)
        drafts: Draft = {
            item.value: {
                "relevance": said.relevance,
                "polarity": "contradicting" if said.is_denial else "supporting",
                "sentences": [names[each] for each in said.sentences],
                "rationale": "",
            }
            for item, said in readout.statements.items()
            if said.relevance >= RELEVANT_FROM
        }
        if readout.risk >= RISK_FROM:
            drafts["risk"] = {"likelihood": readout.risk, "sentences": [names[each] for each in readout.risk_sentences]}
        return dict.fromkeys([*(item.value for item in Item), "risk"]) | drafts

    def judge(self, given: Mapping[str, Passage]) -> Draft:
        drafts: Draft = {}
        for item in (item for item in Item if f"{item}_evidence" in given):
            facts = (evidence := given[f"{item}_evidence"]).facts
            drafts[item.value] = None
            if facts and evidence.required:
                statements = self._statements(item, facts)
                if facts.is_revision:
                    statements = {
                        unit: self._looked_at_again(item, facts.exchanges[unit], said)
                        for unit, said in statements.items()
                    }
                drafts[item.value] = self._judgment(item, statements)
        return drafts

    def audit(self, given: Mapping[str, Passage], signature: Any) -> Draft:
        drafts: Draft = dict.fromkeys(item.value for item in Item)
        voices = self._voice_findings(given, signature)
        for item in Item:
            if facts := (report := given[f"{item}_report"]).facts:
                found = _findings(facts.scores[item], self._statements(item, facts)) | voices.get(item, {})
                drafts[item.value] = {
                    check: None if f"{item}.{check}" in report.closed else found.get(check)
                    for check in (*_CHECKS, "text_audio")
                }
        return drafts

    def reconstruct(self, given: Mapping[str, Passage]) -> Draft:
        facts = given["interview"].facts or Facts(exchanges={})
        severities = {
            unit: (readout.severity, len(facts.exchanges[unit].answer.split()))
            for unit, readout in self._readouts(facts).items()
            if readout.severity is not None
        }
        drafts: Draft = {item.value: {"correction": None, "inference": None} for item in Item}
        if not severities:
            return drafts
        total = expected_total(list(severities.values()), facts.scores)
        likelihood = float(sigmoid(np.array((total - MILD_FROM) / TOTAL_ERROR)))
        self.shares = {f"{item}.inference": [1 - likelihood, likelihood] for item in Item}
        reason = f"Not discussed. The answers as a whole suggest a total near {total:.0f}, and this is its share."
        for item, score in inferred_scores(total, facts.scores).items():
            # With no reported symptom to rest on, it rests on the answer that suggests most.
            basis = list(given[f"{item}_summary"].choices) or [max(severities, key=severities.__getitem__)]
            drafts[item.value]["inference"] = {"units": basis, "score": score, "reason": reason}
        return drafts

    def _readouts(self, facts: Facts | None) -> dict[str, Readout]:
        exchanges = facts.exchanges if facts else {}
        self._known |= {unit: self._read(each) for unit, each in exchanges.items() if unit not in self._known}
        return {unit: self._known[unit] for unit in exchanges}

    def _read(self, exchange: Exchange) -> Readout:
        readout, tokens = read_exchange(self._lm, self._heads, exchange)
        self.tokens += tokens
        return readout

    def _statements(self, item: Item, facts: Facts) -> dict[str, Statement]:
        return {unit: each.statements[item] for unit, each in self._readouts(facts).items() if item in each.statements}

    def _looked_at_again(self, item: Item, exchange: Exchange, first: Statement) -> Statement:
        """The telling sentences are read without the rest of the answer, and both readings count."""
        spans = sentence_spans(exchange.answer)
        telling = exchange.answer[spans[first.sentences[0]][0] : spans[first.sentences[-1]][1]]
        if telling == exchange.answer or first.relevance < RELEVANT_FROM:
            return first
        second = self._read(exchange.model_copy(update={"answer": telling})).statements.get(item)
        if not second or second.relevance < RELEVANT_FROM:
            return first
        return replace(first, shares=np.average([first.shares, second.shares], 0, [weight(first), weight(second)]))

    def _judgment(self, item: Item, statements: Mapping[str, Statement]) -> Draft:
        weighed = weigh(statements) or Weighed(np.eye(4)[0], [], [], [])
        reports = [statements[unit] for unit in weighed.supporting]
        lacks_frequency = bool(reports) and max(each.stated for each in reports) < 0.5
        is_cited = bool(weighed.supporting or weighed.contradicting)
        self.shares[f"{item}.score"] = weighed.shares.tolist() if is_cited else []
        return {
            "supporting": weighed.supporting,
            "contradicting": weighed.contradicting,
            "score": weighed.score,
            # Without a citation there is no distribution, and this is how sure the heads were to find nothing.
            "confidence": 1 - max((each.relevance for each in statements.values()), default=0.0),
            "sufficiency": "none" if not is_cited else "partial" if lacks_frequency else "sufficient",
            "missing_frequency": lacks_frequency,
            "missing_time": bool(reports) and max(max(each.since, each.stated) for each in reports) < 0.5,
            "reasoning": _reasoning(weighed, lacks_frequency),
        }

    def _voice_findings(self, given: Mapping[str, Passage], signature: Any) -> dict[Item, Draft]:
        """No head was trained on descriptions of the voice, so the whole model is asked that one check."""
        reports = {item: given[f"{item}_report"] for item in Item}
        heard = [item for item, each in reports.items() if each.required and f"{item}.text_audio" not in each.closed]
        if not heard:
            return {}
        narrowed = {
            f"{item}_report": report.model_copy(update={"closed": tuple(f"{item}.{check}" for check in _CHECKS)})
            if item in heard
            else Passage(text="", closed=(item.value,))
            for item, report in reports.items()
        }
        outputs = score_outputs(self._lm, signature, [], {**given, **narrowed}, explain=False)
        self.tokens += outputs[TOKENS][0]
        return {item: {"text_audio": to_jsonable_python(outputs[item.value].text_audio)} for item in heard}


def _reasoning(weighed: Weighed, lacks_frequency: bool) -> str:
    if not weighed.supporting:
        reading = "Read as a denial." if weighed.contradicting else "No answer was read as bearing on this."
    elif lacks_frequency:
        reading = "Read as present. No frequency was found, so the score is estimated from the wording."
    else:
        reading = f"Read as present {_HOW_OFTEN[weighed.score]}."
    return f"{reading} A later answer corrects {', '.join(weighed.withdrawn)}." if weighed.withdrawn else reading


def _findings(score: int, statements: Mapping[str, Statement]) -> dict[str, Draft]:
    if not (weighed := weigh(statements)):
        return {}
    cited, reports = weighed.supporting + weighed.contradicting, {unit: statements[unit] for unit in weighed.supporting}
    stated = {int(each.shares.argmax()) for each in reports.values() if each.stated >= 0.5}
    physical = [unit for unit, each in reports.items() if each.physical >= 0.5]

    def finding(units: list[str], issue: str, needs_revision: bool = False) -> Draft:
        return {"units": units, "needs_revision": needs_revision, "issue": issue}

    found = {}
    if (stated or not reports) and weighed.shares[score] < SURE_FROM:
        found["unsupported_score"] = finding(cited, "The words could also be read as another score.", True)
    if reports and not stated:
        found["missing_time_or_frequency"] = finding(list(reports), "No cited answer says how often.")
    if len(stated) > 1 or (reports and weighed.contradicting):
        found["repeated_or_conflicting"] = finding(cited, "The answers disagree, and none corrects another.", True)
    elif weighed.withdrawn:
        found["repeated_or_conflicting"] = finding(weighed.withdrawn + cited, "An earlier answer was corrected.")
    if physical:
        found["somatic_affective"] = finding(physical, "It is put down to illness, pain or a medicine.")
    return found
