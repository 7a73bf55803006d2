"""Layer 3, last step: settle conflicts between factors, and infer what was not discussed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hima_dspy.agents.drafts import VerdictDraft
from hima_dspy.agents.prompts import Prompts
from hima_dspy.agents.role import Reply, Role, facts_of, remark
from hima_dspy.agents.signatures import Output, build_signature
from hima_dspy.core.evidence import Quote, Record, Rejection
from hima_dspy.core.exchange import UnitInContext
from hima_dspy.core.interview import Unit
from hima_dspy.core.judgment import Amendment, Finding, Judgment
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import Passage
from hima_dspy.core.text import first_words, last_words

CONTEXT_WORDS = 2000
CONTEXT_ANSWER_WORDS = 40
# Below this an exchange says nothing, so a very long interview exceeds CONTEXT_WORDS instead.
MIN_ANSWER_WORDS = 4
ANSWERS_IF_NONE_CITED = 3


@dataclass(frozen=True)
class Reconstruction:
    amendments: tuple[Amendment, ...] = ()
    inference_probability: float | None = None


class Aggregator(Role):
    def __init__(self, prompts: Prompts) -> None:
        outputs = {item.value: Output(VerdictDraft, f"{item}_summary", item) for item in Item}
        inputs = ["interview", *(output.source for output in outputs.values())]
        signature = build_signature("ReconstructProfile", prompts, prompts.aggregator, inputs, outputs)
        super().__init__("aggregator", prompts, prompts.aggregator.passages, signature)
        self._caps = any(question.capped for question in prompts.aggregator.questions.values())

    def forward(
        self,
        judgments: Sequence[Judgment],
        findings: Sequence[Finding],
        records: Mapping[Item, Sequence[Record]],
        units: Mapping[str, UnitInContext],
    ) -> tuple[Reconstruction, list[Rejection]]:
        symptoms = [each for each in judgments if each.score > 0 and each.supporting]
        # Left out where no question uses it, since inputs are part of the cache's keys.
        ceiling = max((each.score for each in symptoms), default=None) if self._caps else None
        cited = {quote.unit for each in judgments for quote in each.quotes} or _longest(units)
        overview = self.render("overview", cited=[units[unit] for unit in units if unit in cited])
        context = self.render("interview", exchanges=compact(list(units.values())))
        facts = facts_of(units, cited, scores={each.item: each.score for each in judgments if each.found_something})
        inputs = {"interview": Passage(text=overview, details=context, facts=facts)}
        selected: dict[Item, dict[str, Quote]] = {}
        for judgment in judgments:
            item = judgment.item
            issues = [finding for finding in findings if finding.item == item]
            audited = [each.quote for each in records[item] if any(each.quote.unit in issue.units for issue in issues)]
            was_judged = judgment.found_something
            # An inference can only rest on what the participant does report.
            quotes = [*judgment.quotes, *audited, *([] if was_judged else [each.supporting[0] for each in symptoms])]
            selected[item] = {}
            for quote in quotes:
                selected[item].setdefault(quote.unit, quote)
            inputs[f"{item}_summary"] = Passage(
                text=self.render("summary", item, judgment=judgment, findings=issues, quotes=selected[item].values()),
                details=self.render("details", item, judgment=judgment),
                choices={unit: quote.text for unit, quote in selected[item].items()},
                also_shown=tuple(unit for unit in units if unit not in selected[item]),
                closed=(f"{item}.inference" if was_judged else f"{item}.correction",),
                ceiling=ceiling,
            )
        reply = self.consult(**inputs)
        amendments = [_amendment(judgment, selected[judgment.item], units, reply) for judgment in judgments]
        asked = [reply.probability(f"{item}.inference") for item in Item]
        likeliest = max((each for each in asked if each is not None), default=None)
        return Reconstruction(tuple(filter(None, amendments)), likeliest), reply.rejections


def _longest(units: Mapping[str, UnitInContext]) -> set[str]:
    """Shown when nothing was cited, since the inference probability would otherwise be about nobody."""
    return set(sorted(units, key=lambda unit: -len(units[unit].answer))[:ANSWERS_IF_NONE_CITED])


def _amendment(
    judgment: Judgment, selected: Mapping[str, Quote], units: Mapping[str, UnitInContext], reply: Reply
) -> Amendment | None:
    item = judgment.item
    verdict = reply.drafts[item.value]
    kind = "correction" if verdict.correction else "inference"
    draft = verdict.correction or verdict.inference
    if draft is None or draft.score == judgment.score:
        return None
    cited = reply.known(draft.units, units, item)
    if not cited or not draft.reason.strip():
        reply.reject("moved a score without a reason and a unit", item, [f"{judgment.score} to {draft.score}"])
        return None
    return Amendment(
        item=item,
        score=draft.score,
        basis=tuple(selected.get(unit) or Quote.cut(units[unit]) for unit in cited),
        reason=remark(draft.reason, units.values()),
        distribution=reply.distribution(f"{item}.{kind}.score"),
    )


def compact(units: Sequence[Unit]) -> list[dict[str, str]]:
    """Every unit in order, shortened evenly to fit. A question keeps its end, which is where it asks."""
    for limit in range(CONTEXT_ANSWER_WORDS, MIN_ANSWER_WORDS - 1, -1):
        exchanges = [
            {
                "id": unit.id,
                "question": last_words(unit.question, limit // 2),
                "answer": first_words(unit.answer, limit),
            }
            for unit in units
        ]
        if sum(len(text.split()) for exchange in exchanges for text in exchange.values()) <= CONTEXT_WORDS:
            break
    return exchanges
