"""The names of splits."""

import re
import unicodedata

USUAL_SPLITS = ("train", "dev", "test")
NO_SPLITS = "all"
# For a person in no split or in two. Choosing one for them could put a test case into training.
UNASSIGNED = "unassigned"
_SPELLINGS = {
    "train": "train|training|trn",
    "dev": "dev|devel|develop|development|val|valid|validation",
    "test": "test|testing|tst",
}


def split_name(written: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", written).casefold().split())
    bare = re.sub(r"(?:[ _-]?set)?\.?$", "", plain)
    usual = (name for name, spellings in _SPELLINGS.items() if re.fullmatch(spellings, bare))
    return next(usual, plain)
