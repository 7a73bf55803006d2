"""A model's own remarks, which must never pass for the participant's words."""

import re
from collections.abc import Iterable

from hima_dspy.core.interview import Unit
from hima_dspy.core.text import words

NOT_SAID = "[misquotation removed]"
# An apostrophe inside a word neither opens nor closes. A note that was cut short may never close.
_QUOTED = re.compile(r"""(?<!\w)(?:["\u201c](.+?)(?:["\u201d]|$)|['\u2018](.+?)(?:['\u2019](?!\w)|$))""", re.DOTALL)


def without_misquotes(note: str, units: Iterable[Unit]) -> str:
    """Words in quotation marks stay only if they are in one of these answers."""
    if not _QUOTED.search(note):
        return note
    answers = [f" {' '.join(words(unit.answer))} " for unit in units]

    def checked(match: re.Match[str]) -> str:
        quoted = f" {' '.join(words(match[1] or match[2]))} "
        return match[0] if any(quoted in answer for answer in answers) else NOT_SAID

    return _QUOTED.sub(checked, note)
