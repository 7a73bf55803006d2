"""The `report` and `review` commands."""

from pathlib import Path
from typing import Any

import click

from hima_dspy import defaults
from hima_dspy.cli.settings import FOLDER, option

_folder = click.argument("folder", metavar="DIR", type=click.Path(readable=False, path_type=Path))


@click.command()
@_folder
@option("--calibrator", "Also show calibrated results: a path, MLflow run id or URI.", metavar="REF")
@option("--embedder", "The calibrator's sentence model, if it has moved.", default=defaults.EMBEDDER)
@option("--json", "Print one JSON object.", is_flag=True)
def report(folder: Path, **options: Any) -> None:
    """Write the reports, index and tables again from the traces in DIR. No language model is used."""
    from hima_dspy.cli.reviewing import run_report

    run_report(folder, **options)


# Other commands have an --export, a --port and a --split of their own, so these take no variable or shared setting.
@click.command()
@_folder
@option("--rater", "Your name. With --export: use this rater's scores alone.", metavar="NAME")
@option(
    "--blind", "Every rater rates before seeing the model's scores. With --export: use those ratings.", is_flag=True
)
@click.option(
    "--port",
    "review_port",
    help="The port on 127.0.0.1.  [default: any free one]",
    metavar="PORT",
    type=click.IntRange(0, 65535),
    default=0,
)
@option("--open", "Also open the page in your browser.", is_flag=True)
@option("--agreement", "Print the agreement between raters and with the model, and exit.", is_flag=True)
@click.option(
    "--export", "export_to", help="Write the reviewed scores as a data set, and exit.", metavar="OUT", type=FOLDER
)
@option("--settle", "With --export: what to use where raters differ.", type=click.Choice(["median", "latest"]))
@option("--earlier", "With --export: also use reviews of traces that have since been replaced.", is_flag=True)
@click.option(
    "--split",
    "export_split",
    help="With --export: one split for everyone new.  [default: train, dev and test]",
    metavar="NAME",
)
@option("--json", "Print one JSON object.", is_flag=True)
def review(folder: Path, **options: Any) -> None:
    """Accept or overrule the scores in DIR, in a local page.

    DIR is what 'assess --out' wrote. Ratings are added beside each trace, and never change it.
    """
    from hima_dspy.cli.reviewing import run_review

    run_review(folder, **options)
