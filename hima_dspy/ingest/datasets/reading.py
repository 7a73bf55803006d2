"""Reading a person's files, with errors that name them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.daic_names import SIDECAR_ONLY, SIDECAR_PREFIX
from hima_dspy.ingest.reader import read_transcript
from hima_dspy.ingest.sources import Source
from hima_dspy.ingest.speech import Transcript

Read = Callable[[], Transcript]


@contextmanager
def naming(origin: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def unreadable(message: str) -> Read:
    """For a person who stays on the list, and fails when their turn comes."""

    def fail() -> Transcript:
        raise InputError(message)

    return fail


def read_files(source: Source) -> Transcript:
    path = source.paths[0]
    with naming(source):
        if not os.path.lexists(path) and os.path.lexists(path.parent / f"{SIDECAR_PREFIX}{path.name}"):
            raise InputError(SIDECAR_ONLY)
        return read_transcript(source)
