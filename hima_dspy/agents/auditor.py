"""Layer 3, first step: five checks of the provisional profile. The auditor proposes no scores."""

from collections.abc import Mapping, Sequence

from hima_dspy.agents.drafts import AuditDraft
from hima_dspy.agents.prompts import Prompts
from hima_dspy.agents.role import Role, facts_of, remark
from hima_dspy.agents.signatures import Output, build_signature
from hima_dspy.core.evidence import Record, Rejection
from hima_dspy.core.exchange import UnitInContext
from hima_dspy.core.judgment import Check, Finding, Judgment
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import Passage


class Auditor(Role):
    def __init__(self, prompts: Prompts) -> None:
        outputs = {item.value: Output(AuditDraft | None, f"{item}_report", item) for item in Item}
        inputs = ["profile", *(output.source for output in outputs.values())]
        signature = build_signature("AuditProfile", prompts, prompts.auditor, inputs, outputs)
        super().__init__("auditor", prompts, prompts.auditor.passages, signature)

    def forward(
        self,
        judgments: Sequence[Judgment],
        records: Mapping[Item, Sequence[Record]],
        units: Mapping[str, UnitInContext],
    ) -> tuple[list[Finding], list[Rejection]]:
        reports = {each.item: self._report(each, judgments, records[each.item], units) for each in judgments}
        if not any(report.required for report in reports.values()):
            return [], []
        reply = self.consult(
            profile=Passage(text=self.render("profile", judgments=judgments)),
            **{f"{item}_report": report for item, report in reports.items()},
        )
        shown = {unit for report in reports.values() for unit in report.choices}
        findings = [
            Finding(
                item=item,
                check=check,
                units=tuple(reply.known(draft.units, shown, item)),
                issue=remark(draft.issue, units.values()),
                needs_revision=draft.needs_revision,
            )
            for item in Item
            for check, draft in reply.drafts[item.value] or ()
            if draft is not None
        ]
        return findings, reply.rejections

    def _report(
        self,
        judgment: Judgment,
        everyone: Sequence[Judgment],
        records: Sequence[Record],
        units: Mapping[str, UnitInContext],
    ) -> Passage:
        item = judgment.item
        cited = {quote.unit: quote for quote in judgment.quotes}
        # Grounding saw a symptom here and the specialist passed over it.
        passed_over = {
            record.quote.unit: record.quote
            for record in records
            if record.polarity == "supporting" and record.quote.unit not in cited
        }
        if not (judgment.found_something or passed_over):
            return Passage(text="", closed=(item.value,))
        cues = list(dict.fromkeys(cue for record in records for cue in record.audio_cues))
        shared_with = [
            each.item for each in everyone if each.item != item and {*each.supporting} & {*judgment.supporting}
        ]
        applies: dict[Check, bool] = {
            "unsupported_score": True,
            "missing_time_or_frequency": judgment.score > 0,
            "repeated_or_conflicting": len(cited) + len(passed_over) > 1 or bool(shared_with),
            "somatic_affective": judgment.score > 0,
            "text_audio": bool(cues),
        }
        return Passage(
            text=self.render(
                "report", item, judgment=judgment, passed_over=list(passed_over.values()), audio_cues=cues, units=units
            ),
            details=self.render(
                "details",
                item,
                judgment=judgment,
                records=records,
                shared_with=shared_with,
                open_checks=[check for check in applies if applies[check]],
            ),
            choices={unit: quote.text for unit, quote in (cited | passed_over).items()},
            closed=tuple(f"{item}.{check}" for check in applies if not applies[check]),
            required=(item.value,),
            facts=facts_of(units, cited | passed_over, scores={item: judgment.score}),
        )
