"""Praat TextGrids, long or short, with one speaker or several."""

import re
from dataclasses import replace

from praatio.utilities import errors, textgrid_io

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Utterance
from hima_dspy.ingest.tiers import Tier, read_tiers, speech_tiers

# Praat rounds times, so the last interval may miss the tier's end by a little.
END_TOLERANCE_SECONDS = 0.01
_TIER_COUNT = re.compile(r"<exists>\s*(?:size\s*=\s*)?(\d{1,9})")
_INTERVAL_COUNT = re.compile(r"intervals:\s*size\s*=\s*(\d{1,9})")
_SHORT_INTERVAL_COUNT = re.compile(r'"IntervalTier"\s*\n.*\n.*\n.*\n(\d{1,9})\s')


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:100]


def read_textgrid(text: str, speaker: str, warnings: list[str]) -> list[Utterance]:
    """`speaker` comes from the file's name, and counts when a single tier has text."""
    tiers = textgrid_tiers(text, speaker)
    spoken = [tier for tier in tiers if tier.has_text] or tiers[:1]
    if not has_several_speakers(tiers):
        is_named_by_tier = not role_in_name(speaker) and len(tiers) == 1 and role_in_name(tiers[0].name)
        speaker = tiers[0].name if is_named_by_tier else speaker
        if len(spoken) == 1 and not spoken[0].is_words and speech_tiers(spoken):
            return [Utterance(speaker, label, start, end) for start, end, label in spoken[0].spans]
        tiers = [replace(tier, participant=speaker) for tier in spoken]
    return read_tiers(tiers, speaker, warnings)


def has_several_speakers(tiers: list[Tier]) -> bool:
    named = {name: tier for name, tier in speech_tiers(tiers).items() if name}
    # An empty tier is a speaker's only if it is named for a role, and then so is the one that speaks.
    return sum(tier.has_text for tier in named.values()) > 1 or sum(bool(role_in_name(name)) for name in named) > 1


def textgrid_tiers(text: str, speaker: str) -> list[Tier]:
    try:
        # praatio finds a line by its line break, the last one too.
        grid = textgrid_io.parseTextgridStr(text + "\n", includeEmptyIntervals=True)
        parsed = [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]
        ends = [float(tier["xmax"]) for tier in parsed]
        tiers = [
            Tier(tier["name"], [(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in parsed
        ]
    except (errors.PraatioException, ValueError, LookupError, AttributeError):
        raise InputError(f"The TextGrid of '{speaker}' is damaged. Save it again from Praat as a text file.") from None
    # Intervals tile their tier, so a file that was cut short stops before the tier's end.
    is_tiled = all(
        tier.spans and tier.spans[-1][1] >= end - END_TOLERANCE_SECONDS for tier, end in zip(tiers, ends, strict=True)
    )
    declared = [int(size) for size in _INTERVAL_COUNT.findall(text) or _SHORT_INTERVAL_COUNT.findall(text)]
    tier_count = _TIER_COUNT.search(text)
    if (
        not any(tier.spans for tier in tiers)
        or (tier_count and int(tier_count[1]) > len(grid["tiers"]))
        or not (is_tiled or declared == [len(tier.spans) for tier in tiers])
    ):
        raise InputError(f"The TextGrid of '{speaker}' is cut short or has no intervals. Copy or export it again.")
    return tiers
