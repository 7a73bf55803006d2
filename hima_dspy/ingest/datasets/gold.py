"""A person's gold labels, from everything that the files state about them."""

from collections.abc import Mapping, Sequence

from hima_dspy.core.phq8 import CUT_OFF, MAX_SCORE, GoldRule, Item
from hima_dspy.ingest.datasets.label_cells import Stated
from hima_dspy.ingest.datasets.records import Gold, Problem

_Items = tuple[int | None, ...]
_UNKNOWN: _Items = (None,) * len(Item)


def settle_gold(person: str, sources: Mapping[str, Stated], rule: GoldRule, found: list[Problem]) -> Gold | None:
    """`sources` maps a file's name to what it states, the most trusted first."""
    totals = [stated.total for stated in sources.values() if stated.total is not None]
    totals += [sum(filter(None, stated.items)) for stated in sources.values() if None not in stated.items]
    if not totals:
        if not all(stated.is_empty for stated in sources.values()):
            found.append(Problem(person, "conflict", "Left unlabelled, with no total and not all eight items."))
        return None
    total = totals[0]
    agreeing = [stated for name, stated in sources.items() if _agrees(person, name, stated, total, found)]
    items, derived = _best_items(person, agreeing, total, found)
    flag = next((stated.flag for stated in sources.values() if stated.flag is not None), None)
    if flag is not None and flag != (total >= CUT_OFF):
        message = f"The shipped flag contradicts the total: {flag:d} with {total}. The {rule} was used."
        found.append(Problem(person, "conflict", message))
    positive = flag if rule == "flag" else total >= CUT_OFF
    if positive is None:
        found.append(Problem(person, "conflict", "Left unlabelled, as the gold rule needs a flag and there is none."))
        return None
    return Gold(total, positive, dict(zip(Item, items, strict=True)), derived, flag)


def one_statement(person: str, name: str, rows: Sequence[Stated], found: list[Problem]) -> Stated | None:
    """What a file says of a person who may have several rows, or None if the rows disagree."""
    distinct = {stated for stated in rows if not stated.is_empty}
    if len(distinct) > 1:
        found.append(Problem(person, "conflict", f"Left unlabelled, as their rows give different labels: {name}."))
        return None
    return distinct.pop() if distinct else rows[0]


def _agrees(person: str, name: str, stated: Stated, total: int, found: list[Problem]) -> bool:
    lowest = sum(filter(None, stated.items))
    highest = lowest + MAX_SCORE * stated.items.count(None)
    if stated.items != _UNKNOWN and not lowest <= total <= highest:
        items = f"{lowest}" if lowest == highest else f"{lowest}-{highest}"
        message = f"Did not use items that contradict the total: those in {name} add up to {items}, not {total}."
    elif stated.total not in (None, total):
        message = f"Did not use a file's row that contradicts the total: {name} gives {stated.total}, not {total}."
    else:
        return True
    found.append(Problem(person, "conflict", message))
    return False


def _best_items(
    person: str, sources: Sequence[Stated], total: int, found: list[Problem]
) -> tuple[_Items, frozenset[Item]]:
    if not sources:
        return _UNKNOWN, frozenset()
    best = min(sources, key=lambda stated: stated.items.count(None))
    if any(mine != theirs for each in sources for mine, theirs in _known_to_both(best.items, each.items)):
        message = "The label files agree on the total but not on the items, so the preferred file's were used."
        found.append(Problem(person, "conflict", message))
    missing = [item for item, score in zip(Item, best.items, strict=True) if score is None]
    if len(missing) == 1 and best.can_derive:
        rest = total - sum(filter(None, best.items))
        found.append(Problem(person, "repair", f"Derived a blank item from the total: {missing[0]}."))
        return tuple(rest if score is None else score for score in best.items), frozenset(missing)
    if 0 < len(missing) < len(Item):
        found.append(Problem(person, "note", f"Used the total, though items are unknown: {', '.join(missing)}."))
    return best.items, frozenset()


def _known_to_both(first: _Items, second: _Items) -> list[tuple[int | None, int | None]]:
    return [pair for pair in zip(first, second, strict=True) if None not in pair]
