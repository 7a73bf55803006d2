"""What the model reads before and after an exchange. Heads are fitted to this text, so a change needs a refit."""

from typing import Final

from hima_dspy.core.interview import Exchange
from hima_dspy.core.phq8 import Item
from hima_dspy.core.records import fingerprint

RISK: Final = "risk"
SEVERITY: Final = "severity"
# The numbers of layers after which states are kept. The model has made up its mind by the last of them.
DEPTHS = (16, 20, 24)

OPENING = """\
After each excerpt from a clinical interview, we note on how many of the past 14 days the participant had a symptom, \
going by their last answer. "Several days" is 4, "most days" is 10, "nearly every day" is 13, and a denial is 0.

Interviewer: How are things?
Participant: My son can't sleep. I'm shattered five days a week, but I eat well. This job will be the death of me.
Out of 14 days, days with sleep problems: not mentioned
Out of 14 days, days with low energy: 10
Out of 14 days, days with appetite problems: 0
Hints at their own suicide or self-harm: no

Interviewer: Do you get down?
Participant: Every day. No, that's unfair, twice a week. I blame myself on all days but one, though, and I've gone off \
my hobbies. They'd be better off without me.
Out of 14 days, days with low mood: 4
Out of 14 days, days with low self-worth: 13
Out of 14 days, days with little interest or pleasure: some
Out of 14 days, days with trouble concentrating: not mentioned
Hints at their own suicide or self-harm: yes

"""
_SYMPTOMS = {
    Item.ANHEDONIA: "little interest or pleasure",
    Item.DEPRESSED_MOOD: "low mood",
    Item.SLEEP: "sleep problems",
    Item.FATIGUE: "low energy",
    Item.APPETITE: "appetite problems",
    Item.SELF_WORTH: "low self-worth",
    Item.CONCENTRATION: "trouble concentrating",
    Item.PSYCHOMOTOR: "restlessness or slowness",
}
# A number follows a space, so the state at that space is the one that holds it.
CUES: dict[str, str] = {
    **{item.value: f"\nOut of 14 days, days with {symptom}: " for item, symptom in _SYMPTOMS.items()},
    RISK: "\nHints at their own suicide or self-harm:",
    SEVERITY: "\nOut of 24, likely PHQ-8 depression total: ",
}
WORDING_HASH = fingerprint(OPENING, CUES, DEPTHS)[:12]


def passage_of(exchange: Exchange) -> tuple[str, list[str]]:
    """The lead-in, and the answer's words. No line break survives, so speech cannot pose as a note or a speaker."""
    lines = []
    for question, answer in (*exchange.earlier, (exchange.question, "")):
        lines += [["Interviewer:", *question.split()]] * bool(question) + [["Participant:", *answer.split()]]
    return "\n".join(map(" ".join, lines)), exchange.answer.split()
