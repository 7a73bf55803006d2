"""What an optimizer learnt, as a prompt variant stores it. It may quote participants."""

from typing import Any, Final, Literal

from pydantic import Field, ValidationError

from hima_dspy.core.errors import PromptError
from hima_dspy.core.fitted import Fitted
from hima_dspy.core.frozen import Frozen, explain, newer_format
from hima_dspy.core.phq8 import Item

FORMAT_VERSION: Final = 2
TUNING_FILE = "optimized.yaml"
# Beside it, where the heads were refitted and the prompts left alone.
HEADS_FILE = "readouts.npz"
READOUTS = "readouts"


class TunedRole(Frozen):
    items: tuple[Item, ...] = ()
    """Those of a specialist. Another method's specialist of the same name may own others."""
    templates_hash: str
    """The role's prompt hash without any tuning."""
    instructions: str | None = None
    """Plain text, and not a template. Without it, the template's instructions stand."""
    demonstrations: tuple[dict[str, Any], ...] = ()
    """Each has a value for every input and output of the role."""


class Tuning(Frozen):
    format_version: Literal[1, 2]
    sensitive: Literal[True]
    edition: int = 1
    """Of the default prompts beneath it. Format 1 does not name it."""
    optimizer: str
    method: str
    roles: dict[str, TunedRole] = Field(repr=False)
    fitted: Fitted


def read_tuning(stored: object, where: str) -> Tuning:
    if version := newer_format(stored, FORMAT_VERSION):
        raise PromptError(f"{where}: {TUNING_FILE} has format {version}, which is newer than this hima-dspy. Upgrade.")
    try:
        return Tuning.model_validate(stored)
    except ValidationError as error:
        raise PromptError(f"{where}: {TUNING_FILE} is damaged: {explain(error)}. Optimize again.") from None
