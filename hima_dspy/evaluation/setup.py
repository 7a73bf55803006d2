"""What `evaluate`, `calibrate`, `optimize` and the behaviour suite all take: models, reading, cache and tracking."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hima_dspy import defaults
from hima_dspy.api import load_model
from hima_dspy.core.errors import UsageError
from hima_dspy.core.phq8 import GoldRule
from hima_dspy.ingest.interviews import InterviewReader
from hima_dspy.models.loading import check_embedded, is_served
from hima_dspy.models.options import ModelKeywords, ModelOptions
from hima_dspy.reading import ReadingKeywords, interview_reader
from hima_dspy.storage.places import STUDY_CACHE, cache_folder

if TYPE_CHECKING:
    from hima_dspy.evaluation.tracking.store import Store
    from hima_dspy.running.cache import CallCache

StudyProgress = Callable[[str, int, int, Any], None]
"""Takes a caption, the steps done, the steps in all, and the attempt just finished, if any."""


class StudyKeywords(ModelKeywords, ReadingKeywords, total=False):
    """`model` is a name, with `load_model`'s options, or a loaded model. `evaluate` takes a list of them too."""

    model: Any
    gold_rule: GoldRule
    track: bool
    log_text: bool
    progress: StudyProgress | None


@dataclass(eq=False)
class StudyModel:
    """A model that is loaded only when its turn comes."""

    given: Any
    options: Mapping[str, Any]

    @property
    def is_name(self) -> bool:
        return isinstance(self.given, str | Path)

    @property
    def name(self) -> str:
        return str(self.given if self.is_name else self.given.model)

    @property
    def is_served(self) -> bool:
        return is_served(self.name) if self.is_name else not hasattr(self.given, "reader")

    def check(self) -> None:
        """Refuses a model that does not exist, before anyone's interview is read."""
        if self.is_name and (self.is_served or self.options.get("api_base") or self.options.get("temperature")):
            self.given = load_model(self.given, **self.options)
            self.given.check_name()
        elif self.is_name:
            check_embedded(self.name)

    def load(self, progress: StudyProgress) -> Any:
        progress(f"Loading {self.name}" if self.is_name else "Starting", 0, 0, None)
        return load_model(self.given, **self.options) if self.is_name else self.given


@dataclass(frozen=True)
class Setup:
    models: Sequence[StudyModel]
    model_options: Mapping[str, Any]
    reading: Mapping[str, Any]
    gold_rule: GoldRule
    track: bool
    log_text: bool
    progress: StudyProgress

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *, has_proposer: bool = False) -> Self:
        if unknown := sorted(keywords.keys() - StudyKeywords.__annotations__):
            raise UsageError(
                f"{unknown[0]} is not an option. It also takes: {', '.join(StudyKeywords.__annotations__)}."
            )
        options = {name: value for name, value in keywords.items() if name in ModelKeywords.__annotations__}
        ModelOptions.of(options)
        given = keywords.get("model", defaults.MODEL)
        given = list(given) or [defaults.MODEL] if isinstance(given, list | tuple) else [given]
        unused = [name for name in options if name == "api_base" or not has_proposer]
        if unused and not any(isinstance(each, str | Path) for each in given):
            raise UsageError(f"{unused[0]} goes with a model's name, not with a loaded model.")
        return cls(
            _with_addresses([StudyModel(each, options) for each in given]),
            options,
            {name: value for name, value in keywords.items() if name in ReadingKeywords.__annotations__},
            keywords.get("gold_rule", "total"),
            keywords.get("track", True),
            keywords.get("log_text", False),
            keywords.get("progress") or (lambda _stage, _done, _steps, _attempt: None),
        )

    @property
    def model(self) -> StudyModel:
        if len(self.models) > 1:
            raise UsageError("This takes one --model. Only a plain evaluate compares several.")
        return self.models[0]

    @property
    def embedder(self) -> str:
        return str(self.reading.get("embedder", defaults.EMBEDDER))

    def with_loaded(self, lm: Any) -> dict[str, Any]:
        """The keywords with which another function goes on where this one is."""
        reading = {name: value for name, value in self.reading.items() if name != "device"}
        return {
            **reading,
            "model": lm,
            **{name: getattr(self, name) for name in ("gold_rule", "track", "log_text", "progress")},
        }

    def reader(self) -> InterviewReader:
        return interview_reader(**self.reading)

    def calls(self) -> "CallCache":
        from hima_dspy.running.cache import CallCache

        return CallCache(cache_folder(self.reading.get("cache", True), STUDY_CACHE))

    def open_store(self) -> "Store | None":
        """Called before the work, so that a wrong address costs seconds."""
        if not self.track:
            return None
        from hima_dspy.evaluation.tracking.store import Store

        return Store()


def _with_addresses(models: list[StudyModel]) -> list[StudyModel]:
    """One model's addresses are replicas. Several served models share one address, or take one each, in order."""
    if len(models) == 1:
        return models
    served = [each for each in models if each.is_name and each.is_served]
    addresses = ModelOptions.of(models[0].options).api_base
    if len(addresses) not in (0, 1, len(served)) or (addresses and not served):
        raise UsageError("With several models, give one --api-base for all that are served, or one for each, in order.")
    for model in models:
        own = (
            addresses
            if len(addresses) <= 1
            else [each for other, each in zip(served, addresses, strict=True) if other is model]
        )
        model.options = {**model.options, "api_base": own if model in served else ()}
    return models


def as_list(given: object) -> Sequence[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    return given if isinstance(given, Sequence) else [] if given is None else [given]
