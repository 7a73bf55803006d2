"""Unlabelled segments to the interviewer's and the participant's turns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby

from hima_dspy.core.errors import InputError
from hima_dspy.core.text import sentence_spans
from hima_dspy.ingest.reader import as_monologue
from hima_dspy.ingest.recovery.evidence import Evidence, weigh
from hima_dspy.ingest.recovery.inventory import Question
from hima_dspy.ingest.recovery.meaning import Embed, MeaningReader
from hima_dspy.ingest.recovery.passages import join_passages
from hima_dspy.ingest.recovery.pieces import cut_pieces
from hima_dspy.ingest.recovery.sequence import interviewer_speaks
from hima_dspy.ingest.speech import Utterance
from hima_dspy.ingest.speech_acts import is_worded_as_question


class TurnRecovery:
    """A `Recover` for the reader. The embedding model is loaded when first needed."""

    def __init__(self, load_embedder: Callable[[], Embed], inventory: Sequence[Question], embedder: str = "") -> None:
        # What its results depend on, for cache keys.
        self.settings = (embedder, inventory)
        self._load_embedder = load_embedder
        self._inventory = inventory

    @cached_property
    def _read(self) -> MeaningReader:
        return MeaningReader(self._load_embedder(), self._inventory)

    def weigh(self, segments: Sequence[Utterance]) -> list[Evidence]:
        pieces = cut_pieces(join_passages(segments), self._read)
        return list(map(weigh, pieces, self._read([piece.text for piece in pieces])))

    def __call__(self, segments: Sequence[Utterance], warnings: list[str]) -> list[Utterance]:
        if not any(_may_ask(segment.text) for segment in segments):
            return as_monologue(segments, warnings)
        evidence = self.weigh(segments)
        decided = list(zip(interviewer_speaks(evidence), evidence, strict=True))
        asked = [each for is_interviewer, each in decided if is_interviewer]
        if not _has_interviewer(asked):
            return as_monologue(segments, warnings)
        if len(asked) == len(evidence):
            raise InputError(
                "The file names no speakers, and all of it reads as an interviewer's questions. If these are the "
                "participant's words, put 'Participant:' before them."
            )
        share = sum(each.words for each in asked) / sum(each.words for each in evidence)
        warnings.append(
            f"The file names no speakers, so they were inferred from the words, and {share:.0%} went to the "
            "interviewer. Some will be wrong: check and correct them with 'hima-dspy turns --export'."
        )
        runs = groupby(decided, key=lambda pair: pair[0])
        return [_turn([each for _, each in run], is_interviewer) for is_interviewer, run in runs]


def _may_ask(text: str) -> bool:
    return "?" in text or any(is_worded_as_question(text[start:end]) for start, end in sentence_spans(text))


def _has_interviewer(asked: Sequence[Evidence]) -> bool:
    """An essay may put one question to its reader, in the middle of a paragraph."""
    prompts = [each for each in asked if each.is_prompt]
    return len(prompts) > 1 or any(each.is_scripted or each.piece.span[0] == 0 for each in prompts)


def _turn(run: Sequence[Evidence], is_interviewer: bool) -> Utterance:
    first, last = run[0].piece, run[-1].piece
    start, end = first.passage.time_at(first.span[0]), last.passage.time_at(last.span[1])
    if start is not None and end is not None:
        end = max(start, end)
    text = " ".join(each.piece.text for each in run)
    if not is_interviewer:
        return Utterance("Participant", text, start, end, role="participant")
    # A question that the inventory does not know is left to the rule for labelled transcripts.
    types = {each.meaning.match and each.meaning.match.type for each in run if each.asks}
    is_follow_up = True if types == {"follow-up"} else False if "primary" in types else None
    return Utterance("Interviewer", text, start, end, role="interviewer", is_follow_up=is_follow_up)
