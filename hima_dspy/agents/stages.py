"""The steps of one run: each hands a role its inputs, and collects what code accepted."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hima_dspy.agents.aggregator import Reconstruction
from hima_dspy.agents.parallel import in_parallel, stop_if_abandoned
from hima_dspy.core.errors import InvalidOutputError
from hima_dspy.core.evidence import Bundle, Grounding, Link, Rejection, RiskFlag, records_by_item
from hima_dspy.core.exchange import UnitInContext, in_context
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.interview import Interview
from hima_dspy.core.judgment import Finding, Judgment, Revision, RevisionRequest
from hima_dspy.core.phq8 import Item
from hima_dspy.core.progress import Progress, Stage
from hima_dspy.core.routing import route, without_risk_statements
from hima_dspy.core.trace import ModelInfo

if TYPE_CHECKING:
    from hima_dspy.agents.program import HimaProgram

# Called with a stage's name, its steps done and its steps in all.


class Stages:
    """One interview's pass through the roles, so that the program itself holds no state."""

    def __init__(self, program: "HimaProgram", interview: Interview, model: ModelInfo, progress: Progress) -> None:
        self._program, self._interview_id, self._progress = program, interview.id, progress
        self._model, self._workers = model, program.adapter.concurrency(program.grounder.model)
        exchanges, muted = in_context(interview.units), {} if program.method.acoustics else {"audio_cues": ()}
        self._units = {
            unit.id: UnitInContext.model_validate(dict(unit) | muted | {"exchange": exchanges[unit.id]})
            for unit in interview.units
        }
        self.risk_flags: list[RiskFlag] = []
        self.rejections: list[Rejection] = []

    def ground(self) -> tuple[Link, ...]:
        grounder, cache = self._program.grounder, self._program.cache
        shared = fingerprint(self._model.identity, grounder.prompt_hash(gates=self._model.reading == "score"))
        found: dict[str, Grounding] = {}

        def ground_one(unit: UnitInContext) -> InvalidOutputError | None:
            settings = fingerprint(shared, unit.exchange) if self._model.reading == "readout" else shared
            try:
                if not (grounding := cache and cache.get(self._interview_id, unit, settings)):
                    grounding = grounder(unit)
                    if cache:
                        cache.put(self._interview_id, unit, settings, grounding)
            except InvalidOutputError as error:
                # The interview will fail, but the other units may still hold a statement of risk.
                return error
            found[unit.id] = grounding
            return None

        failures = []
        self._progress(Stage.GROUNDING, 0, len(self._units))
        try:
            for done, failure in enumerate(in_parallel(ground_one, list(self._units.values()), self._workers), 1):
                failures += [failure] if failure else []
                self._progress(Stage.GROUNDING, done, len(self._units))
        finally:
            in_order = [found[unit] for unit in self._units if unit in found]
            self.risk_flags = [flag for grounding in in_order for flag in grounding.risk_flags]
        if failures:
            raise failures[0]
        self.rejections += [rejection for grounding in in_order for rejection in grounding.rejections]
        return tuple(link for grounding in in_order for link in grounding.links)

    def route(self, links: Sequence[Link]) -> tuple[Bundle, ...]:
        lexicon = {item: rubric.lexicon for item, rubric in self._program.prompts.shared.rubrics.items()}
        units, scored = without_risk_statements(list(self._units.values()), links, self.risk_flags, lexicon)
        # No later role sees a unit that holds nothing but a statement of risk.
        self._units = {unit.id: self._units[unit.id] for unit in units}
        return route(units, scored, self._program.method, lexicon)

    def judge(self, bundles: Sequence[Bundle]) -> tuple[Judgment, ...]:
        judgments = self._ask_specialists(Stage.SCORING, bundles, (), {})
        return tuple(sorted(judgments, key=lambda judgment: list(Item).index(judgment.item)))

    def audit(self, provisional: Sequence[Judgment], bundles: Sequence[Bundle]) -> tuple[Finding, ...]:
        findings = [
            Finding(item=judgment.item, check="unsupported_score", needs_revision=True, raised_by="code")
            for judgment in provisional
            if judgment.is_unsupported
        ]
        if self._program.auditor:
            findings += self._ask_one(Stage.AUDITING, self._program.auditor, provisional, records_by_item(bundles))
        return tuple(findings)

    def revise(
        self, provisional: Sequence[Judgment], bundles: Sequence[Bundle], findings: Sequence[Finding]
    ) -> Revision | None:
        by_owner: dict[str, list[Finding]] = {}
        for finding in findings:
            if finding.needs_revision and self._program.method.audit:
                by_owner.setdefault(self._program.method.ownership.owner_of(finding.item), []).append(finding)
        if not by_owner:
            return None
        implicated = [bundle for bundle in bundles if bundle.owner in by_owner]
        return Revision(
            requests=tuple(RevisionRequest(owner=owner, findings=tuple(found)) for owner, found in by_owner.items()),
            responses=tuple(self._ask_specialists(Stage.REVISING, implicated, provisional, by_owner)),
        )

    def reconstruct(
        self, judgments: Sequence[Judgment], bundles: Sequence[Bundle], findings: Sequence[Finding]
    ) -> Reconstruction:
        if not (aggregator := self._program.aggregator):
            return Reconstruction()
        done: Reconstruction = self._ask_one(
            Stage.RECONSTRUCTING, aggregator, judgments, findings, records_by_item(bundles)
        )
        return done

    def _ask_specialists(
        self,
        stage: str,
        bundles: Sequence[Bundle],
        previous: Sequence[Judgment],
        findings: Mapping[str, Sequence[Finding]],
    ) -> list[Judgment]:
        def ask(bundle: Bundle) -> Any:
            shown = {each.quote.unit: self._units[each.quote.unit] for own in bundle.records.values() for each in own}
            own_report = [judgment for judgment in previous if judgment.owner == bundle.owner]
            return self._program.specialists[bundle.owner](bundle, shown, own_report, findings.get(bundle.owner, ()))

        judgments = []
        self._progress(stage, 0, len(bundles))
        for done, (judged, rejections) in enumerate(in_parallel(ask, bundles, self._workers), 1):
            judgments += judged
            self.rejections += rejections
            self._progress(stage, done, len(bundles))
        return judgments

    def _ask_one(self, stage: str, role: Any, *inputs: object) -> Any:
        stop_if_abandoned()
        self._progress(stage, 0, 1)
        decided, rejections = role(*inputs, self._units)
        self.rejections += rejections
        self._progress(stage, 1, 1)
        return decided
