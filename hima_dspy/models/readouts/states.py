"""The hidden states of many exchanges, for fitting heads."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from hima_dspy.core.exchange import Exchange
from hima_dspy.core.files import write_private
from hima_dspy.core.frozen import fingerprint
from hima_dspy.models.readouts.cues import CUES, DEPTHS, OPENING, WORDING_HASH, passage_of
from hima_dspy.models.readouts.linear import Array

# Enough to fill a pass through the model.
EXCHANGES_AT_ONCE = 12
_WORDS = "words"


@dataclass(frozen=True)
class States:
    words: Array
    """The answer's words by depths by channels."""
    cues: dict[str, Array]
    """Depths by channels."""


def read_states(
    lm: Any,
    wanted: Mapping[Exchange, Collection[str]],
    look_alikes: Callable[[Exchange, Array], Collection[str]],
    folder: Path | None,
    progress: Callable[[int, int], None],
) -> dict[Exchange, States]:
    """Each exchange with the cues named, and those that `look_alikes` picks from the states of its words.

    States can give words away, so a `folder` to keep them in is for invented exchanges.
    """
    paths = {each: folder / f"{fingerprint(lm.build, WORDING_HASH, each)}.npz" for each in wanted} if folder else {}
    found = {each: _stored(path) for each, path in paths.items() if path.exists()}
    missing = [each for each, cues in wanted.items() if each not in found or set(cues) - found[each].cues.keys()]
    # Neighbours then start alike, and what they share is read once.
    missing.sort(key=passage_of)
    for done in range(0, len(missing), EXCHANGES_AT_ONCE):
        progress(done, len(missing))
        batch = missing[done : done + EXCHANGES_AT_ONCE]
        with lm.reader.skimming(OPENING, DEPTHS) as skim:
            words = [each.astype(np.float16) for each in skim.read([passage_of(each) for each in batch])]
            topics = [sorted({*wanted[each], *look_alikes(each, own)}) for each, own in zip(batch, words, strict=True)]
            asked = [(row, CUES[topic]) for row, own in enumerate(topics) for topic in own]
            cued = iter(skim.after(asked).astype(np.float16) if asked else [])
        for row, exchange in enumerate(batch):
            found[exchange] = States(words[row], {topic: next(cued) for topic in topics[row]})
            if paths:
                _store(paths[exchange], found[exchange])
    return found


def _stored(path: Path) -> States:
    with np.load(path) as arrays:
        return States(arrays[_WORDS], {name: arrays[name] for name in arrays if name != _WORDS})


def _store(path: Path, states: States) -> None:
    arrays: dict[str, Any] = {_WORDS: states.words, **states.cues}
    np.savez(content := BytesIO(), **arrays)
    write_private(path, content.getvalue())
