"""The text of signatures/optimization.yaml, filled in."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from hima_dspy.agents.prompts import compiled_template


def worded(section: str, key: str, **values: object) -> str:
    return compiled_template(_templates()[section][key]).render(**values).strip()


@cache
def _templates() -> Any:
    return yaml.safe_load(files("hima_dspy.signatures").joinpath("optimization.yaml").read_bytes())
