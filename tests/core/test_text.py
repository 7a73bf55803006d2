import pytest

from hima_dspy.core.text import MAX_SENTENCE_WORDS, sentence_spans


@pytest.mark.parametrize(
    "sentences",
    [
        ["I saw Dr. Patel.", "She gave me 2.5 mg!", "Why?"],
        ['He said "rest."', "So did I.", "No luck"],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_speech_without_punctuation_is_split_evenly_and_nothing_is_lost():
    text = " ".join(map(str, range(2 * MAX_SENTENCE_WORDS + 3)))
    pieces = [text[start:end] for start, end in sentence_spans(text)]
    assert [len(piece.split()) for piece in pieces] == [31, 31, 31]
    assert " ".join(pieces) == text
