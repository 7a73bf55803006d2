"""The base of every stored record, with its hash and its validation errors."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_jsonable_python

_MAX_PROBLEMS = 3


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def fingerprint(*values: object) -> str:
    """A hash that is the same on every machine and in every run."""
    canonical = json.dumps(to_jsonable_python(values), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]


def explain(error: ValidationError, *, name_extras: bool = False) -> str:
    """Say what is wrong and where. Values and unknown keys are left out, since they may be interview text."""
    problems = []
    for problem in error.errors():
        is_hidden = problem["type"] == "extra_forbidden" and not name_extras
        place = ".".join(map(str, problem["loc"][:-1] if is_hidden else problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(list(dict.fromkeys(problems))[:_MAX_PROBLEMS])


def newer_format(stored: object, known: int) -> int | None:
    """The format of a parsed file, if it is later than the one that this release writes."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    return version if isinstance(version, int) and version > known else None
