"""An interview as turns, and as the questions and answers that the agents read."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import not_
from typing import Literal, Self

from pydantic import Field, model_validator

from hima_dspy.core.records import Frozen
from hima_dspy.core.sound import Acoustics, Sound
from hima_dspy.core.text import last_words, words

SpeakerRole = Literal["interviewer", "participant", "other"]


# Stored traces hold warnings only as text, so these phrases must stay in them.
_CAVEATS = {
    "language": re.compile("does not seem to be English"),
    "speakers": re.compile(r"as the participant(?:\.|'s| is a guess)|were inferred from the words"),
    "shortened": re.compile("To fit the model's context"),
    "loop": re.compile("A recogniser may have looped"),
}


class Turn(Frozen):
    role: SpeakerRole
    speaker: str
    text: str
    start: float | None = None
    """Seconds from the start of the recording."""
    end: float | None = None
    # What only sound gives is left out when absent, so that text is stored and hashed as in format 1.
    doubtful: bool = Field(default=False, exclude_if=not_)
    """The sound left it unclear who spoke, or what was said."""


class Unit(Frozen):
    """One question and what the participant said before the next. Only the answer is evidence."""

    id: str
    question: str
    answer: str = Field(min_length=1)
    topic: str = ""
    """For a follow-up such as "How often?", the question that it follows up."""
    turns: tuple[int, ...] = Field(min_length=1)
    """Where the answer's turns stand in the interview, counted from 0."""
    start: float | None = None
    end: float | None = None
    audio_cues: tuple[str, ...] = ()
    """Descriptions of the participant's voice during the answer."""
    acoustics: Acoustics | None = Field(default=None, exclude_if=not_)
    """The measurements behind those descriptions."""


class Interview(Frozen):
    """Turns, and the units of one question and its answer that roles read."""

    id: str
    turns: tuple[Turn, ...]
    units: tuple[Unit, ...] = Field(min_length=1)
    warnings: tuple[str, ...] = ()
    """What was assumed or left out while reading the file."""
    sound: Sound | None = Field(default=None, exclude_if=not_)

    @model_validator(mode="after")
    def _answers_are_the_participants(self) -> Self:
        if len(self.units_by_id) != len(self.units):
            raise ValueError("two units share an id")
        for positions, units in groupby(self.units, key=lambda unit: unit.turns):
            turns = [self.turns[index] for index in positions if 0 <= index < len(self.turns)]
            said = " ".join(turn.text for turn in turns if turn.role == "participant")
            found = 0
            for unit in units:
                # The parts of a long answer come in order, so searching on from the last keeps this linear.
                found = max(said.find(unit.answer, found), 0)
                if not found and unit.answer not in said:
                    raise ValueError(f"the answer of {unit.id} is not what the participant said")
        return self

    def __repr_args__(self) -> list[tuple[str, object]]:
        """Without anyone's words, since libraries log what they are given."""
        return [("id", self.id), ("turns", len(self.turns)), ("units", len(self.units))]

    @property
    def units_by_id(self) -> dict[str, Unit]:
        return {unit.id: unit for unit in self.units}

    @property
    def caveats(self) -> list[str]:
        """The kinds of warning that can void a result, and so belong beside it."""
        return [kind for kind, phrase in _CAVEATS.items() if any(map(phrase.search, self.warnings))]

    @property
    def is_assessable(self) -> bool:
        """Otherwise it has no screen, and no flag means nothing. A flag that was raised still needs a reader."""
        return "language" not in self.caveats

    @property
    def has_sound_fields(self) -> bool:
        return bool(self.sound or any(turn.doubtful for turn in self.turns) or any(u.acoustics for u in self.units))

    def without_acoustics(self) -> Self:
        """The recording stays, since it can still be listened to."""
        units = tuple(unit.model_copy(update={"audio_cues": (), "acoustics": None}) for unit in self.units)
        sound = self.sound and self.sound.model_copy(update={"dam": None})
        return self.model_copy(update={"units": units, "sound": sound})

    def cite(self, unit_id: str, quote: str) -> dict[str, str | float | None]:
        """A quote with what a reader needs to place it: a bare "Yes." means nothing without its question."""
        unit = self.units_by_id[unit_id]
        return {"unit": unit.id, "quote": quote, "question": unit.question, "start": unit.start}


QUESTION_WORDS = 45
EARLIER_QUESTION_WORDS = 16
EARLIER_ANSWER_WORDS = 40
# How far back a run of follow-ups is searched for the exchange that opened it.
MOST_FOLLOW_UPS = 3
# So short a question seldom names its own subject.
ELLIPTICAL_WORDS = 3

_NAMES_SYMPTOM = re.compile(
    r"\b(?:a?sleep|slept|insomnia|tired|energy|exhaust|fatigue|appetite|eat(?:ing|en)?\b|food|mood|depress|hopeless"
    r"|enjoy|interest\b|pleasure|concentrat|focus|restless|fidget|slowed|guilt|failure|about yourself|suicid)"
)
_POINTS_BACK = re.compile(
    r"\b(?:that(?:'s)?|those|it(?:'s)?|this(?! (?:week|month|morning))|them|so far|since when|how (?:often|many|long"
    r"|much|frequent\w*|bad|so)|often|days|nights|evenings|mornings|daily|every|fortnight|fourteen|out of|would you say"
    r"|go on|more about|and (?:now|lately|before)|what about now|in what way|meaning|number|roughly"
    r"|even|once|twice|any day|they|two weeks|last (?:week|time)|as well|too$|including)\b"
)
_TAKES_BACK = re.compile(
    r"\b(?:actually|sorry|i said|i meant?\b(?! ?,)(?= (?:to|it|that))|take (?:that|it) back|scratch that|tell a lie"
    r"|come to think|second thoughts?|hang on|wait|not (?:true|right|fair)|correct)"
)


class Exchange(Frozen):
    earlier: tuple[tuple[str, str], ...] = ()
    """Questions and answers, shortened. They explain this exchange and are no evidence themselves."""
    question: str
    answer: str


class UnitInContext(Unit):
    """A unit as the roles get it. Traces store plain units."""

    exchange: Exchange


def in_context(units: Sequence[Unit]) -> dict[str, Exchange]:
    """By unit. Most stand alone, so that one answer cannot colour the next and little is read twice."""
    leans = [bool(unit.topic) or leans_on_earlier_talk(unit.question, unit.answer) for unit in units]
    exchanges = {}
    for position, unit in enumerate(units):
        opening = position
        while opening and leans[opening] and position - opening < MOST_FOLLOW_UPS:
            opening -= 1
        earlier = [units[each] for each in sorted({opening, position - 1}) if opening <= each < position]
        exchanges[unit.id] = Exchange(
            earlier=tuple(
                (
                    last_words(each.question, EARLIER_QUESTION_WORDS),
                    last_words(each.answer, EARLIER_ANSWER_WORDS // len(earlier)),
                )
                for each in earlier
            ),
            question=last_words(unit.question, QUESTION_WORDS),
            answer=unit.answer,
        )
    return exchanges


def leans_on_earlier_talk(question: str, answer: str) -> bool:
    asked = words(question)[-EARLIER_QUESTION_WORDS:]
    if _NAMES_SYMPTOM.search(" ".join(asked)):
        return False
    opening = " ".join(words(answer)[:EARLIER_QUESTION_WORDS])
    return 0 < len(asked) <= ELLIPTICAL_WORDS or bool(
        _POINTS_BACK.search(" ".join(asked)) or _TAKES_BACK.search(opening)
    )
