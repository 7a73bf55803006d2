"""The commands. Each imports its work only when it runs."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from hima_dspy._version import __version__
from hima_dspy.cli.behaviour import behaviour
from hima_dspy.cli.benchmark import benchmark
from hima_dspy.cli.doctor import doctor
from hima_dspy.cli.forget import forget
from hima_dspy.cli.optimize import optimize
from hima_dspy.cli.review import report, review
from hima_dspy.cli.serve import serve
from hima_dspy.cli.settings import (
    FOLDER,
    READING,
    calibration_options,
    option,
    pairing_options,
    recovery_options,
    scoring_options,
    sound_options,
    study_options,
)
from hima_dspy.cli.settings_file import read_settings
from hima_dspy.core.errors import UsageError

INTERRUPTED = 130

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False))
participant = option("--participant", "The speaker to score, if that is not clear from the file.", metavar="NAME")
dataset = click.argument("dataset", type=click.Path(readable=False, path_type=Path))
gold_rule = option(
    "--gold-rule",
    "Who counts as positive: a total of 10 or more, or the corpus's own flag.",
    type=click.Choice(["total", "flag"]),
    default="total",
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            raise click.UsageError(str(error)) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished interviews and cached calls are kept.", err=True)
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
@recovery_options
@pairing_options
@sound_options
@scoring_options
def assess(inputs: tuple[str, ...], participant: str | None, embedder: str, **options: Any) -> None:
    """Score transcripts, recordings, or folders of them."""
    from hima_dspy.cli.batch import jobs_from_files
    from hima_dspy.cli.scoring import score_all

    reading = {name: options.pop(name) for name in READING}
    reading |= {"embedder": embedder, "device": options["device"], "cache": not options["no_cache"]}
    score_all(jobs_from_files(map(Path, inputs), participant, **reading), embedder=embedder, **options)


@main.command()
@scoring_options
def demo(**options: Any) -> None:
    """Score a bundled, invented interview."""
    from hima_dspy.cli.batch import Job
    from hima_dspy.cli.scoring import score_all
    from hima_dspy.reading import demo_interview

    score_all([Job("demo", "demo", demo_interview)], **options)


@main.command()
@inputs
@participant
@recovery_options
@pairing_options
@sound_options
@option("--no-cache", "Sound: neither read nor write the cache.", is_flag=True)
@option("--export", "Write DIR/<id>.turns.csv, to correct and feed back in.", metavar="DIR", type=FOLDER)
@option("--json", "Print one JSON line per interview.", is_flag=True)
def turns(inputs: tuple[str, ...], export: Path | None, json: bool, no_cache: bool, **reading: Any) -> None:
    """Show how input is read. No language model is used."""
    from hima_dspy.cli.batch import handle_each, jobs_from_files
    from hima_dspy.cli.display import show_turns
    from hima_dspy.cli.exports import export_turns
    from hima_dspy.cli.terminal import print_json, route_logs
    from hima_dspy.core.interview import Interview

    def show(interview: Interview) -> None:
        if export:
            export_turns(interview, export)
        if json:
            print_json(interview.model_dump(mode="json"))
        else:
            show_turns(interview)

    route_logs()
    handle_each(jobs_from_files(map(Path, inputs), cache=not no_cache, exports=export, **reading), show, as_json=json)


@main.command()
@dataset
@gold_rule
@option("--json", "Print one JSON object.", is_flag=True)
def data(dataset: Path, gold_rule: str, json: bool) -> None:
    """Audit DAIC-WOZ, E-DAIC or a table of people. No model is used."""
    from hima_dspy.cli.audit import run_audit

    run_audit(dataset, gold_rule=gold_rule, json=json)


@main.command()
@dataset
@study_options
@gold_rule
@recovery_options
@sound_options
def evaluate(dataset: Path, **options: Any) -> None:
    """Run methods over a labelled split, measure them, and log to MLflow."""
    from hima_dspy.cli.evaluation import run_evaluate

    if options["experiment"]:
        # A variable or hima.toml is often meant for another command, so only a flag outranks the experiment.
        source = click.get_current_context().get_parameter_source
        designed = ("split", "method", "prompts", "interviewer", "reference")
        options |= {name: None for name in designed if source(name) != click.core.ParameterSource.COMMANDLINE}
    run_evaluate(dataset, **options)


@main.command()
@dataset
@calibration_options
@gold_rule
@recovery_options
@sound_options
def calibrate(dataset: Path, **options: Any) -> None:
    """Fit raw scores to labels, with an interval and a probability. Fits on train, and selects on dev."""
    from hima_dspy.cli.calibration import run_calibrate

    run_calibrate(dataset, **options)


@main.command()
@click.argument("runs", metavar="RUN_OR_CSV...", nargs=-1, required=True)
@option("--export", "Write the tables and plots.", metavar="DIR", type=FOLDER)
@option("--json", "Print one JSON object.", is_flag=True)
def compare(runs: tuple[str, ...], **options: Any) -> None:
    """Measure prediction files, --out folders or MLflow runs, and test each against the first."""
    from hima_dspy.cli.evaluation import run_compare

    run_compare(runs, **options)


@main.command()
@dataset
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def inventory(dataset: Path, file: Path) -> None:
    """Write the interviewer's questions in your DAIC-WOZ train split to FILE, for --inventory."""
    from hima_dspy.cli.exports import export_inventory

    export_inventory(dataset, file)


@main.command()
def schema() -> None:
    """Print the JSON Schema of a trace."""
    from hima_dspy.cli.terminal import print_json
    from hima_dspy.core.trace import trace_schema

    print_json(trace_schema(), indent=1)


main.add_command(behaviour)
main.add_command(benchmark)
main.add_command(doctor)
main.add_command(forget)
main.add_command(optimize)
main.add_command(report)
main.add_command(review)
main.add_command(serve)
