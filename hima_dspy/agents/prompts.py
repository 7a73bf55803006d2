"""Prompt variants: the YAML files of signatures/, with a variant's keys laid over the default's."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import product
from pathlib import Path
from typing import Any, Literal

import yaml
from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from pydantic import Field, ValidationError

from hima_dspy import defaults
from hima_dspy.agents.tuning import TUNING_FILE, TunedRole, read_tuning
from hima_dspy.core.errors import PromptError
from hima_dspy.core.fitted import Fitted
from hima_dspy.core.frozen import Frozen, explain
from hima_dspy.core.judgment import Check
from hima_dspy.core.phq8 import Item
from hima_dspy.core.seam import Question
from hima_dspy.core.text import first_words, last_words

_ROLES = ("grounding", "specialist", "auditor", "aggregator")
# Each of these files holds several agents.
_BASELINES = ("direct", "mdagents", "agentmental")
TEMPLATE_FILES = tuple(f"{name}.yaml" for name in ("shared", *_ROLES, *_BASELINES))
# Ten times as fast where it is built in, which tells on a file of demonstrations.
_SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML takes these for line breaks, and gives them back unchanged only from within double quotes.
_ODD_BREAKS = frozenset("\x85\u2028\u2029")


class Rubric(Frozen):
    wording: str
    symptom: str
    forms: tuple[str, ...] = Field(min_length=1, max_length=2)
    topics: tuple[str, ...] = Field(min_length=1, max_length=2)
    faculty: str
    lexicon: tuple[str, ...]


class SharedPrompts(Frozen):
    format_version: Literal[1]
    scale: tuple[str, str, str, str]
    rubrics: dict[Item, Rubric]
    repair: str
    checks: dict[Check, str]


class RolePrompts(Frozen):
    instructions: str
    passages: dict[str, str]
    outputs: dict[str, str]
    reply: str
    answering: str = ""
    questions: dict[str, Question]


class Prompts(Frozen):
    name: str
    shared: SharedPrompts
    grounding: RolePrompts
    specialist: RolePrompts
    auditor: RolePrompts
    aggregator: RolePrompts
    direct: dict[str, RolePrompts]
    mdagents: dict[str, RolePrompts]
    agentmental: dict[str, RolePrompts]
    fitted: Fitted | None = None
    """Only an optimized variant has it. Such a variant may quote participants."""
    tuned: dict[str, TunedRole] = Field(default_factory=dict, repr=False)
    """By role, what an optimizer put in place of the templates' instructions, and its demonstrations."""

    def render(self, template: str, about: Item | None = None, **values: object) -> str:
        """Interview text only ever arrives as a value, so it is never read as a template."""
        if about is not None:
            values = {**self.shared.rubrics[about].model_dump(), **values}
        try:
            return compiled_template(template).render(**dict(self.shared), **values).strip()
        except Exception as error:
            # A template is a small program, and Python's own messages could quote the values.
            cause = error.message if isinstance(error, TemplateError) else f"a {type(error).__name__}"
            raise PromptError(f"Prompts '{self.name}': {cause} in the template '{first_words(template, 8)}'.") from None


def variant_folder(variant: str | Path) -> Traversable:
    """`variant` is the name of a shipped variant or of one in ./signatures, or a folder."""
    shipped = files("hima_dspy.signatures")
    names = sorted(each.name for each in shipped.iterdir() if each.is_dir() and not each.name.startswith("_"))
    # The user's own folder outranks a shipped one, so that a new release cannot take its name.
    own = [each for each in (Path(variant), Path("signatures", variant)) if any(each.glob("*.y*ml"))]
    is_shipped = variant == defaults.PROMPTS or (variant in names and not own)
    folder = shipped / str(variant) if is_shipped else next(iter(own), Path(variant))
    if not folder.is_dir():
        raise PromptError(
            f"There is no prompt variant '{variant}'. Copy the files that you want to change into a folder such as "
            f"signatures/mine and give that, or give one of: {', '.join(names)}."
        )
    return folder


def load_prompts(variant: str | Path = defaults.PROMPTS) -> Prompts:
    folder = variant_folder(variant)
    default = _read_folder(variant_folder(defaults.PROMPTS))
    content = _overlay(default, _read_folder(folder))
    if (stored := content.pop(TUNING_FILE.removesuffix(".yaml"), None)) is not None:
        tuning = read_tuning(stored, f"Prompts '{variant}'")
        content |= {"fitted": tuning.fitted, "tuned": tuning.roles}
    try:
        prompts = Prompts.model_validate({"name": folder.name, **content})
    except ValidationError as error:
        raise PromptError(f"Prompts '{variant}': {explain(error, name_extras=True)}.") from None
    for baseline in _BASELINES:
        _check_keys(f"Prompts '{variant}': {baseline}", content[baseline], default[baseline])
    roles = {role: (content[role], default[role]) for role in _ROLES}
    roles |= {
        f"{file}.{name}": (content[file][name], each) for file in _BASELINES for name, each in default[file].items()
    }
    for (role, (own, known)), part in product(roles.items(), ("passages", "outputs")):
        _check_keys(f"Prompts '{variant}': {role}.{part}", own[part], known[part])
    return prompts


def readable_yaml(content: object) -> str:
    """Text of several lines is written as a block, as in the shipped files."""
    return yaml.dump(content, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=120)


class _BlockDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, '"' if _ODD_BREAKS & {*value} else "|" if "\n" in value else style)


def _check_keys(where: str, own: dict[str, Any], known: dict[str, Any]) -> None:
    if unused := sorted(own.keys() - known.keys()):
        raise PromptError(f"{where} has no '{unused[0]}'. Use one of: {', '.join(known)}.")


def _read_folder(folder: Traversable) -> dict[str, Any]:
    content = {}
    found = [file for file in folder.iterdir() if file.name.endswith((".yaml", ".yml")) and file.name[0] != "."]
    if not found or any(file.name not in (*TEMPLATE_FILES, TUNING_FILE) for file in found):
        raise PromptError(
            f"{folder}: a variant holds one or more of {', '.join(TEMPLATE_FILES)}, and no other YAML file."
        )
    for file in found:
        try:
            content[file.name.removesuffix(".yaml")] = yaml.load(file.read_bytes(), _SAFE_LOADER) or {}
        except (yaml.YAMLError, OSError) as error:
            mark = getattr(error, "problem_mark", None)
            raise PromptError(f"{file} cannot be read as YAML{f' at line {mark.line + 1}' if mark else ''}.") from None
    return content


def _overlay(default: Any, variant: Any) -> Any:
    if not (isinstance(default, dict) and isinstance(variant, dict)):
        return variant
    return {**default, **{key: _overlay(default.get(key), value) for key, value in variant.items()}}


@cache
def compiled_template(template: str) -> Template:
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(first_words=first_words, last_words=last_words)
    return environment.from_string(template)
