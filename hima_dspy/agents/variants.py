"""A variant's YAML files, laid over the edition of the default prompts that they were written for."""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import yaml

from hima_dspy import defaults
from hima_dspy.agents.tuning import HEADS_FILE, READOUTS, TUNING_FILE, Tuning, read_tuning
from hima_dspy.core.errors import PromptError

logger = logging.getLogger(__name__)

# Raise it whenever the default prompts change, and keep the files that change in signatures/edition-<old number>.
EDITION = 3
ROLES = ("grounding", "specialist", "auditor", "aggregator")
# Each of these files holds several agents.
BASELINES = ("direct", "mdagents", "agentmental")
TEMPLATE_FILES = tuple(f"{name}.yaml" for name in ("shared", *ROLES, *BASELINES))
# Ten times as fast where it is built in, which tells on a file of demonstrations.
_SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Variant:
    name: str
    content: dict[str, Any]
    """By file, with the default's keys filled in."""
    base: dict[str, Any]
    """The default's files that it lies on."""
    edition: int
    """That of the files which it does not hold."""
    tuning: Tuning | None
    heads: bytes | None
    rewords_harness: bool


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


def read_variant(variant: str | Path, latest: int = EDITION) -> Variant:
    """No file lies on a later edition than `latest`, so an earlier release's reading can be had again."""
    folder, where = variant_folder(variant), f"Prompts '{variant}'"
    own = {} if variant == defaults.PROMPTS else _read_folder(folder)
    stored = own.pop(TUNING_FILE.removesuffix(".yaml"), None)
    tuning = None if stored is None else read_tuning(stored, where)
    of_the_rest = min(latest, _known(tuning.edition if tuning else EDITION, f"{where}: {TUNING_FILE}"))
    base = dict(_default_files(of_the_rest))
    for name, keys in own.items():
        named = keys.pop("edition", None) if isinstance(keys, dict) else None
        chosen = min(latest, _known(1 if named is None else named, f"{where}: {name}.yaml"))
        base[name] = _default_files(chosen)[name]
        if named is None and not tuning and base[name] != _default_files(EDITION)[name]:
            warn_once(
                f"{where}: {name}.yaml names no edition, so its other keys come from edition 1 of the default "
                f"prompts. To take today's, add the line 'edition: {EDITION}'."
            )
    heads = _read_heads(folder, where) if tuning and tuning.optimizer == READOUTS else None
    rewords_harness = bool(own.keys() - {*BASELINES}) or bool(tuning and not heads)
    return Variant(folder.name, _overlay(base, own), base, of_the_rest, tuning, heads, rewords_harness)


@cache
def warn_once(message: str) -> None:
    """A study builds each program several times."""
    logger.warning("%s", message)


def _read_heads(folder: Traversable, where: str) -> bytes:
    try:
        return (folder / HEADS_FILE).read_bytes()
    except OSError as error:
        raise PromptError(f"{where}: cannot read {HEADS_FILE}: {error.strerror}. Refit the heads.") from None


def _known(edition: object, where: str) -> int:
    if type(edition) is not int or not 1 <= edition <= EDITION:
        raise PromptError(f"{where} must name an edition from 1 to {EDITION}. For a later one, upgrade hima-dspy.")
    return edition


@cache
def _default_files(edition: int) -> dict[str, Any]:
    """An earlier edition keeps only the files that the next one changed."""
    is_current = edition == EDITION
    own = _read_folder(files("hima_dspy.signatures") / (defaults.PROMPTS if is_current else f"edition-{edition}"))
    for keys in own.values():
        keys.pop("edition", None)
    return own if is_current else _default_files(edition + 1) | own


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
