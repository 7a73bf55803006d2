"""The `optimize` command."""

from pathlib import Path
from typing import Any

import click

from hima_dspy import defaults
from hima_dspy.cli.settings import FOLDER, model_options, option, recovery_options, sound_options
from hima_dspy.evaluation.optimization import limits

_COUNT = {"metavar": "N", "type": click.IntRange(1)}
_COUNT_OR_ZERO = {"metavar": "N", "type": click.IntRange(0)}


@click.command()
@click.argument("dataset", type=click.Path(readable=False, path_type=Path))
@option("--optimizer", "bootstrap (BootstrapFewShot), mipro (MIPROv2) or gepa.", default=limits.OPTIMIZER)
@option("--readouts", "Refit the embedded model's trained heads, and leave the prompts alone.", is_flag=True)
@option("--roles", "grounding, specialists or one by name, auditor, aggregator.  [default: all]", metavar="A,B")
@option("--method", "The full harness, an ablation or a granularity.", default=defaults.METHOD)
@option("--prompts", "The variant to start from.", default=defaults.PROMPTS)
@option("--budget", "The most interviews to score on train, over all candidates.", default=limits.RUNS, **_COUNT)
@option("--proposals", "mipro and gepa: the most calls to the proposer.", default=limits.PROPOSALS, **_COUNT_OR_ZERO)
@option("--minutes", "Stop the search after this long, and keep the best so far.", metavar="N", type=float)
@option("--demos", "bootstrap and mipro: the most demonstrations per role.", default=limits.DEMOS, **_COUNT_OR_ZERO)
@option("--validation", "mipro and gepa: train people kept to compare candidates.  [default: by budget]", **_COUNT)
@option("--train-limit", "Use only the first N people of train.", **_COUNT)
@option("--dev-limit", "Report on only the first N people of dev.", **_COUNT)
@option("--no-dev", "Skip the before and after on dev.", is_flag=True)
@option("--seed", "Decides the order of people and the optimizer's draws.", default=0, **_COUNT_OR_ZERO)
@option("--out", "The variant's folder.  [default: optimized/<optimizer>]", metavar="DIR", type=FOLDER)
@option("--overwrite", "Replace an optimized variant in --out.", is_flag=True)
@option("--proposer-model", "The model that writes instructions.  [default: --model]", metavar="NAME")
@option("--proposer-api-base", "Address of the proposer's server.", metavar="URL", multiple=True)
@option("--log-text", "Put the variant's text, and quotes from dev, in MLflow.", is_flag=True)
@option("--no-tracking", "Log nothing to MLflow.", is_flag=True)
@option("--json", "Print one JSON object.", is_flag=True)
@model_options
@recovery_options
@sound_options
def optimize(dataset: Path, **options: Any) -> None:
    """Optimize the prompts, or refit the heads, on train, and report on dev.

    The result is a variant for --prompts. It may quote participants.
    """
    from hima_dspy.cli.optimizing import run_optimize

    run_optimize(dataset, **options)
