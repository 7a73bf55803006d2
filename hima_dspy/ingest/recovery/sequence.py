"""The most likely run of speakers, given each piece's own evidence and how turns pass in a conversation."""

from collections.abc import Sequence
from itertools import pairwise
from math import log

from hima_dspy.core.text import ends_sentence
from hima_dspy.ingest.recovery.evidence import Evidence
from hima_dspy.ingest.recovery.passages import overlap

# What a change of speaker costs, in log odds. A new segment makes one a little more likely than not.
CHANGE_BETWEEN_SEGMENTS = -0.3
CHANGE_AT_QUESTION = 1.0
CHANGE_BETWEEN_SENTENCES = 3.0
CHANGE_WITHIN_SENTENCE = 5.0
# A question hands over the turn, and one person cannot overlap themselves.
ANSWER_BONUS = 1.5
OVERLAP_BONUS = 4.0
# Where fewer of the words are questions put to someone, the interviewer is mostly absent from the transcript.
USUAL_PROMPT_SHARE = 0.1
ABSENCE_WEIGHT = 4.0


def interviewer_speaks(evidence: Sequence[Evidence]) -> list[bool]:
    """Viterbi's algorithm. Each pair of scores is the participant's, then the interviewer's."""
    absence = _absence(evidence)
    odds = [each.log_odds + (0 if each.is_scripted else absence) for each in evidence]
    scores = [0.0, odds[0]]
    came_from = []
    for (before, after), own_odds in zip(pairwise(evidence), odds[1:], strict=True):
        change = _change_cost(before, after)
        answer = ANSWER_BONUS * (before.asks and not after.asks)
        to_participant = (scores[0], scores[1] - change + answer)
        to_interviewer = (scores[0] - change, scores[1] - answer)
        came_from.append((to_participant[1] > to_participant[0], to_interviewer[1] > to_interviewer[0]))
        scores = [max(to_participant), max(to_interviewer) + own_odds]
    path = [scores[1] > scores[0]]
    for step in reversed(came_from):
        path.append(step[path[-1]])
    return path[::-1]


def _absence(evidence: Sequence[Evidence]) -> float:
    prompted = sum(each.words for each in evidence if each.is_prompt)
    share = max(prompted, 1) / sum(each.words for each in evidence)
    return ABSENCE_WEIGHT * min(log(share / USUAL_PROMPT_SHARE), 0)


def _change_cost(before: Evidence, after: Evidence) -> float:
    earlier, later = before.piece.passage, after.piece.passage
    if earlier is not later:
        return CHANGE_BETWEEN_SEGMENTS - OVERLAP_BONUS * overlap(earlier.segments[-1], later.segments[0])
    if ends_sentence(before.piece.text.split()[-1]):
        is_known_question = after.is_prompt and after.meaning.match
        return CHANGE_AT_QUESTION if before.is_prompt or is_known_question else CHANGE_BETWEEN_SENTENCES
    # The rest of a question must not pass for its answer, so inside a sentence the answer has to announce itself.
    is_edge = (before.is_prompt and after.piece.opens_as_answer) or (
        after.is_scripted and not after.piece.text.endswith("?")
    )
    return CHANGE_AT_QUESTION if is_edge else CHANGE_WITHIN_SENTENCE
