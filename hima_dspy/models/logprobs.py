"""Recover each score's distribution from the log-probabilities of a generated reply."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from hima_dspy.models.slots import Slot

# An unescaped quote mark never stands inside a JSON string, so only real fields match.
_DIGIT_FIELD = re.compile(r'(?<!\\)"(\w+)"\s*:\s*(\d)(?![\d.])')
# Below this, the alternatives we were sent say too little about the scores.
MIN_COVERED_MASS = 0.5


def keep_scores(tokens: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A server's token records, with each run that cannot be a score joined into one without alternatives."""
    texts = [token["token"] for token in tokens]
    ends = list(accumulate(map(len, texts)))
    scores = {bisect_right(ends, match.start(2)) for match in _DIGIT_FIELD.finditer("".join(texts))}
    kept = []
    for is_score, places in groupby(range(len(tokens)), scores.__contains__):
        run = [tokens[place] for place in places]
        if not is_score:
            text, logprob = "".join(each["token"] for each in run), sum(each["logprob"] for each in run)
            run = [{"token": text, "logprob": logprob, "top_logprobs": []}]
        kept += run
    return kept


def number_probabilities(slots: Sequence[Slot], reply: dict[str, Any], tokens: Sequence[Any]) -> dict[str, list[float]]:
    """By path, in the order of the slot's options. A number that cannot be located is left out."""
    numbers = list(_numbers(slots, reply))
    names = {slot.name for slot, _ in numbers}
    found = [match for match in _DIGIT_FIELD.finditer("".join(token.token for token in tokens)) if match[1] in names]
    # A model's reasoning comes before its reply, and may hold drafts of it.
    found = found[len(found) - len(numbers) :]
    if [(match[1], int(match[2])) for match in found] != [(slot.name, value) for slot, value in numbers]:
        return {}
    ends = list(accumulate(len(token.token) for token in tokens))
    distributions = {}
    for (slot, _), match in zip(numbers, found, strict=True):
        token = tokens[bisect_right(ends, match.start(2))]
        masses = [
            sum(math.exp(each.logprob) for each in token.top if each.token.strip(' \n":,}') == str(option))
            for option in slot.options
        ]
        if sum(masses) >= MIN_COVERED_MASS:
            distributions[slot.path] = [mass / sum(masses) for mass in masses]
    return distributions


def _numbers(slots: Sequence[Slot], reply: dict[str, Any]) -> Iterator[tuple[Slot, int]]:
    by_name = {slot.name: slot for slot in slots}
    for name, value in reply.items():
        if isinstance(value, dict):
            yield from _numbers(by_name[name].children, value)
        elif by_name[name].kind == "choice" and type(value) is int:
            yield by_name[name], value
