"""Speech that is held in a table's own cells."""

from collections import Counter
from collections.abc import Sequence

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.labels import read_label
from hima_dspy.ingest.plain_text import read_plain_text
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, tidy


def read_answers(answers: Sequence[tuple[str, str]]) -> Transcript:
    """From pairs of a question, which may be empty, and its answer."""
    if not answers:
        raise InputError("The text is empty, so there is nothing to score.")
    if len(answers) == 1 and not answers[0][0] and _is_dialogue(answers[0][1]):
        return read_plain_text(answers[0][1])
    utterances = []
    for question, answer in answers:
        if question:
            utterances.append(Utterance("Interviewer", tidy(question), role="interviewer"))
        utterances.append(Utterance("Participant", tidy(answer), role="participant"))
    return Transcript(utterances)


def _is_dialogue(text: str) -> bool:
    """An essay may also have headings, such as "Sleep:" and "Work:", but they neither name roles nor take turns."""
    labels = [label for line in text.splitlines() if (label := read_label(" ".join(line.split())))]
    if not labels or not read_label(" ".join(text.splitlines()[0].split())):
        return False
    uses = Counter(label.key for label in labels)
    takes_turns = len(uses) > 1 and (max(uses.values()) > 1 or labels[0].text.endswith("?"))
    return takes_turns or any(role_in_name(name) in ("interviewer", "participant") for name in uses)
