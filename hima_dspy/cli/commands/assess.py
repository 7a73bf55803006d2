"""The `assess` and `demo` commands."""

from pathlib import Path
from typing import Any

import click

from hima_dspy import defaults
from hima_dspy.cli.options import (
    FOLDER,
    READING,
    Command,
    calibrator,
    inputs,
    model_options,
    option,
    pairing_options,
    participant,
    recovery_options,
    sound_options,
    with_options,
)


def scoring_options(command: Command) -> Command:
    return with_options(
        model_options(command),
        option("--out", "Write each report and trace, an index and a table.", metavar="DIR", type=FOLDER),
        option("--json", "Print one JSON line per interview.", is_flag=True),
        option("--method", "The full harness, an ablation or a granularity.", default=defaults.METHOD),
        option("--prompts", "A prompt variant's name or folder.", default=defaults.PROMPTS),
        calibrator,
    )


@click.command()
@inputs
@participant
@recovery_options
@pairing_options
@sound_options
@scoring_options
def assess(inputs: tuple[str, ...], participant: tuple[str, ...] | None, embedder: str, **options: Any) -> None:
    """Score transcripts, recordings, or folders of them."""
    from hima_dspy.cli.batch import jobs_from_files
    from hima_dspy.cli.scoring import score_all

    reading = {name: options.pop(name) for name in READING}
    reading |= {"embedder": embedder, "device": options["device"], "cache": not options["no_cache"]}
    score_all(jobs_from_files(map(Path, inputs), participant, **reading), embedder=embedder, **options)


@click.command()
@scoring_options
def demo(**options: Any) -> None:
    """Score a bundled, invented interview."""
    from hima_dspy.cli.batch import Job
    from hima_dspy.cli.scoring import score_all
    from hima_dspy.reading import demo_interview

    score_all([Job("demo", "demo", demo_interview)], **options)
