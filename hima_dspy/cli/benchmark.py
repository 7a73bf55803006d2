"""The `benchmark` command."""

from pathlib import Path
from typing import Any

import click

from hima_dspy import defaults
from hima_dspy.cli.settings import option

PARTS = ("speed", "length", "agreement", "served", "llama", "accuracy")
_EXISTING = click.Path(exists=True, path_type=Path, resolve_path=True)


@click.command()
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=click.Path(readable=False, path_type=Path))
@option("--parts", f"Any of {', '.join(PARTS)}.  [default: all that have their input]", metavar="A,B")
@option("--model", "The embedded model's name or folder.", default=defaults.MODEL)
@option("--gguf", "For llama: the same model as a GGUF file.", metavar="FILE", type=_EXISTING)
@option("--dataset", "For accuracy: a labelled data set.", metavar="DATASET", type=_EXISTING)
@option("--split", "For accuracy: the people to score.", metavar="NAME")
@option("--json", "Print one JSON object.", is_flag=True)
def benchmark(inputs: tuple[Path, ...], parts: str | None, **options: Any) -> None:
    """Measure speed and memory beside the baselines.

    The first interview is timed, and all count towards agreement. Without INPUT, the demo is used.
    """
    from hima_dspy.cli.benchmarking import run_benchmark

    needs = {"llama": "gguf", "accuracy": "dataset"}
    possible = [part for part in PARTS if part not in needs or options[needs[part]]]
    chosen = list(dict.fromkeys(part.strip() for part in parts.split(","))) if parts else possible
    for part in chosen:
        if part not in PARTS:
            raise click.UsageError(f"There is no part '{part}'. Use any of: {', '.join(PARTS)}.")
        if part not in possible:
            raise click.UsageError(f"The {part} part needs --{needs[part]}.")
    run_benchmark(inputs, chosen, **options)
