"""A YAML file that a user wrote, as a checked record."""

from importlib.resources.abc import Traversable
from typing import TypeVar

import yaml
from pydantic import ValidationError

from hima_dspy.core.errors import UsageError
from hima_dspy.core.frozen import Frozen, explain

Record = TypeVar("Record", bound=Frozen)


def read_yaml(file: Traversable, kind: type[Record], name: str) -> Record:
    try:
        content = file.read_bytes()
        _refuse_repeated_keys(yaml.compose(content, yaml.SafeLoader), name, set())
        return kind.model_validate(yaml.safe_load(content))
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError(f"{name} cannot be read as YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    except ValidationError as error:
        raise UsageError(f"{name}: {explain(error, name_extras=True)}.") from None


def _refuse_repeated_keys(node: yaml.Node | None, file: str, visited: set[yaml.Node]) -> None:
    """PyYAML would keep the last, and drop the others silently."""
    if not isinstance(node, yaml.MappingNode) or node in visited:
        return
    visited.add(node)
    names = set()
    for key, value in node.value:
        if (name := str(key.value)) in names:
            raise UsageError(f"{file}: '{name}' is given twice, the second time at line {key.start_mark.line + 1}.")
        names.add(name)
        _refuse_repeated_keys(value, file, visited)
