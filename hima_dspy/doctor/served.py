"""Whether one server can be trusted with a study."""

from collections.abc import Iterator
from typing import Any

from dspy.utils.exceptions import LMAuthError, LMError, LMInvalidRequestError, LMTimeoutError, LMUnsupportedModelError

from hima_dspy.core.errors import ModelError
from hima_dspy.doctor.context import check_context
from hima_dspy.doctor.listing import Listing
from hima_dspy.doctor.probes import AGAINST_THE_SCHEMA, SCORE
from hima_dspy.doctor.results import Result, completed, failed, passed, warned
from hima_dspy.models.failures import explain_failure, is_overflow, is_unreachable
from hima_dspy.models.generating import check_finished
from hima_dspy.models.logprobs import number_probabilities
from hima_dspy.models.served import TOP_LOGPROBS

CHECKS = ("reachable", "model", "schema", "logprobs", "context", "truncation")
_MAX_NAMES = 5


def check_server(lm: Any, listing: Listing) -> Iterator[Result]:
    return completed(_checks(lm, listing), CHECKS)


def _checks(lm: Any, listing: Listing) -> Iterator[Result]:
    name = lm.model.partition("/")[2] or lm.model
    try:
        response = AGAINST_THE_SCHEMA.send(lm)
    except LMError as error:
        yield from _first_failure(error, name, listing)
        return
    yield passed("reachable", "It answers.")
    if listing and name not in listing:
        yield warned("model", f"It answers to {name} but lists {_names(listing)}. Check --model, which traces record.")
    else:
        yield passed("model", f"It {'lists' if listing else 'accepts'} {name}.")
    yield _schema(response)
    yield _logprobs(lm)
    yield from check_context(lm, listing.get(name) or (next(iter(listing.values())) if len(listing) == 1 else None))


def _first_failure(error: LMError, name: str, listing: Listing) -> Iterator[Result]:
    cause = explain_failure(error)
    if is_unreachable(error) or isinstance(error, LMAuthError | LMTimeoutError):
        yield failed("reachable", cause)
    elif listing and name not in listing and not is_overflow(error):
        yield passed("reachable", "It answers.")
        yield failed("model", f"{cause} It lists {_names(listing)}.")
    elif isinstance(error, LMInvalidRequestError | LMUnsupportedModelError) or is_overflow(error):
        yield passed("reachable", "It answers.")
        is_unknown = isinstance(error, LMUnsupportedModelError)
        yield failed("context" if is_overflow(error) else "model" if is_unknown else "schema", cause)
    else:
        yield failed("reachable", cause)


def _schema(response: Any) -> Result:
    try:
        check_finished(response)
    except ModelError as error:
        return failed("schema", str(error))
    if AGAINST_THE_SCHEMA.reply_in(response):
        return passed("schema", "It kept to a strict JSON schema against the prompt's wishes.")
    return failed("schema", "Its reply broke the JSON schema. Use a server that enforces schemas, such as vLLM.")


def _logprobs(lm: Any) -> Result:
    try:
        response = SCORE.send(lm, logprobs=True)
    except LMInvalidRequestError:
        return failed("logprobs", f"It rejects a call that asks for {TOP_LOGPROBS} logprobs. Raise its --max-logprobs.")
    except LMError as error:
        return failed("logprobs", explain_failure(error))
    if number_probabilities(SCORE.slots, SCORE.reply_in(response), response.logprobs or ()):
        return passed("logprobs", "They give a score's distribution.")
    return warned(
        "logprobs",
        f"{'They give no distribution over the scores' if response.logprobs else 'It sends none'}, so confidence "
        "will be the model's stated figure. vLLM and llama-server supply them.",
    )


def _names(listing: Listing) -> str:
    return ", ".join(list(listing)[:_MAX_NAMES]) + (" and others" if len(listing) > _MAX_NAMES else "")
