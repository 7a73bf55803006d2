"""Experiment files: a table's split, runs and columns, with the figures that the paper printed."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from hima_dspy.core.errors import UsageError
from hima_dspy.core.records import Frozen
from hima_dspy.evaluation.statistics.metrics import METRICS
from hima_dspy.storage.yaml_files import read_yaml


class PaperRow(Frozen):
    name: str
    method: str | None = None
    """Ours that corresponds to it, if any."""
    metrics: dict[str, float] = Field(default_factory=dict)
    p_values: dict[str, float] = Field(default_factory=dict)


class Paper(Frozen):
    source: str
    corpus: Literal["daic-woz", "e-daic"]
    split: str
    n: int
    model: str
    rows: tuple[PaperRow, ...]


class Experiment(Frozen):
    format_version: Literal[1]
    title: str
    split: str
    methods: tuple[str, ...] = Field(min_length=1)
    prompts: tuple[str, ...] = ()
    interviewer: tuple[str, ...] = ()
    reference: str | None = None
    columns: tuple[str, ...] = METRICS
    paper: Paper | None = None

    @field_validator("columns")
    @classmethod
    def _are_metrics(cls, columns: tuple[str, ...]) -> tuple[str, ...]:
        if not columns or not set(columns) <= set(METRICS):
            raise ValueError(f"choose from {', '.join(METRICS)}")
        return columns

    def paper_for(self, dataset: Mapping[str, Any]) -> Paper | None:
        """Its figures say nothing about another corpus or split."""
        is_same = self.paper and (dataset.get("kind"), dataset.get("split")) == (self.paper.corpus, self.paper.split)
        return self.paper if is_same else None


def load_experiment(name: str | Path) -> Experiment:
    """`name` is that of a shipped experiment, or a file."""
    shipped = {
        each.name.removesuffix(".yaml"): each for each in files("hima_dspy.eval").joinpath("experiments").iterdir()
    }
    file = shipped.get(str(name), Path(name))
    if not file.is_file():
        raise UsageError(f"There is no experiment '{name}'. Give a file, or one of: {', '.join(sorted(shipped))}.")
    return read_yaml(file, Experiment, f"Experiment '{name}'")
