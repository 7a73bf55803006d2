"""Speech that is held in a table's own cells."""

from collections import Counter
from collections.abc import Sequence

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.headed_text import find_names
from hima_dspy.ingest.labels import read_label
from hima_dspy.ingest.plain_text import read_plain_text
from hima_dspy.ingest.roles import role_in_name
from hima_dspy.ingest.speech import Transcript, Utterance, tidy


def read_answers(answers: Sequence[tuple[str, str]]) -> Transcript:
    """From pairs of a question, which may be empty, and its answer."""
    if not answers:
        raise InputError("The text is empty, so there is nothing to score.")
    if holds_dialogue(answers):
        return read_plain_text(answers[0][1])
    utterances = []
    for question, answer in answers:
        if question:
            utterances.append(Utterance("Interviewer", tidy(question), role="interviewer"))
        utterances.append(Utterance("Participant", tidy(answer), role="participant"))
    return Transcript(utterances)


def holds_dialogue(answers: Sequence[tuple[str, str]]) -> bool:
    """An essay may also have headings, such as "Sleep:" and "Work:", but they neither name roles nor take turns."""
    if len(answers) != 1 or answers[0][0]:
        return False
    lines = [line for raw in answers[0][1].splitlines() if (line := raw.strip())]
    if len({label.key for label in find_names(lines).values()}) > 1:
        return True
    labels = [label for line in lines if (label := read_label(" ".join(line.split())))]
    uses = Counter(label.key for label in labels)
    roles = set(map(role_in_name, uses)) & {"interviewer", "participant"}
    asks = len(uses) > 1 and any(label.text.endswith("?") for label in labels)
    comes_back = len(uses) > 1 and max(uses.values()) > 1
    if labels and read_label(" ".join(lines[0].split())):
        return bool(roles) or comes_back or (asks and labels[0].text.endswith("?"))
    # Under a title it takes more, since an essay may quote someone.
    return len(roles) > 1 or (asks and (comes_back or bool(roles)))
