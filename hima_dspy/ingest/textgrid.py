"""Praat TextGrids that hold one speaker each."""

from praatio.utilities import errors, textgrid_io

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Utterance, tidy

# Praat rounds times, so the last interval may miss the tier's end by a little.
END_TOLERANCE_SECONDS = 0.01


def is_textgrid(text: str) -> bool:
    return "ooTextFile" in text[:100]


def read_textgrid(text: str, speaker: str) -> list[Utterance]:
    try:
        # praatio finds a line by its line break, the last one too.
        grid = textgrid_io.parseTextgridStr(text + "\n", includeEmptyIntervals=True)
        tiers = [
            (float(tier["xmax"]), [(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (errors.PraatioException, ValueError, LookupError, AttributeError):
        raise InputError(f"The TextGrid of '{speaker}' is damaged. Save it again from Praat as a text file.") from None
    # Intervals tile their tier, so a file that was cut short stops before the tier's end.
    if not tiers or any(not spans or spans[-1][1] < end - END_TOLERANCE_SECONDS for end, spans in tiers):
        declared = text.count("intervals [")
        if not declared or f"intervals: size = {declared}" not in " ".join(text.split()):
            raise InputError(f"The TextGrid of '{speaker}' is cut short or has no intervals. Copy or export it again.")
    spoken = [spans for _, spans in tiers if any(label.strip() for _, _, label in spans)]
    if len(spoken) > 1:
        raise InputError(
            f"The TextGrid of '{speaker}' has {len(spoken)} tiers with text. Save one file per speaker, with one tier."
        )
    # Silent intervals are kept, so that a participant who never speaks is reported as such.
    spans = spoken[0] if spoken else tiers[0][1]
    tier_names = [tier["name"] for tier in grid["tiers"]]
    if not role_in_name(speaker) and len(tier_names) == 1 and role_in_name(tier_names[0]):
        speaker = tidy(tier_names[0])
    return [Utterance(speaker, tidy(label), start, end) for start, end, label in spans]
