"""study.html, in a browser. The scripted model obeys one added sentence, so who should change is known."""

import re

import pytest
from playwright.sync_api import expect

import hima_dspy
from tests.support.browser import barriers, show
from tests.support.files import ROOT, write
from tests.support.scripted import ScriptedEngine, for_item, judgment, link

SAMPLE = ROOT / "eval" / "sample" / "interviews"
RULE = "Waking in the night is mild."


def grounds_sleep(call, reply):
    if re.search(r'Participant: ".*sleep', call.prompt):
        reply["sleep"] = link()


def obeys(call, reply):
    reply.update(dict.fromkeys(reply))
    if cited := re.findall(r"^\[(QA\d+)\]$", call.prompt, re.MULTILINE)[:1]:
        is_mild = RULE in call.system and "wake" in call.prompt
        reply["sleep"] = judgment(1 if is_mild else 3, cited) | {"reasoning": RULE if is_mild else "Poor nights."}


@pytest.mark.plots
def test_the_page_alone_shows_whom_a_variant_changed_and_why(page):
    write("mine/specialist.yaml", f"instructions: Score the items that you own. {RULE}")
    lm = ScriptedEngine(grounding=grounds_sleep, specialist=for_item("sleep", obeys)).lm()
    study = hima_dspy.evaluate("sample", split="test", prompts="default,mine", model=lm, out="out", track=False)
    totals = study.people().pivot(index="id", columns="run", values="total")
    changed = sorted(totals.index[totals.nunique(axis=1) > 1])
    assert 1 < len(changed) < len(totals)

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(page, "out/study.html")
    expect(page.locator("#count")).to_have_text(f"{len(changed)} of {len(totals)} people differ, largest first.")
    names = page.locator("#people button")
    assert sorted(names.all_inner_texts()) == changed
    names.first.press("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#person h3")).to_have_text(names.nth(1).inner_text())
    expect(page.locator("#person .changed th")).to_contain_text(["sleep (differs)"])
    cells = page.locator("#person .changed td")
    expect(cells.locator("b")).to_have_text(["3", "1"])
    expect(cells).to_contain_text(["Poor nights.", RULE])
    said = hima_dspy.read_interview(SAMPLE / f"{names.nth(1).inner_text()}.txt").units
    quotes = cells.locator("q").all_inner_texts()
    assert [any(quote in unit.answer for unit in said) for quote in quotes] == [True, True]
    assert barriers(page) == {}
    assert [each for each in requests if not each.startswith("data:")] == [page.url]
