"""The `behaviour` command."""

from pathlib import Path
from typing import Any

import click

from hima_dspy import defaults
from hima_dspy.cli.settings import model_options, option


@click.command()
@click.argument("cases", required=False, type=click.Path(readable=False, path_type=Path))
@option(
    "--part",
    "While you change prompts, run only the tuning cases.",
    type=click.Choice(["all", "tuning", "held-out"]),
    default="all",
)
@option("--categories", "Run only these.  [default: all]", metavar="A,B")
@option("--method", "The full harness, an ablation or a granularity.", default=defaults.METHOD)
@option("--prompts", "A prompt variant's name or folder.", default=defaults.PROMPTS)
@option("--no-tracking", "Log nothing to MLflow.", is_flag=True)
@option("--json", "Print one JSON object.", is_flag=True)
@model_options
def behaviour(cases: Path | None, **options: Any) -> None:
    """Check a model and prompts on invented interviews that a trained rater would get right.

    CASES is a file of your own, in place of the bundled suite.
    """
    from hima_dspy.cli.behaving import run_behaviour

    run_behaviour(cases, **options)
