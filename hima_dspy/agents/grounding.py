"""Layer 1: link one unit to the items that it bears on, and flag statements of risk."""

from collections.abc import Sequence

from hima_dspy.agents.drafts import LinkDraft, RiskDraft
from hima_dspy.agents.prompts import Prompts
from hima_dspy.agents.role import Role, remark
from hima_dspy.agents.signatures import Output, build_signature
from hima_dspy.core.evidence import Grounding, Link, Quote, RiskFlag
from hima_dspy.core.exchange import UnitInContext
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import Facts, Passage
from hima_dspy.core.text import sentence_spans


class Grounder(Role):
    def __init__(self, prompts: Prompts) -> None:
        outputs = {item.value: Output(LinkDraft | None, "exchange", item) for item in Item}
        outputs["risk"] = Output(RiskDraft | None, "exchange")
        signature = build_signature("GroundExchange", prompts, prompts.grounding, ["exchange"], outputs)
        super().__init__("grounding", prompts, prompts.grounding.passages, signature)

    def forward(self, unit: UnitInContext) -> Grounding:
        spans = {f"S{number}": span for number, span in enumerate(sentence_spans(unit.answer), 1)}
        sentences = {name: unit.answer[start:end] for name, (start, end) in spans.items()}
        text, details = self.render("exchange", unit=unit), self.render("sentences", sentences=sentences)
        facts = Facts(exchanges={unit.id: unit.exchange})
        reply = self.consult(exchange=Passage(text=text, details=details, choices=sentences, facts=facts))

        def quote(named: Sequence[str], item: Item | None) -> Quote:
            return Quote.cut(unit, [spans[name] for name in reply.known(named, spans, item)])

        links = [
            Link(
                item=item,
                quote=quote(draft.sentences, item),
                relevance=draft.relevance,
                polarity=draft.polarity,
                rationale=remark(draft.rationale, [unit]),
            )
            for item in Item
            if (draft := reply.drafts[item.value]) is not None
        ]
        risk = reply.drafts.risk
        flags = [RiskFlag(quote=quote(risk.sentences, None), likelihood=risk.likelihood)] if risk else []
        return Grounding(links=tuple(links), risk_flags=tuple(flags), rejections=tuple(reply.rejections))
