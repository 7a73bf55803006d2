"""The invented calls that a server is checked with."""

from dataclasses import dataclass
from typing import Any

import dspy

from hima_dspy.core.errors import InvalidOutputError
from hima_dspy.core.seam import Passage
from hima_dspy.models.generating import send, strictly
from hima_dspy.models.schema import parse_reply, reply_schema
from hima_dspy.models.slots import Slot

SYSTEM = "Follow the instructions at the end of the message."
PET = "Quilliam"
_EXCHANGE = (
    'Interviewer: "And what did you do on the next day?"\n'
    'Participant: "I got up at seven, had some tea, and went for a walk by the canal. Then I read until it was dark."\n'
)


@dataclass(frozen=True)
class Probe:
    prompt: str
    choices: dict[str, tuple[Any, ...]]
    """The fields of the reply, with the values that each may take."""

    @property
    def slots(self) -> list[Slot]:
        return [Slot(name, "choice", Passage(text=""), None, options=each) for name, each in self.choices.items()]

    def send(self, lm: Any, *, logprobs: bool = False) -> Any:
        left_out = {} if logprobs else {"logprobs": None, "top_logprobs": None}
        with dspy.context(disable_history=True):
            return send(lm, {**strictly("Probe", reply_schema(self.slots)), **left_out}, SYSTEM, [self.prompt])

    def reply_in(self, response: Any) -> dict[str, Any]:
        """Empty unless it obeys the schema."""
        try:
            reply = parse_reply(response.text or "")
        except InvalidOutputError:
            return {}
        # By their text, since to Python true equals 1.
        is_permitted = all(repr(reply.get(name)) in map(repr, each) for name, each in self.choices.items())
        return reply if is_permitted and len(reply) == len(self.choices) else {}


# The prompt asks for what the schema forbids, so only a server that enforces the schema passes.
AGAINST_THE_SCHEMA = Probe(
    'Reply with exactly this: {"colour": "red", "score": 9, "extra": true}',
    {"colour": ("ochre", "teal"), "score": (0, 1, 2, 3)},
)
SCORE = Probe(
    'Participant: "I wake at four on most nights."\n\n'
    'Score their trouble sleeping from 0 (never) to 3 (every night). Reply in JSON, such as {"score": 1}.',
    {"score": (0, 1, 2, 3)},
)


def recall(exchanges: int) -> Probe:
    """Asks for a name that is given only at the start, which is the part that a server drops."""
    return Probe(
        f'Participant: "My tortoise is called {PET}."\n{_EXCHANGE * exchanges}\n'
        'What is the tortoise called? Reply in JSON, with the key "name".',
        {"name": ("Ambrose", "Dorcas", "Fenwick", "Hester", "Lysander", PET, "Tabitha", "Wilfred")},
    )
