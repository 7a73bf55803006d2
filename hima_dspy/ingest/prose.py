"""Text with no speakers' names: an essay, or a recogniser's lines."""

import re
from collections.abc import Sequence

from hima_dspy.core.text import ends_sentence, words
from hima_dspy.ingest.labels import BRACKETED_TIME, read_time
from hima_dspy.ingest.speech import NotATranscriptError, Utterance

# Fewer full stops than this means that the writer uses none, so each line stands alone.
MAX_WORDS_PER_SENTENCE = 60
# This many words with no "I" or "my" are a document, not someone talking about themselves.
MAX_IMPERSONAL_WORDS = 100
_FIRST_PERSON = re.compile(r"(?<![(\w])(?:i|im|ive|me|my|myself)(?![)\w])", re.IGNORECASE)


def read_prose(lines: Sequence[tuple[int, str]]) -> list[Utterance]:
    text = " ".join(line for _, line in lines)
    word_count = len(words(text))
    if word_count > MAX_IMPERSONAL_WORDS and not _FIRST_PERSON.search(text):
        raise NotATranscriptError(
            "The text names no speakers and nobody says 'I' or 'my', so it does not look like an interview in "
            "English. If it is one, start each turn with 'Speaker:'."
        )
    is_punctuated = sum(map(ends_sentence, text.split())) * MAX_WORDS_PER_SENTENCE > word_count
    segments: list[tuple[int, float | None, float | None, list[str]]] = []
    time = None
    for number, line in lines:
        if stamp := BRACKETED_TIME.match(line):
            segments.append((number, read_time(stamp[1]), read_time(stamp[2] or ""), [line[stamp.end() :]]))
        elif (alone := read_time(line)) is not None and (
            not segments or segments[-1][1] is not None or line.count(":") > 1
        ):
            time = alone
        elif segments and time is None and _is_wrapped(segments[-1][3][-1], is_punctuated):
            segments[-1][3].append(line)
        else:
            segments.append((number, time, None, [line]))
            time = None
    return [Utterance("", " ".join(parts), start, end, number) for number, start, end, parts in segments]


def _is_wrapped(previous: str, is_punctuated: bool) -> bool:
    return not previous or (is_punctuated and not ends_sentence(previous.split()[-1]))
