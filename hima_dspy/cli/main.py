"""The commands. Each imports its work only when it runs."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from hima_dspy._version import __version__
from hima_dspy.cli.settings import option, read_settings, scoring_options
from hima_dspy.core.errors import UsageError

INTERRUPTED = 130

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False))
participant = option("--participant", "The speaker to score, if that is not clear from the file.", metavar="NAME")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished interviews and cached grounding are kept.", err=True)
            sys.stdout.flush()
            # An ordinary exit would wait for every call that a server has yet to answer.
            os._exit(INTERRUPTED)


@click.group(cls=_Commands, name="hima-dspy", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
@click.pass_context
def main(context: click.Context) -> None:
    """PHQ-8 item scores from an interview, each backed by the participant's own words.

    A screening aid for research, not a diagnosis.
    """
    context.default_map = read_settings(main)


@main.command()
@inputs
@participant
@scoring_options
def assess(inputs: tuple[str, ...], participant: str | None, **options: Any) -> None:
    """Score transcripts, TextGrids or folders of them."""
    from hima_dspy.cli.batch import jobs_from_files
    from hima_dspy.cli.scoring import score_all

    score_all(jobs_from_files(map(Path, inputs), participant), **options)


@main.command()
@scoring_options
def demo(**options: Any) -> None:
    """Score a bundled, invented interview."""
    from hima_dspy.api import demo_interview
    from hima_dspy.cli.batch import Job
    from hima_dspy.cli.scoring import score_all

    score_all([Job("demo", "demo", demo_interview)], **options)


@main.command()
@inputs
@participant
@option("--json", "Print one JSON line per interview.", is_flag=True)
def turns(inputs: tuple[str, ...], participant: str | None, json: bool) -> None:
    """Show how input is read. No model is used."""
    from hima_dspy.cli.batch import handle_each, jobs_from_files
    from hima_dspy.cli.display import show_turns
    from hima_dspy.cli.terminal import print_json

    handle_each(
        jobs_from_files(map(Path, inputs), participant),
        (lambda interview: print_json(interview.model_dump(mode="json"))) if json else show_turns,
        as_json=json,
    )


@main.command()
def schema() -> None:
    """Print the JSON Schema of a trace."""
    from hima_dspy.cli.terminal import print_json
    from hima_dspy.core.trace import trace_schema

    print_json(trace_schema(), indent=1)
