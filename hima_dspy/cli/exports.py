"""Tables that the user goes on to edit, and that are therefore never overwritten."""

import sys
from pathlib import Path

from hima_dspy.cli.terminal import note
from hima_dspy.core.errors import InputError
from hima_dspy.core.files import write_private
from hima_dspy.core.interview import Interview
from hima_dspy.ingest.datasets.loading import load_dataset
from hima_dspy.ingest.export import EXPORT_SUFFIX, turns_csv
from hima_dspy.ingest.interviews import corrections_note
from hima_dspy.ingest.recovery.from_corpus import inventory_from
from hima_dspy.ingest.recovery.inventory import inventory_csv
from hima_dspy.places import remember


def export_turns(interview: Interview, folder: Path) -> None:
    path = folder / f"{interview.id}{EXPORT_SUFFIX}"
    if corrections_note(path) in interview.warnings:
        return
    remember("results", folder)
    _write_new(path, turns_csv(interview, folder))
    original = "recording" if interview.sound and interview.sound.recogniser else "transcript"
    note(f"{interview.id}: wrote {path}. Correct it, and give it in place of the {original}.")


def export_inventory(dataset: Path, path: Path) -> None:
    """Exits with 1 if any train transcript could not be read."""
    unreadable: dict[str, str] = {}
    try:
        questions = inventory_from(load_dataset(dataset), unreadable)
        _write_new(path, inventory_csv(questions))
    except InputError as error:
        note(f"Error: {error}")
        sys.exit(1)
    for cause in unreadable.values():
        note(f"Error: {cause}")
    note(f"Wrote {len(questions)} entries to {path}. Check their types. The corpus's licence covers this file.")
    if unreadable:
        sys.exit(1)


def _write_new(path: Path, text: str) -> None:
    try:
        if path.exists() and path.read_bytes().replace(b"\r\n", b"\n") != text.encode():
            raise InputError(f"{path} exists and may hold corrections, so it was kept. Move it, or write elsewhere.")
        write_private(path, text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
