"""The `schema` command."""

import click

from hima_dspy.cli.terminal import print_json


@click.command()
def schema() -> None:
    """Print the JSON Schema of a trace."""
    from hima_dspy.core.trace import trace_schema

    print_json(trace_schema(), indent=1)
