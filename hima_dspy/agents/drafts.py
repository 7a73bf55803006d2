"""What each role may say. Drafts name no owner, total or quote: code adds those."""

from typing import Annotated

from hima_dspy.core.evidence import Polarity, Probability
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.judgment import Sufficiency
from hima_dspy.core.phq8 import Score
from hima_dspy.core.seam import Citations, ProbabilityOf


class LinkDraft(Frozen):
    relevance: Annotated[Probability, ProbabilityOf()]
    polarity: Polarity
    sentences: Citations
    rationale: str


class RiskDraft(Frozen):
    likelihood: Annotated[Probability, ProbabilityOf()]
    sentences: Citations


class JudgmentDraft(Frozen):
    supporting: Citations
    contradicting: Citations
    score: Score
    confidence: Annotated[Probability, ProbabilityOf("score")]
    sufficiency: Sufficiency
    missing_frequency: bool
    missing_time: bool
    reasoning: str


class FindingDraft(Frozen):
    units: Citations
    needs_revision: bool
    issue: str


class AuditDraft(Frozen):
    unsupported_score: FindingDraft | None
    missing_time_or_frequency: FindingDraft | None
    repeated_or_conflicting: FindingDraft | None
    somatic_affective: FindingDraft | None
    text_audio: FindingDraft | None


class AmendmentDraft(Frozen):
    units: Citations
    score: Score
    reason: str


class VerdictDraft(Frozen):
    correction: AmendmentDraft | None
    inference: AmendmentDraft | None
