"""A question and its answer, with as much of the talk before them as it takes to understand them."""

import re
from collections.abc import Sequence

from hima_dspy.core.frozen import Frozen
from hima_dspy.core.interview import Unit
from hima_dspy.core.text import last_words, words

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
