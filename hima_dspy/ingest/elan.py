"""ELAN annotation files."""

from pathlib import Path

from pympi import Elan

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.speech import Utterance
from hima_dspy.ingest.tiers import Tier, read_tiers


def is_elan(text: str) -> bool:
    return text.lstrip().startswith("<") and "<ANNOTATION_DOCUMENT" in text[:2000]


def read_elan(path: Path, warnings: list[str]) -> list[Utterance]:
    try:
        # Absolute, since pympi reads "-" as standard input.
        document = Elan.Eaf(path.absolute(), suppress_version_warning=True)
        tiers = [_tier(document, name) for name in document.get_tier_names()]
    except Exception:  # pympi raises a bare Exception for bad XML.
        raise InputError("The ELAN file is damaged or cut short. Save it again from ELAN.") from None
    return read_tiers(tiers, path.stem, warnings)


def _tier(document: Elan.Eaf, name: str) -> Tier:
    aligned, referring, details, _ = document.tiers[name]
    spans = []
    previous = 0
    for annotation in [*aligned, *referring]:
        text = aligned[annotation][2] if annotation in aligned else referring[annotation][1]
        start, end = _times(document, annotation)
        # An annotation need not be aligned. It then stays after the one before it.
        start = previous if start is None else start
        previous = start if end is None else end
        spans.append((start / 1000, previous / 1000, text or ""))
    return Tier(name, spans, (details.get("PARTICIPANT") or "").strip(), bool(details.get("PARENT_REF")))


def _times(document: Elan.Eaf, annotation: str) -> tuple[int | None, int | None]:
    """pympi's own look-up fails when a parent tier is both dependent and aligned."""
    aligned, referring, _, _ = document.tiers[document.annotations[annotation]]
    if annotation in referring:
        return _times(document, referring[annotation][0])
    return document.timeslots[aligned[annotation][0]], document.timeslots[aligned[annotation][1]]
