"""A review, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from hima_dspy import Item
from hima_dspy.report.folder import Folder
from hima_dspy.reporting import serve_review
from tests.report.support import AT_RISK, MARKUP, assessed, eventful, rows
from tests.support.scripted import TRANSCRIPT


@pytest.fixture
def address():
    assessed(text=AT_RISK.replace("on most days.", MARKUP))
    assessed("p02")
    with serve_review("out") as address:
        yield address


def start(page, address, name, *, blind=False):
    page.goto(address)
    page.fill("#rater", name)
    page.get_by_label("Rate blind first").set_checked(blind)
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="p01").click()


def choose(page, item, score):
    page.check(f'[name="{item}"][value="{score}"]')


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()


def test_a_rater_overrules_one_score_with_a_reason_and_accepts_the_rest(page, address):
    trace = Path("out/p01.trace.json").read_bytes()
    start(page, address, "<b>Rater A</b>")
    expect(page.locator("#transcript")).to_contain_text(MARKUP)
    choose(page, "fatigue", 3)
    expect(page.locator("#running")).to_have_text("1 of 8 items rated")
    page.click("#accept-rest")
    expect(page.locator("#running")).to_have_text("Your total: 8, negative")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Reason for Fatigue")).to_be_focused()
    assert not Folder("out").entry("p01").reviews
    page.keyboard.type(f'"{MARKUP}')
    save(page)
    expect(page.locator("#outcome")).to_have_text("Saved.")
    expect(page.get_by_label("Reason for Fatigue")).to_have_value(f'"{MARKUP}')
    assert (Path("out/p01.trace.json").read_bytes(), rows()["p01"]["rater_total_low"]) == (trace, "8")

    page.click("#next")
    expect(page.locator("h1")).to_have_text("p02")
    page.get_by_role("link", name="Agreement").click()
    expect(page.locator("#final tbody tr").first).to_contain_text("<b>Rater A</b> and the model188%")
    page.goto(Path("out/p01.html").resolve().as_uri())
    expect(page.locator("#reviews")).to_contain_text("<b>Rater A</b> rated this 8 of 24, a negative screen")
    expect(page.locator("#fatigue .steps")).to_contain_text(f'gave 3: "{MARKUP}')
    assert page.locator("img").count() == 0


def test_a_blind_rater_sees_the_model_only_after_all_eight_and_keeps_both_ratings(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    start(page, address, "Rater B", blind=True)
    expect(page.locator("#risks")).to_contain_text("rather be dead")
    assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
    for item in list(Item)[:7]:
        choose(page, item, 2)
    save(page)
    expect(page.locator("#running")).to_have_text("7 of 8 items rated")
    expect(page.locator("#total, .status, [data-model]")).to_have_count(0)
    choose(page, "psychomotor", 0)
    save(page)
    expect(page.locator("#total .number")).to_have_text("5 of 24")
    choose(page, "appetite", 0)
    save(page)
    expect(page.locator("#reviews")).to_contain_text("12 of 24, a positive screen (blind: 14)")


def test_ratings_made_while_the_interview_is_assessed_again_stay_with_the_old_trace(page, address):
    start(page, address, "Rater A")
    page.click("#accept-rest")
    assessed(text=TRANSCRIPT, model=eventful())
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("assessed again while you were rating")
    expect(page.locator("#running")).to_have_text("0 of 8 items rated")
    expect(page.locator(".row:has(#sleep) .before")).to_have_text("On an earlier assessment you gave 3.")


def test_entries_stay_on_the_page_if_the_server_has_stopped(page):
    assessed()
    with serve_review("out") as address:
        start(page, address, "Rater A")
    choose(page, "sleep", 3)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#outcome")).to_contain_text("Not saved. The review server does not answer")
    expect(page.locator('[name="sleep"][value="3"]')).to_be_checked()
