"""What every reader returns: speech as the file has it, before roles are settled."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import SpeakerRole

# Transcribers' marks, such as <UNIN/>, <UNSURE>…</UNSURE> and <sigh>. Other angle brackets are speech.
_NOISES = "sighs?|laughs?|laughter|coughs?|sniffs?|sniffles?|yawns?|pause|silence|inaudible|clears throat|deep breath"
# Those of whisper.cpp, and the time stamps of f4.
_TOOL_MARKS = r"\[(?:BLANK_AUDIO|SPEAKER_TURN)\]|#\d\d:\d\d:\d\d-\d#"
_MARK = re.compile(rf"</?[A-Z][A-Z_]{{2,}} ?/>|</?UNSURE>|<(?i:{_NOISES})>|{_TOOL_MARKS}")
# Controls can drive a terminal, and direction overrides can reorder what a reader sees.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff"
    r"\ud800-\udfff]"
)
_MAX_NUMBERS_SHOWN = 12


class NotATranscriptError(InputError):
    """The file is sound, but holds something else. Inside a folder it is passed over."""


@dataclass(frozen=True)
class Utterance:
    speaker: str
    """Empty where the file does not say who speaks."""
    text: str
    start: float | None = None
    end: float | None = None
    line: int | None = None
    role: SpeakerRole | None = None
    """Only where the file states it."""
    is_follow_up: bool | None = None
    """Only where the file or a question inventory states it."""
    is_doubtful: bool = False


@dataclass
class Transcript:
    utterances: list[Utterance]
    warnings: list[str] = field(default_factory=list)
    audio_offset: float = 0
    """Seconds to add to its times to find the speech in its recording."""
    recordings: dict[str, str] = field(default_factory=dict)
    """Those that an export was made from: each path, from the export's folder, with the start of its hash."""


def some_of(numbers: Sequence[int]) -> str:
    hidden = len(numbers) - _MAX_NUMBERS_SHOWN
    return ", ".join(map(str, numbers[:_MAX_NUMBERS_SHOWN])) + (f" and {hidden} more" if hidden > 0 else "")


def visible(text: str) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFC", text))


def tidy(text: str) -> str:
    """One line of visible text, without transcribers' marks. No spoken word is changed."""
    unmarked, marks = _MARK.subn(lambda mark: "" if "UNSURE" in mark[0] else " ", visible(text))
    if marks:
        unmarked = re.sub(r"([,.?])(?:\s+[,.])+", r"\1", unmarked)
        unmarked = re.sub(r"\s+([,.?])", r"\1", unmarked).lstrip(" ,.")
    return " ".join(unmarked.split())
