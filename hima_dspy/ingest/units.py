"""Turns to question-and-answer units. No model is involved."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from hima_dspy.core.interview import Turn, Unit
from hima_dspy.core.text import Span, sentence_spans, words

# A longer answer becomes several units, so that the router's caps bound what a specialist reads.
MAX_ANSWER_WORDS = 200
# After a shorter pause the interviewer is still asking; nobody had the chance to answer.
TURN_GAP_SECONDS = 2.0
# "Take your time." leaves the question before it standing.
MAX_REASSURANCE_WORDS = 4

_ACKNOWLEDGEMENTS = frozenset(
    "ah alright cool er fine good great hm hmm huh i k mhm mm mm-hm mm-hmm mmm oh ohh ok okay right see sure uh uh-huh "
    "um yeah yep yes".split()
)
# A question made only of these words names no subject of its own.
_FOLLOW_UP_WORDS = _ACKNOWLEDGEMENTS | frozenset(
    "a about all an and any are bad been begin bit can could day days did do does each else every example explain for "
    "give go going had happen happened happening happens has have how how's in is it it's last like little long "
    "many me mean more most much nearly night nights of often on or over past please really say since so some start "
    "started tell that that's the then think this time times two was way week weeks what what's when why would "
    "you bother bothered couple feel feeling felt few fortnight fourteen half month months out per roughly seven "
    "several than typical usually".split()
)
_REQUEST_WORDS = frozenset("describe explain how talk tell what what's when where who why".split())
_POINTS_BACK = frozenset("example explain it it's long many mean more much often on since that that's this why".split())


def build_units(turns: Sequence[Turn]) -> list[Unit]:
    units: list[Unit] = []
    primary = ""
    for question, indices in _exchanges(turns):
        is_follow_up = _is_follow_up(question)
        primary = primary if is_follow_up else question
        answer = " ".join(turns[index].text for index in indices)
        ends = list(accumulate(len(turns[index].text) + 1 for index in indices))
        for start, end in _pieces(answer):
            spoken = [
                index
                for index, turn_end in zip(indices, ends, strict=True)
                if turn_end - len(turns[index].text) - 1 < end and turn_end > start
            ]
            units.append(
                Unit(
                    id=f"QA{len(units) + 1:03}",
                    question=question,
                    topic=primary if is_follow_up else "",
                    answer=answer[start:end],
                    turns=tuple(spoken),
                    start=turns[spoken[0]].start,
                    end=turns[spoken[-1]].end,
                )
            )
    return units


def _exchanges(turns: Sequence[Turn]) -> Iterator[tuple[str, list[int]]]:
    """Each question with the positions of the participant's turns that answer it."""
    asking: list[Turn] = []
    answer: list[int] = []
    for index, turn in enumerate(turns):
        if turn.role == "participant":
            answer.append(index)
        elif turn.role == "interviewer" and not _is_acknowledgement(turn.text):
            if answer:
                yield " ".join(asked.text for asked in asking), answer
                asking, answer = [], []
            elif asking and _moves_on(asking[-1], turn):
                asking = []
            asking.append(turn)
        elif turn.role == "other" and (answer or "?" in turn.text):
            # What follows may answer this speaker, so it must not be read as a "yes" to the interviewer.
            if answer:
                yield " ".join(asked.text for asked in asking), answer
            asking, answer = [], []
    if answer:
        yield " ".join(asked.text for asked in asking), answer


def _moves_on(earlier: Turn, later: Turn) -> bool:
    """Whether the interviewer left `earlier` unanswered, so that it must not colour the next answer."""
    if earlier.end is not None and later.start is not None and later.start - earlier.end < TURN_GAP_SECONDS:
        return False
    said = words(later.text)
    is_reassurance = "?" not in later.text and len(said) <= MAX_REASSURANCE_WORDS and not _REQUEST_WORDS & set(said)
    return not (is_reassurance or _is_follow_up(later.text))


def _is_acknowledgement(text: str) -> bool:
    return "?" not in text and set(words(text)) <= _ACKNOWLEDGEMENTS


def _is_follow_up(question: str) -> bool:
    used = {word for word in words(question) if not word.isdigit()} - _ACKNOWLEDGEMENTS
    return bool(question) and used <= _FOLLOW_UP_WORDS and (bool(used & _POINTS_BACK) or len(used) <= 2)


def _pieces(answer: str) -> list[Span]:
    pieces: list[Span] = []
    for start, end in sentence_spans(answer):
        if pieces and len(answer[pieces[-1][0] : end].split()) <= MAX_ANSWER_WORDS:
            pieces[-1] = (pieces[-1][0], end)
        else:
            pieces.append((start, end))
    return pieces
