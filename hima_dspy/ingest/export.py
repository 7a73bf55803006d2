"""An interview's turns as a table to correct. `turn_table` reads it back."""

import csv
from io import StringIO

from hima_dspy.core.interview import Interview
from hima_dspy.ingest.turn_table import EXPORT_FORMAT, guarded
from hima_dspy.ingest.units import exchanges

EXPORT_SUFFIX = ".turns.csv"


def turns_csv(interview: Interview) -> str:
    has_topic = {unit.turns[0]: bool(unit.topic) for unit in reversed(interview.units)}
    question_types = {
        asking[-1]: "follow-up" if has_topic.get(answering[0]) else "primary"
        for asking, answering in exchanges(interview.turns)
        if asking
    }
    table = StringIO()
    # The byte-order mark makes Excel read the file as UTF-8.
    table.write("\ufeff")
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["role", "speaker", "start", "end", "text", "question_type", "format"])
    for index, turn in enumerate(interview.turns):
        speaker, text = guarded(turn.speaker), guarded(turn.text)
        writer.writerow([turn.role, speaker, turn.start, turn.end, text, question_types.get(index), EXPORT_FORMAT])
    return table.getvalue()
