"""Take the speakers' names off a labelled interview, and count how many words get their role back."""

import re
from collections import Counter

from hima_dspy.core.text import sentence_spans
from hima_dspy.ingest.speech import Utterance

# Whisper's segments hold about this many words.
SEGMENT_WORDS = 15


def as_spoken(turns):
    return [Utterance("", turn.text, turn.start, turn.end) for turn in turns]


def untimed(turns):
    return [Utterance("", turn.text) for turn in turns]


def unpunctuated(turns):
    return [Utterance("", " ".join(map(_bare, turn.text.split()))) for turn in turns]


def run_together(turns):
    """Whole sentences packed into segments with no regard to who speaks."""
    segments = [[]]
    for turn in turns:
        for start, end in sentence_spans(turn.text):
            if len(segments[-1]) >= SEGMENT_WORDS:
                segments.append([])
            segments[-1] += turn.text[start:end].split()
    return [Utterance("", " ".join(segment)) for segment in segments]


def as_captions(turns):
    """Lines of seven words, broken anywhere but ending where a turn does."""
    return [
        Utterance("", " ".join(said[first : first + 7]))
        for said in (turn.text.split() for turn in turns)
        for first in range(0, len(said), 7)
    ]


def _bare(word):
    return re.sub(r"[.,?!]", "", word.lower()) or word


def confusion(turns, recovered):
    """Words by (true role, given role). Fails if a word was lost, added or moved."""
    truth, given = ([(word, turn.role) for turn in each for word in turn.text.split()] for each in (turns, recovered))
    assert [_bare(word) for word, _ in truth] == [_bare(word) for word, _ in given]
    return Counter((true, role) for (_, true), (_, role) in zip(truth, given, strict=True))


def share_right(counts):
    return sum(count for (true, given), count in counts.items() if true == given) / counts.total()
