"""The `hima-dspy` program, which loads a command only when it is asked for."""

import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any, cast

import click

from hima_dspy._version import __version__
from hima_dspy.cli.settings import read_settings
from hima_dspy.core.errors import UsageError

INTERRUPTED = 130
# Each command, and its file in commands/.
_FILES = {
    "assess": "assess",
    "behaviour": "behaviour",
    "calibrate": "calibrate",
    "compare": "evaluate",
    "data": "data",
    "demo": "assess",
    "doctor": "doctor",
    "evaluate": "evaluate",
    "forget": "forget",
    "inventory": "turns",
    "optimize": "optimize",
    "prompts": "calls",
    "report": "report",
    "review": "report",
    "schema": "schema",
    "serve": "serve",
    "show": "calls",
    "turns": "turns",
}


class _LazyCommands(Mapping[str, click.Command]):
    def __getitem__(self, name: str) -> click.Command:
        command: click.Command = getattr(import_module(f"hima_dspy.cli.commands.{_FILES[name]}"), name)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(_FILES)

    def __len__(self) -> int:
        return len(_FILES)


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from None
        except KeyboardInterrupt:
            click.echo(
                "\nInterrupted. Finished interviews are kept, and the same command resumes from the cache.", err=True
            )
            sys.stdout.flush()
            # An ordinary exit would wait for every call that a server has yet to answer.
            os._exit(INTERRUPTED)


@click.group(
    cls=_Program,
    name="hima-dspy",
    commands=cast(Any, _LazyCommands()),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """PHQ-8 item scores from an interview, each backed by the participant's own words.

    A screening aid for research, not a diagnosis.
    """
    context.default_map = read_settings(main.commands)
