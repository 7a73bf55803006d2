"""Whether a server reads all of a long prompt."""

from collections.abc import Iterator
from typing import Any

from dspy.utils.exceptions import LMError

from hima_dspy.doctor.probes import PET, SYSTEM, recall
from hima_dspy.doctor.results import Result, failed, passed, warned
from hima_dspy.models.failures import explain_failure, is_overflow
from hima_dspy.models.generating import RAISE_CONTEXT, SMALLEST_CONTEXT, fewest_tokens

# About 6,000 tokens, as in a long interview.
EXCHANGES = 135
# Tokens merge differently where texts meet.
_TOLERANCE = 0.02


def check_context(lm: Any, stated: int | None) -> Iterator[Result]:
    responses = []
    try:
        for exchanges in (1, 2, EXCHANGES):
            responses.append(recall(exchanges).send(lm))
    except LMError as error:
        yield failed("context", explain_failure(error) + (f" It states {stated} tokens." if stated else ""))
        if is_overflow(error):
            yield passed("truncation", "It refuses a prompt that is too long, and does not cut it.")
        return
    one, two, read = (each.usage.input_tokens or 0 for each in responses)
    # The exchanges are all alike, so two short prompts tell how many tokens the long one has.
    is_counted = 0 < one < two
    sent = one + (two - one) * (EXCHANGES - 1) if is_counted else fewest_tokens(SYSTEM, recall(EXCHANGES).prompt)
    if (is_counted or read >= SMALLEST_CONTEXT) and read < sent * (1 - _TOLERANCE):
        yield failed("context", f"It holds only {read} tokens of prompt. {RAISE_CONTEXT}")
        yield failed("truncation", f"It silently cut a prompt of {sent} tokens or more to {read}. {RAISE_CONTEXT}")
        return
    yield _room(stated, max(sent, read), lm.kwargs["max_tokens"])
    near, _, far = (recall(0).reply_in(each).get("name") == PET for each in responses)
    yield _truncation(read if is_counted else None, recalls_near=near, recalls_far=far)


def _room(stated: int | None, prompt: int, reply: int) -> Result:
    if stated is None:
        return passed("context", f"It accepts a prompt of {prompt} tokens or more, and does not state its limit.")
    if stated < prompt:
        return failed("context", f"It states {stated} tokens, and a long interview has {prompt}. {RAISE_CONTEXT}")
    if stated < prompt + reply:
        return warned("context", f"{stated} tokens leave a long interview's reply little room. {RAISE_CONTEXT}")
    return passed("context", f"{stated} tokens.")


def _truncation(read: int | None, *, recalls_near: bool, recalls_far: bool) -> Result:
    forgets = recalls_near and not recalls_far
    if read and forgets:
        return warned(
            "truncation",
            f"It counts all {read} tokens of a long prompt, but the model missed a name at its start. "
            "Check the server's context length, or use a stronger model.",
        )
    if read:
        return passed("truncation", f"It read all {read} tokens of a long prompt.")
    if forgets:
        return failed("truncation", f"The model recalls the start of a short prompt only. {RAISE_CONTEXT}")
    seen = "The model recalled a long prompt's start, but the server" if recalls_far else "It"
    return warned(
        "truncation",
        f"{seen} does not count prompt tokens, so a cut during a study would go unnoticed. Turn on its usage report.",
    )
