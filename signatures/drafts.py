"""What each role may say. A served model writes the fields in this order, so reasons stand before decisions."""

from typing import Annotated

from hima_dspy.core.evidence import Polarity, Probability
from hima_dspy.core.judgment import Sufficiency
from hima_dspy.core.phq8 import Score
from hima_dspy.core.records import Frozen
from hima_dspy.core.seam import AsList, Citations, ProbabilityOf


class LinkDraft(Frozen):
    rationale: str
    sentences: Citations
    """The telling sentences, from which code cuts the quote."""
    polarity: Polarity
    relevance: Annotated[Probability, ProbabilityOf()]


class RiskDraft(Frozen):
    sentences: Citations
    likelihood: Annotated[Probability, ProbabilityOf()]


class JudgmentDraft(Frozen):
    supporting: Citations
    contradicting: Citations
    reasoning: str
    missing_frequency: bool
    missing_time: bool
    sufficiency: Sufficiency
    score: Score
    confidence: Annotated[Probability, ProbabilityOf("score")]


class FindingDraft(Frozen):
    units: Citations
    issue: str
    needs_revision: bool


class AuditDraft(Frozen):
    """A check that passes has no finding."""

    reasoning: str = ""
    unsupported_score: Annotated[FindingDraft | None, AsList()]
    missing_time_or_frequency: Annotated[FindingDraft | None, AsList()]
    repeated_or_conflicting: Annotated[FindingDraft | None, AsList()]
    somatic_affective: Annotated[FindingDraft | None, AsList()]
    text_audio: Annotated[FindingDraft | None, AsList()]


class AmendmentDraft(Frozen):
    units: Citations
    reason: str
    score: Score


class VerdictDraft(Frozen):
    reasoning: str = ""
    correction: AmendmentDraft | None
    """Open only for an item that a specialist scored."""
    inference: AmendmentDraft | None
    """Open only for an item that was not discussed."""
