"""Options, which can also come from HIMA_* variables and from hima.toml."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hima_dspy import defaults

Command = TypeVar("Command", bound=Callable[..., Any])
FOLDER = click.Path(file_okay=False, path_type=Path)
PATH = click.Path(readable=False, path_type=Path)
# The options of `assess` that only reading needs.
READING = ("inventory", "whisper_model", "sound", "rttm", "dam", "corrections", "audio", "audio_offset")


def option(flag: str, text: str, **details: Any) -> Callable[[Command], Command]:
    variable = "HIMA_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, help=text, envvar=variable, show_default=True, **details)


_calibrator = option("--calibrator", "Also give calibrated results: a path, MLflow run id or URI.", metavar="REF")


def recovery_options(command: Command) -> Command:
    inventory = option(
        "--inventory",
        "No speaker labels: a table of the interviewer's questions.",
        metavar="FILE",
        type=click.Path(readable=False, path_type=Path),
    )
    embedder = option(
        "--embedder",
        "The sentence model's name or folder, for embeddings and files with no speaker labels.",
        default=defaults.EMBEDDER,
    )
    return inventory(embedder(command))


def sound_options(command: Command) -> Command:
    return _with(
        command,
        option("--whisper-model", "Sound: a size, Hugging Face name, folder or .pt file.", default=defaults.WHISPER),
        option(
            "--sound",
            "Sound: pair each transcript with its recording, transcribe the recording instead, or ignore it. "
            "auto leaves a corpus's recordings alone.",
            type=click.Choice(["auto", "pair", "transcribe", "ignore"]),
            default="auto",
        ),
        option("--rttm", "Sound: who spoke when, by your own diariser. A file or folder.", metavar="PATH", type=PATH),
        option("--dam", "Sound: also run DAM, such as KintsugiHealth/dam. Its code is run.", metavar="NAME"),
        option("--corrections", "Read DIR/<id>.turns.csv wherever there is one.", metavar="DIR", type=FOLDER),
    )


def pairing_options(command: Command) -> Command:
    return _with(
        command,
        option(
            "--audio",
            "The transcript's recording. Repeat it for a file per speaker.",
            metavar="FILE",
            type=PATH,
            multiple=True,
        ),
        option("--audio-offset", "Add this to a transcript's times to find the speech.", metavar="SECONDS", type=float),
    )


def scoring_options(command: Command) -> Command:
    return _with(
        model_options(command),
        option("--out", "Write each report and trace, an index and a table.", metavar="DIR", type=FOLDER),
        option("--json", "Print one JSON line per interview.", is_flag=True),
        option("--method", "The full harness, an ablation or a granularity.", default=defaults.METHOD),
        option("--prompts", "A prompt variant's name or folder.", default=defaults.PROMPTS),
        _calibrator,
    )


def study_options(command: Command) -> Command:
    return _with(
        model_options(command),
        option("--split", "The people to score, such as dev or test.", metavar="NAME"),
        option("--method", f"Methods to run.  [default: {defaults.METHOD}]", metavar="A,B"),
        option("--prompts", f"Prompt variants to run each with.  [default: {defaults.PROMPTS}]", metavar="A,B"),
        option("--experiment", "A table of the paper, such as table1, or an experiment file.", metavar="NAME"),
        option("--interviewer", "Rerun with the interviewer's words hidden, or alone.", metavar="hidden,alone"),
        option("--reference", "The run to test against.  [default: zero-shot, or the first]", metavar="NAME"),
        option("--subgroups", "Columns to report by.  [default: those with a few large groups]", metavar="A,B"),
        _calibrator,
        option("--optimize", "First optimize the prompts on train: bootstrap, mipro or gepa.", metavar="NAME"),
        option("--roles", "With --optimize: the roles to optimize.  [default: all]", metavar="A,B"),
        option("--budget", "With --optimize: the most interviews to score on train.", type=click.IntRange(1)),
        option("--limit", "Score only the first N people.", metavar="N", type=click.IntRange(1)),
        option("--shard", "Score part I of N, counted from 1. The last to finish merges them.", metavar="I/N"),
        option("--merge", "Merge the shards in --out, or name the missing ones. No model is used.", is_flag=True),
        option("--dry-run", "Count calls and tokens, and run no language model.", is_flag=True),
        option("--out", "Write predictions, tables and plots.", metavar="DIR", type=FOLDER),
        option("--save-traces", "Also write each trace, which holds the transcript, under --out.", is_flag=True),
        option("--log-text", "Put the cited quotes in MLflow's traces.", is_flag=True),
        option("--no-tracking", "Log nothing to MLflow.", is_flag=True),
        option("--json", "Print one JSON object.", is_flag=True),
    )


def calibration_options(command: Command) -> Command:
    return _with(
        model_options(command),
        option("--train", "The split to fit on.  [default: train, or the only one]", metavar="NAME"),
        option("--dev", "The split to select on, and then refit with.  [default: dev]", metavar="NAME"),
        option("--train-only", "Select by cross-validation, and never touch dev.", is_flag=True),
        option("--evaluate-on", "Then measure the calibrator on this split.", metavar="NAME"),
        option("--limit", "Use only the first N people of each split.", metavar="N", type=click.IntRange(1)),
        option(
            "--traces",
            "Read saved traces, and use no language model. Repeatable.",
            metavar="DIR",
            type=FOLDER,
            multiple=True,
        ),
        option(
            "--target",
            "Fit each item or the total. auto fits items where most people have their labels.",
            type=click.Choice(["auto", "items", "total"]),
            default="auto",
        ),
        option("--features", "Sets to choose among.  [default: totals,compact,paper,rich]", metavar="A,B"),
        option("--embeddings", "Also try sentence embeddings of the participant's words.", is_flag=True),
        option("--regressors", "To choose among.  [default: bayesian-ridge,ridge,elastic-net]", metavar="A,B"),
        option("--level", "The share of true totals that an interval should cover.", default=defaults.LEVEL),
        option("--method", f"The harness, an ablation or a granularity.  [default: {defaults.METHOD}]"),
        option("--prompts", f"A prompt variant's name or folder.  [default: {defaults.PROMPTS}]"),
        option(
            "--out",
            "A folder for the calibrator, tables and plots; or FILE.json for the calibrator alone.",
            type=click.Path(readable=False, path_type=Path),
        ),
        option("--no-tracking", "Log nothing to MLflow.", is_flag=True),
        option("--json", "Print one JSON object.", is_flag=True),
    )


def model_options(command: Command) -> Command:
    return _with(
        command,
        option("--model", "Hugging Face name or folder (embedded), or litellm name (served).", default=defaults.MODEL),
        option("--api-base", "Address of a server. Repeat it for replicas.", metavar="URL", multiple=True),
        option("--allow-remote", "Let interview text leave this machine.", is_flag=True),
        option("--no-cache", "Neither read nor write the cache.", is_flag=True),
        option(
            "--device", "Embedded: where to run.", type=click.Choice(["auto", "cpu", "cuda", "mps"]), default="auto"
        ),
        option(
            "--precision",
            "Embedded: auto is int8 on a CPU and 16 bits on a GPU.",
            type=click.Choice(["auto", "int8", "bfloat16", "float32"]),
            default="auto",
        ),
        option("--concurrency", "Served: calls in flight.", type=click.IntRange(1), default=defaults.CONCURRENCY),
        option("--retries", "Served: retries of a failed call.", type=click.IntRange(0), default=defaults.RETRIES),
        option("--timeout", "Served: seconds per call.", type=float, default=defaults.TIMEOUT_SECONDS),
        option("--max-tokens", "Served: longest reply.", type=click.IntRange(1), default=defaults.MAX_TOKENS),
    )


def _with(command: Command, *options: Callable[[Command], Command]) -> Command:
    for add in reversed(options):
        command = add(command)
    return command
