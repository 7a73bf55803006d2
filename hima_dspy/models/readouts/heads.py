"""A set of trained heads, as one file, and the model that it belongs to."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from io import BytesIO
from typing import Any, Self
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from pydantic import ValidationError

from hima_dspy.core.errors import UsageError
from hima_dspy.core.phq8 import Item
from hima_dspy.core.records import Frozen, fingerprint, newer_format, parse_json
from hima_dspy.models.readouts.cues import RISK, WORDING_HASH
from hima_dspy.models.readouts.linear import Linear

FORMAT_VERSION = 1
# Raise it when the code between hidden states and drafts changes, so that no cached call or calibrator outlives it.
RULES_VERSION = 1
TOPICS = (*(item.value for item in Item), RISK)
STANCES = ("silent", "denied", "present")
MARKS = ("stated", "since", "physical", "corrects")
# The name of all heads that are not shipped ones.
REFITTED = "refitted"
_ABOUT = "about.json"
_PARTS = ("topics", "stance", "frequency", "marks", "risk", "severity")


class About(Frozen):
    format_version: int = FORMAT_VERSION
    name: str
    base_model: str
    weights: str
    """The signature of the base model's weights."""
    wording: str = WORDING_HASH


@dataclass(frozen=True, eq=False)
class Heads:
    about: About
    topics: Linear
    """From a clause to each of `TOPICS`."""
    stance: Linear
    """This and the next two serve all items, each from its own cue and clauses."""
    frequency: Linear
    """Scores 1 to 3, given that the symptom is present."""
    marks: Linear
    risk: Linear
    severity: Linear
    """From a whole answer and its cue to a PHQ-8 total."""

    @cached_property
    def id(self) -> str:
        return f"{self.about.name} {fingerprint(RULES_VERSION, self.to_bytes().hex())[:12]}"

    def to_bytes(self) -> bytes:
        """What `numpy.load` opens, with no timestamp, so that the same heads are the same file."""
        with ZipFile(content := BytesIO(), "w") as archive:
            archive.writestr(ZipInfo(_ABOUT), self.about.model_dump_json(indent=1))
            for part in _PARTS:
                for name, values in vars(getattr(self, part)).items():
                    with archive.open(ZipInfo(f"{part}.{name}.npy"), "w") as file:
                        np.save(file, values.astype("<f4"))
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            with np.load(BytesIO(content), allow_pickle=False) as stored:
                if version := newer_format(about := parse_json(stored[_ABOUT]), FORMAT_VERSION):
                    raise UsageError(f"These heads have format {version}, which is newer than this hima-dspy. Upgrade.")
                parts = {part: Linear(stored[f"{part}.weights"], stored[f"{part}.bias"]) for part in _PARTS}
            heads = cls(About.model_validate(about), **parts)
        except (BadZipFile, EOFError, KeyError, TypeError, ValidationError, ValueError):
            raise UsageError("The file of heads is damaged. Fit them again.") from None
        if heads.about.wording != WORDING_HASH:
            raise UsageError(f"The heads '{heads.about.name}' were fitted to other cues than these. Fit them again.")
        return heads


def heads_for(lm: Any, refitted: bytes | None = None) -> Heads | None:
    """None if no shipped heads were fitted on this model's weights."""
    if refitted is None:
        return shipped_heads().get(lm.signature)
    if (heads := _parsed(refitted)).about.weights != lm.signature:
        raise UsageError(f"These heads were fitted on {heads.about.base_model}, and cannot read {lm.model}.")
    return heads


@cache
def shipped_heads() -> dict[str, Heads]:
    """By the signature of their base model."""
    found = [each for each in (files(__package__) / "shipped").iterdir() if each.name.endswith(".npz")]
    return {heads.about.weights: heads for heads in (Heads.from_bytes(each.read_bytes()) for each in found)}


_parsed = lru_cache(maxsize=4)(Heads.from_bytes)
