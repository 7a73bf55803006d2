"""A review, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from hima_dspy import Item, Trace, load_calibrator, write_report
from hima_dspy.report.folder import Folder
from hima_dspy.report.publishing import save_estimate
from hima_dspy.reporting import serve_review
from tests.report.support import AT_RISK, MARKUP, MODEL, assessed, eventful, recording, rows, timed
from tests.support.browser import barriers
from tests.support.files import ROOT
from tests.support.scripted import TRANSCRIPT, ScriptedEngine

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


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
    page.wait_for_url("**/interview*")


def choose(page, item, score):
    page.check(f'[name="{item}"][value="{score}"]')


def save(page):
    with page.expect_navigation():
        page.click("#save")


def test_a_rater_overrules_one_score_with_a_reason_and_accepts_the_rest(page, address):
    trace = Path("out/p01.trace.json").read_bytes()
    start(page, address, "<b>Rater A</b>")
    expect(page.locator("#transcript")).to_contain_text(MARKUP)
    choose(page, "fatigue", 3)
    expect(page.locator("#running")).to_have_text("1 of 8 items rated")
    page.click("#accept-rest")
    expect(page.locator("#running")).to_have_text("Your total: 8, negative")
    page.click("#save")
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
    expect(page.locator(".notice")).to_contain_text("assessed again while you were rating")
    expect(page.locator("#running")).to_have_text("0 of 8 items rated")
    expect(page.locator(".row:has(#sleep) .before")).to_have_text("On an earlier assessment you gave 3.")


def overrule(page, item, score, reason="my own reading"):
    choose(page, item, score)
    page.fill(f'[name="{item}-reason"]', reason)


def saved(person="p01"):
    (review,) = Folder("out").entry(person).reviews
    return {item: rating.score for item, rating in review.ratings.items()}


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return other


@pytest.mark.parametrize("blind", [False, True])
def test_two_tabs_keep_both_changes(page, address, blind):
    start(page, address, "A", blind=blind)
    choose(page, "sleep", 3)
    save(page)
    other = second_tab(page)
    overrule(page, "fatigue", 3)
    save(page)
    overrule(other, "appetite", 2)
    save(other)
    assert saved() == {"sleep": 3, "fatigue": 3, "appetite": 2}
    expect(other.locator('[name="fatigue"][value="3"]')).to_be_checked()


def test_two_tabs_that_change_one_item_are_told_so(page, address):
    start(page, address, "A")
    other = second_tab(page)
    overrule(page, "fatigue", 3, "exhausted")
    save(page)
    overrule(other, "fatigue", 1)
    other.click("#save")
    expect(other.locator('[data-item="fatigue"] .conflict')).to_contain_text("Another page has saved 3 (exhausted)")
    assert saved() == {"fatigue": 3}
    save(other)
    assert saved() == {"fatigue": 1}


def test_a_draft_outlives_the_server_and_the_page(page):
    assessed()
    with serve_review("out") as address:
        start(page, address, "A")
    overrule(page, "fatigue", 2)
    page.click("#save")
    expect(page.locator("#outcome")).to_contain_text("Not saved. The review server does not answer")
    with serve_review("out"):
        save(page)
        overrule(page, "appetite", 1, "eats less")
        page.reload()
        expect(page.get_by_label("Reason for Appetite")).to_have_value("eats less")
        save(page)
    assert saved() == {"fatigue": 2, "appetite": 1}


def test_an_edit_during_a_slow_save_is_kept(page, address):
    start(page, address, "A")
    held = []
    page.route("**/interview*", lambda route: held.append(route), times=1)
    overrule(page, "fatigue", 2)
    page.click("#save")
    overrule(page, "fatigue", 3)
    held[0].continue_()
    expect(page.locator("#outcome")).to_contain_text("Your latest change is not saved yet")
    assert saved() == {"fatigue": 2}
    save(page)
    assert saved() == {"fatigue": 3}


def test_a_person_begun_blind_stays_blind_and_a_name_is_known_however_it_is_punctuated(page):
    assessed()
    for name, blind in (("Dr. Ana", True), ("dr ana", False)):
        with serve_review("out") as address:
            start(page, address, name, blind=blind)
            expect(page.locator("#total, [data-model]")).to_have_count(0)
            expect(page.locator("nav.desk")).to_contain_text("Rating as Dr. Ana, blind")
            page.goto(address)
            expect(page.locator("#known option")).to_have_attribute("value", "Dr. Ana")


def test_a_reason_belongs_to_its_score_and_a_score_can_be_cleared(page, address):
    page.set_viewport_size({"width": 1280, "height": 600})
    start(page, address, "A")
    overrule(page, "anhedonia", 3)
    choose(page, "psychomotor", 0)
    save(page)
    choose(page, "anhedonia", 2)
    page.locator("#about").scroll_into_view_if_needed()
    page.click("#save")
    expect(page.get_by_label("Reason for Interest")).to_have_value("")
    expect(page.locator("#anhedonia > summary")).to_be_in_viewport()
    page.get_by_label("Clear the score for Interest").click()
    save(page)
    assert saved() == {"psychomotor": 0}


def test_ten_people_are_rated_by_keyboard_alone(page):
    for number in range(1, 11):
        assessed(f"p{number:02}")
    with serve_review("out") as address:
        start(page, address, "A")

        def press(*keys):
            with page.expect_navigation():
                for key in keys:
                    page.keyboard.press(key)

        press("s")
        for number in range(2, 11):
            expect(page.locator("#progress")).to_have_text(f"Person {number} of 10, {number - 2} rated")
            # The last score differs from the model's, so its reason is asked for.
            press(*map(str, MODEL[:7]), "1", *"slow", "Enter", "Enter")
        page.get_by_role("link", name="p01").first.press("Enter")
        page.wait_for_url("**/interview*")
        press("a", "Enter")
        expect(page.locator('[data-label="Your total"]')).to_have_text(["5, negative"] + ["6, negative"] * 9)
        page.get_by_role("link", name="p02").click()
        expect(page.locator("#total > :first-child")).to_have_text("6 of 24, negative screen, as rated by A")
    assert [row["rater_total_low"] for row in rows().values()] == ["5"] + ["6"] * 9


def test_a_blind_rater_gets_clips_and_calibrated_totals_only_afterwards_and_no_page_has_barriers(page):
    trace = ScriptedEngine().assess(timed(sound=recording()))
    write_report(trace, "out")
    estimate = load_calibrator(FORMAT_1 / "invented.calibrator.json").apply(Trace.load(FORMAT_1 / "demo.trace.json"))
    save_estimate(Folder("out"), "p01", estimate.model_dump(mode="json"))
    with serve_review("out") as address:
        page.goto(address)
        assert barriers(page) == {}
        start(page, address, "A", blind=True)
        # Which answers have a clip would show what the model cited.
        expect(page.locator("audio, #calibrated, mark")).to_have_count(0)
        assert barriers(page) == {}
        page.keyboard.type("11111111")
        save(page)
        expect(page.locator("#calibrated .number")).to_contain_text("16 of 24")
        page.click("#open-all")
        page.click("#sleep .play")
        page.wait_for_function("() => document.querySelector('audio').currentTime > 0.1")
        assert barriers(page) == {}
        for link in ("Agreement", "Interviews"):
            page.get_by_role("link", name=link).click()
            assert barriers(page) == {}
        page.goto(f"{address}interview?id=nobody&rater=A")
        assert barriers(page) == {}
        page.get_by_role("link").click()
        expect(page.get_by_role("link", name="p01")).to_be_visible()
