"""Grounding results on disk. Grounding is most of a run's cost, and every method can share it."""

import logging
from pathlib import Path

from pydantic import ValidationError

from hima_dspy.core.evidence import Grounding
from hima_dspy.core.files import write_private
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.interview import Unit

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


class GroundingCache:
    """Entries hold quotes, so they are private, and kept in one folder per interview so that they can be erased."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "grounding" / f"v{FORMAT_VERSION}"
        self._has_warned = False

    def get(self, interview_id: str, unit: Unit, settings: str) -> Grounding | None:
        try:
            stored = Grounding.model_validate_json(self._path(interview_id, unit, settings).read_bytes())
        except (OSError, ValidationError):
            return None
        # The same exchange may have had another number when it was stored.
        grounding = stored.renumbered(unit.id)
        quotes = [link.quote for link in grounding.links] + [flag.quote for flag in grounding.risk_flags]
        return grounding if all(quote.is_from(unit) for quote in quotes) else None

    def put(self, interview_id: str, unit: Unit, settings: str, grounding: Grounding) -> None:
        try:
            write_private(self._path(interview_id, unit, settings), grounding.model_dump_json())
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                logger.warning("Cannot write the cache in %s (%s); going on without it.", self._folder, error.strerror)

    def _path(self, interview_id: str, unit: Unit, settings: str) -> Path:
        key = fingerprint(settings, unit.topic, unit.question, unit.answer, unit.audio_cues)
        return self._folder / fingerprint(interview_id) / f"{key}.json"
