"""study.html, in a browser. The scripted model obeys one added sentence, so who should change is known."""

import re

import pytest

import hima_dspy
from tests.support.files import write
from tests.support.scripted import ScriptedEngine, judgment, link

RULE = "Waking at four is normal for a baker."


@pytest.mark.plots
def test_the_page_alone_shows_whom_a_variant_changed_and_why(page):
    def cites_sleep(call, reply):
        if "sleep" in call.prompt.partition("Participant:")[2].lower():
            reply["sleep"] = link()

    def obeys(call, reply):
        for item in filter(call.asks_for, reply):
            reply[item] = None
        if call.asks_for("sleep") and (units := re.findall(r"QA\d+", call.prompt)):
            is_changed = RULE in call.system and "night" in call.prompt
            reply["sleep"] = judgment(1 if is_changed else 3, units[:1]) | {
                "reasoning": RULE if is_changed else "Poor."
            }

    write("mine/specialist.yaml", f"instructions: Score each item that you own. {RULE}")
    lm = ScriptedEngine(grounding=cites_sleep, specialist=obeys).lm()
    study = hima_dspy.evaluate("sample", split="test", prompts="default,mine", model=lm, out="out", track=False)
    before, after = (run.to_pandas() for run in study.runs)
