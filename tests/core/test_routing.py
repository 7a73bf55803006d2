import pytest

from hima_dspy.core.evidence import Link, Quote, records_by_item, route
from hima_dspy.core.interview import Unit
from hima_dspy.core.method import METHODS, Method
from hima_dspy.core.phq8 import Item

LEXICON = {**dict.fromkeys(Item, ()), Item.FATIGUE: ("tired", "worn out")}


def units_saying(*answers):
    return [Unit(id=f"U{number}", question="Well?", answer=text, turns=(0,)) for number, text in enumerate(answers)]


UNITS = units_saying(*(f"answer {number}" for number in range(70)))


def linked(number, relevance=0.5, item=Item.SLEEP, polarity="supporting", units=UNITS):
    return Link(item=item, quote=Quote.cut(units[number]), relevance=relevance, polarity=polarity)


def routed(links, item=Item.SLEEP, units=UNITS, method=METHODS["hima"]):
    return [record.quote.unit for record in records_by_item(route(units, links, method, LEXICON))[item]]


def test_records_rank_by_relevance_then_order_and_group_by_polarity():
    links = [linked(0, 1, polarity="uncertain"), linked(3, 0.5), linked(2, 0.5), linked(4, 0.9), linked(5, 0)]
    assert routed(links) == ["U4", "U2", "U3", "U0"]


def test_the_strongest_link_to_a_unit_is_kept():
    (record,) = records_by_item(route(UNITS, [linked(1, 0.2), linked(1, 0.7)], Method(), LEXICON))[Item.SLEEP]
    assert record.relevance == 0.7


def test_a_repeated_exchange_is_collapsed():
    units = units_saying("Badly.", "badly", "Very badly.")
    assert routed([linked(number, units=units) for number in range(3)], units=units) == ["U0", "U2"]


def test_the_item_cap_keeps_a_place_for_the_best_denial_and_records_what_it_left_out():
    links = [linked(number, 0.9) for number in range(9)]
    links += [linked(20, 0.1, polarity="contradicting"), linked(21, 0.2, polarity="contradicting")]
    assert routed(links) == ["U0", "U1", "U2", "U3", "U4", "U5", "U6", "U21"]
    assert route(UNITS, links, Method(), LEXICON)[1].over_cap == {Item.SLEEP: ("U7", "U8", "U20")}


EIGHT_EACH = [linked(8 * row + rank, 0.9 - row / 10, item) for row, item in enumerate(Item) for rank in range(8)]


def test_the_bundle_cap_starves_no_item():
    (bundle,) = route(UNITS, EIGHT_EACH, METHODS["single"], LEXICON)
    assert [len(records) for records in bundle.records.values()] == [3] * 8


def test_a_unit_that_serves_many_items_takes_one_place():
    (bundle,) = route(UNITS, [linked(n, item=item) for item in Item for n in range(8)], METHODS["single"], LEXICON)
    assert [len(records) for records in bundle.records.values()] == [8] * 8


def test_shared_evidence_gives_everyone_the_same_24_units():
    bundles = route(UNITS, EIGHT_EACH, METHODS["shared-evidence"], LEXICON)
    (seen,) = {frozenset(each.quote.unit for each in records) for records in records_by_item(bundles).values()}
    assert len(seen) == 24


def test_the_fallback_matches_whole_words_and_ranks_by_distinct_hits():
    units = units_saying("I retired.", "Tired, tired, tired.", "Hello there. Tired and worn out.")
    records = records_by_item(route(units, [], Method(), LEXICON))[Item.FATIGUE]
    assert [record.quote.text for record in records] == ["Tired and worn out.", "Tired, tired, tired."]
    assert {(record.source, record.polarity, record.relevance) for record in records} == {("lexical", "uncertain", 0)}


@pytest.mark.parametrize(("relevance", "expected"), [(0.1, ["U1"]), (0, ["U0"])])
def test_the_fallback_is_only_for_items_without_links(relevance, expected):
    units = units_saying("Tired.", "No strength.")
    assert routed([linked(1, relevance, Item.FATIGUE, units=units)], Item.FATIGUE, units) == expected
