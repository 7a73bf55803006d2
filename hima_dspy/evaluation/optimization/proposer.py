"""New instructions, as a few sentences of advice after a role's own.

A whole rewrite would take a small model minutes, and could drop what the metric cannot see, such as the watch for risk.
"""

import re
import time
from collections.abc import Sequence
from typing import Any

from dspy.utils.exceptions import LMError

from hima_dspy.core.errors import HimaError, ModelError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.text import ends_sentence, words
from hima_dspy.evaluation.call_cache import CallCache, StoredCall
from hima_dspy.evaluation.calls import sampling_settings
from hima_dspy.evaluation.optimization.budget import Budget, Halt
from hima_dspy.evaluation.optimization.wording import worded
from hima_dspy.models.adapter import HimaAdapter
from hima_dspy.models.failures import explain_failure, is_outage
from hima_dspy.models.generating import send
from hima_dspy.models.markers import defuse

CASES_SHOWN = 3
EMBEDDED_TOKENS = 96
MAX_SENTENCES = {"score": 2, "generate": 6}
MIN_SENTENCE_WORDS, MAX_SENTENCE_WORDS = 4, 80
# A proposal rests on several people, so it is cached under this name in place of one person's.
CACHED_AS = "optimizer proposals"

_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_MARKUP = re.compile(r"^\s*(?:```.*|#.*|[-*•]\s|\d+[.)]\s)|\*\*|</?\w+>", re.MULTILINE)
_LABEL = re.compile(r"^(?:\w+ ){0,2}advice:\s*", re.IGNORECASE)


class Proposer:
    def __init__(self, lm: Any, cache: CallCache, budget: Budget) -> None:
        self._lm, self._cache, self._budget = lm, cache, budget
        self.model = HimaAdapter().describe(lm)
        self.used = self.useless = 0
        self.failure = ""

    @property
    def left(self) -> int:
        return self._budget.proposals - self.used

    def propose(self, own: str, current: str, cases: Sequence[str], tip: str = "") -> str | None:
        """`current` is the role's `own` instructions, perhaps with earlier advice. None if nothing usable came."""
        if not self.left:
            return None
        self._budget.check()
        self.used += 1
        limit = MAX_SENTENCES[self.model.reading]
        request = worded(
            "proposer",
            "request",
            instructions=own,
            guidance=current.removeprefix(own).strip(),
            cases=cases[:CASES_SHOWN],
            tip=tip,
            sentences=limit,
        )
        advice = " ".join(usable_sentences(self._reply(defuse(request)), request)[:limit])
        self.useless += not advice
        return f"{own}\n\n{advice}" if advice else None

    def _reply(self, request: str) -> str:
        system = worded("proposer", "system")
        key = fingerprint(self.model, sampling_settings(self._lm), system, request)
        if stored := self._cache.get(CACHED_AS, key):
            return str(stored.outputs.get("text", ""))
        options = {"max_tokens": EMBEDDED_TOKENS} if self.model.reading == "score" else {}
        started = time.monotonic()
        try:
            response = send(self._lm, options, system, [request])
        except LMError as error:
            # DSPy wraps the embedded model's errors. A server's message is dropped, since it can echo the prompt.
            self.failure = str(error.__cause__) if isinstance(error.__cause__, HimaError) else explain_failure(error)
            if is_outage(ModelError(self.failure)):
                self._budget.close(ModelError(f"The proposer {self.model.name} failed. {self.failure}"))
                raise Halt from None
            return ""
        text, tokens = response.text or "", (response.usage.input_tokens, response.usage.output_tokens)
        seconds = time.monotonic() - started
        stored = StoredCall(outputs={"text": text}, probabilities={}, refused=[], tokens=tokens, seconds=seconds)
        self._cache.put(CACHED_AS, key, stored)
        return text


def usable_sentences(reply: str, request: str) -> list[str]:
    """Whole sentences, once each, that do not merely echo the request. What was cut off never ends a sentence."""
    known, usable = f" {' '.join(words(request))} ", []
    for line in _MARKUP.sub("", _THOUGHTS.sub("", reply)).splitlines():
        pending: list[str] = []
        for word in _LABEL.sub("", line.strip()).split():
            pending.append(word)
            if ends_sentence(word):
                sentence, pending = " ".join(pending), []
                said = words(sentence)
                if MIN_SENTENCE_WORDS <= len(said) <= MAX_SENTENCE_WORDS and f" {' '.join(said)} " not in known:
                    usable.append(sentence)
                    known += f"{' '.join(said)} "
    return usable
