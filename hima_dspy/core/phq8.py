"""The questionnaire: its items, its scale and its cut-off."""

from enum import StrEnum
from typing import Literal


class Item(StrEnum):
    ANHEDONIA = "anhedonia"
    DEPRESSED_MOOD = "depressed_mood"
    SLEEP = "sleep"
    FATIGUE = "fatigue"
    APPETITE = "appetite"
    SELF_WORTH = "self_worth"
    CONCENTRATION = "concentration"
    PSYCHOMOTOR = "psychomotor"


Score = Literal[0, 1, 2, 3]
# Who counts as positive: by their total, or by the flag that a data set ships.
GoldRule = Literal["total", "flag"]
MAX_SCORE = 3
MAX_TOTAL = MAX_SCORE * len(Item)
# The instrument's own threshold. It is never tuned.
CUT_OFF = 10
# A voice can bear on these items, and says nothing about the others.
AUDIO_ITEMS = frozenset({Item.DEPRESSED_MOOD, Item.FATIGUE, Item.CONCENTRATION, Item.PSYCHOMOTOR})
