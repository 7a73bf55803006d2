"""Which tiers of a Praat or ELAN file are speech, and whose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.segments import join_words
from hima_dspy.ingest.speech import Utterance

_UTTERANCES = frozenset(
    "ipu ort orth orthographic orthography phrase sentence speech text transcript transcription turn tx utt "
    "utterance".split()
)
_WORDS = frozenset({"token", "word"})
_NOT_SPEECH = frozenset(
    "annotation code coding comment event ft gaze gesture gloss language marker morpheme noise note phone phoneme "
    "phonetic pos ref silence syllable tone topic translation".split()
)
_PUNCTUATION = " _-@.:()[]\"'"


@dataclass(frozen=True)
class Tier:
    name: str
    spans: Sequence[tuple[float, float, str]]
    participant: str = ""
    is_dependent: bool = False

    @property
    def has_text(self) -> bool:
        return any(text.strip() for _, _, text in self.spans)

    @property
    def kinds(self) -> set[str]:
        return {_kind(word) for word in re.findall(r"[^\W\d_]+", self.name)}

    @property
    def is_words(self) -> bool:
        return bool(self.kinds & _WORDS) and all(len(text.split()) <= 2 for _, _, text in self.spans)

    @property
    def speaker(self) -> str:
        """ "Sam - words" and "tx@Sam" are Sam's; "phrase" is nobody's in particular."""
        described = _UTTERANCES | _WORDS
        rest = re.sub(r"[^\W\d_]+", lambda word: "" if _kind(word[0]) in described else word[0], self.name)
        return self.participant or rest.strip(_PUNCTUATION)


def _kind(word: str) -> str:
    return word.casefold().removesuffix("s") if word.casefold() not in _NOT_SPEECH else word.casefold()


def speech_tiers(tiers: Sequence[Tier]) -> dict[str, Tier]:
    """Each speaker's best tier: an independent one with text, of utterances rather than words."""
    best: dict[str, Tier] = {}
    for tier in sorted(tiers, key=_preference):
        if not tier.kinds & _NOT_SPEECH and (tier.participant or not tier.is_dependent or tier.kinds & _UTTERANCES):
            best.setdefault(tier.speaker, tier)
    return best


def _preference(tier: Tier) -> tuple[bool, bool, bool, bool, int]:
    words = sum(len(text.split()) for _, _, text in tier.spans)
    return not words, bool(tier.kinds & _WORDS), tier.is_dependent, not tier.kinds & _UTTERANCES, -words


def read_tiers(tiers: Sequence[Tier], default_speaker: str, warnings: list[str]) -> list[Utterance]:
    chosen = speech_tiers(tiers)
    if any(speaker and tier.has_text for speaker, tier in chosen.items()):
        # Beside named speakers, a nameless tier is a summary or a copy of theirs.
        chosen.pop("", None)
    unused = ", ".join(f"'{tier.name}'" for tier in tiers if tier.has_text and chosen.get(tier.speaker) is not tier)
    if unused and not any(tier.has_text for tier in chosen.values()):
        raise InputError(f"The tiers {unused} hold notes or sounds, not an interview. Name a tier after each speaker.")
    if unused:
        warnings.append(f"Tiers left out, as notes or as another form of the same speech: {unused}.")
    spoken: list[Utterance] = []
    single_words: list[Utterance] = []
    for speaker, tier in chosen.items():
        # A silent speaker is kept, so that a participant who never speaks is reported as such.
        spoken.append(Utterance(speaker or default_speaker, "", 0, 0))
        said = [
            Utterance(speaker or default_speaker, text, start, end) for start, end, text in tier.spans if text.strip()
        ]
        (single_words if tier.is_words else spoken).extend(said)
    return in_time_order(spoken + join_words(in_time_order(single_words)))


def in_time_order(utterances: list[Utterance]) -> list[Utterance]:
    return sorted(utterances, key=lambda said: (said.start, said.end, said.speaker))
