"""Whom to look at first."""

from hima_dspy.core.phq8 import CUT_OFF
from hima_dspy.report.folder import Entry, natural_order


def doubts(entry: Entry) -> list[str]:
    """Why the screen should not be taken as it stands, as keys of the wording's `doubts`."""
    if not entry.trace:
        return []
    profile, estimate, screen = entry.trace.profile, entry.estimate, entry.trace.screen_positive
    found = {
        "no_evidence": not profile.has_evidence,
        "range": profile.has_evidence and screen is None,
        "calibration_differs": estimate and estimate.screen_positive != screen,
        "interval": estimate and estimate.interval and estimate.interval[0] < CUT_OFF <= estimate.interval[1],
        "unfamiliar": estimate and estimate.unfamiliar,
        "rater_differs": len({screen, *entry.rater_screens} - {None}) > 1,
    }
    return [doubt for doubt, holds in found.items() if holds]


def by_urgency(entries: list[Entry]) -> list[Entry]:
    """Risk flags, failures, doubtful screens from the cut-off outwards, and then the rest from the highest total."""

    def urgency(entry: Entry) -> tuple[object, ...]:
        total, is_doubtful = entry.trace.total if entry.trace else 0, bool(doubts(entry))
        order = abs(total - CUT_OFF) if is_doubtful else -total
        return not entry.risk_count, not entry.errors, not is_doubtful, order, natural_order(entry.id)

    return sorted(entries, key=urgency)
