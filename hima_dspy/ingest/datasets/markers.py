"""The marks that DAIC-WOZ's transcribers put among the words."""

import re

# A sync mark is not always closed.
_SYNC = re.compile(r"[<\[] ?synch?(?:ing)?\b\.? ?[>\]]?", re.IGNORECASE)
_SCRUBBED = re.compile(r"[<\[]?scrubbed_entry[>\]]?", re.IGNORECASE)
# A noise, or the spoken part of a cut-off word, whose full form stands before it.
_BRACKETED = re.compile(r"<\s?[^\W\d][^<>]{0,60}>|\[\s?[^\W\d][^\[\]]{0,60}\]")
_UNINTELLIGIBLE = re.compile(r"\bx{3,}\b", re.IGNORECASE)
_SPELLED = re.compile(r"\b([a-z](?:_[a-z])+)(?=s?\b)", re.IGNORECASE)
_TAGGED = re.compile(r"[\w'.-]+ ?\((?P<spoken>.*?)\)?")
_NOISE_ONLY = re.compile(r"\([^()]*\)")


def has_sync_mark(text: str) -> bool:
    return bool(_SYNC.search(text))


def is_scrubbed(text: str) -> bool:
    return bool(_SCRUBBED.search(text))


def has_marks(text: str) -> bool:
    return any(mark.search(text) for mark in (_SYNC, _BRACKETED, _UNINTELLIGIBLE))


def without_tag(text: str) -> str:
    """`ask_rest2 (do you rest well)` is the id of one of Ellie's recordings, and then what she says in it."""
    if not (match := _TAGGED.fullmatch(text)):
        return text
    return "" if _NOISE_ONLY.fullmatch(match["spoken"]) else match["spoken"]


def spoken_words(text: str) -> str:
    for mark in (_SYNC, _SCRUBBED, _BRACKETED, _UNINTELLIGIBLE):
        # A space, because a mark may touch the words on both sides.
        text = mark.sub(" ", text)
    return " ".join(_SPELLED.sub(lambda letters: letters[1].replace("_", "").upper(), text).split())
