"""What users have written against must keep working. After adding to it, run: python -m tests.test_public_api"""

import inspect
from typing import Unpack, get_args, get_origin

import click

import hima_dspy
from hima_dspy.cli.main import main
from tests.support.files import ROOT

PINNED = ROOT / "tests" / "fixtures" / "public-api.txt"


def parameters(name, function):
    yield name
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if get_origin(each.annotation) is Unpack:
            yield from (f"{name}({keyword})" for keyword in get_args(each.annotation)[0].__annotations__)
            continue
        place = f"{position}: " * (each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD))
        is_required = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        yield f"{name}({place}{each.name}{', required' * is_required})"


def surface():
    for name in hima_dspy.__all__:
        exported = getattr(hima_dspy, name)
        if inspect.isfunction(exported):
            yield from parameters(name, exported)
        elif inspect.isclass(exported):
            yield name
            members = {*vars(exported), *vars(exported).get("__annotations__", ())}
            yield from (f"{name}.{member}" for member in members if member[0] != "_" and member != "model_config")
    for name, command in main.commands.items():
        yield f"hima-dspy {name}"
        for option in (each for each in command.params if isinstance(each, click.Option)):
            yield " ".join(["hima-dspy", name, *option.opts, *filter(None, [option.envvar])])
            yield from (f"hima-dspy {name} {option.opts[0]}={each}" for each in getattr(option.type, "choices", ()))


def test_nothing_is_removed_and_all_that_is_added_is_pinned():
    pinned, present = set(PINNED.read_text().splitlines()), set(surface())
    assert pinned - present == set()
    assert present - pinned == set()


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted({*surface(), *PINNED.read_text().splitlines()})) + "\n")
