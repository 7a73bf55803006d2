"""How to reach and run a model."""

from typing import Literal

from pydantic import Field

from hima_dspy.core.frozen import Frozen

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "int8", "bfloat16", "float32"]


class ModelOptions(Frozen):
    api_base: tuple[str, ...]
    api_key: str | None = Field(repr=False)
    allow_remote: bool
    concurrency: int = Field(ge=1)
    retries: int = Field(ge=0)
    timeout: float = Field(gt=0)
    max_tokens: int = Field(ge=1)
    device: Device
    precision: Precision = "auto"
