"""Keep a transcript from posing as part of the prompt."""

import re

# Chat-template tokens, reasoning tags, DSPy's field headers and its custom-type blocks.
_MARKER = re.compile(r"<[|\uff5c]|</?think>|</?s>|<(?:start|end)_of_turn>|\[/?INST\]|\[\[ ##|<<CUSTOM-TYPE-")


def defuse(text: str) -> str:
    """Break each marker with a space. Quotes are cut from the transcript, so they are unaffected."""
    return _MARKER.sub(split_marker, text)


def split_marker(marker: re.Match[str]) -> str:
    return f"{marker[0][0]} {marker[0][1:]}"
