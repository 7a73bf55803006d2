"""Invented people whose labels follow from what a scripted model reads, so that the right calibration is known."""

import re

import numpy as np

from hima_dspy import Item
from tests.support.files import write
from tests.support.renderers import delimited
from tests.support.scripted import ScriptedEngine, judgment

QUESTION = "How have you been?"


def said(person, sleep, mood):
    return f"Well, let me think. I wake at four and feel low, zebracorn {person}, grade {sleep} and {mood}."


def grading(call, reply):
    """The specialists give the grades that the answer states, so raw totals run from 0 to 6."""
    if grades := re.search(r"grade (\d) and (\d)", call.prompt):
        for item, score in zip(("sleep", "depressed_mood"), grades.groups(), strict=True):
            if call.asks_for(item):
                reply[item] = judgment(int(score), ["QA001"])


def grader(**edits):
    def whole_answer(_call, reply):
        if reply["sleep"]:
            reply["sleep"]["sentences"] = []

    return ScriptedEngine(**{"grounding": whole_answer, "specialist": grading, **edits})


def cohort(name="cohort.csv", label="phq9_total", **sizes):
    """A total is about 4 times the raw one. With label="items", four items follow sleep and four mood."""
    random, rows = np.random.default_rng(1), []
    for split, size in sizes.items():
        for number in range(size):
            person, (sleep, mood) = f"{split}{number}", divmod(number * 7 % 16, 4)
            total = int(np.clip(4 * (sleep + mood) + random.integers(-1, 3), 0, 24 + 3 * (label == "phq9_total")))
            labels = [sleep] * 4 + [mood] * 4 if label == "items" else [total]
            rows.append((person, split, QUESTION, said(person, sleep, mood), *labels))
    columns = [item.value for item in Item] if label == "items" else [label]
    return write(name, delimited([("id", "split", "question", "text", *columns), *rows]))
