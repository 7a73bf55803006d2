import pytest

from hima_dspy.ingest.units import MAX_ANSWER_WORDS
from tests.support.scripted import interview


def units(*lines):
    names = {"I": "Interviewer", "P": "Participant", "M": "Mum"}
    return interview("\n".join(names[line[0]] + line[1:] for line in lines)).units


@pytest.mark.parametrize("noise", ["Mm-hm.", "mhm", "Uh huh.", "OK, right.", "I see."])
def test_an_acknowledgement_does_not_split_an_answer(noise):
    (unit,) = units("I: Sleep?", "P: I wake <sigh> at four", f"I: {noise}", "P: most nights")
    assert (unit.answer, unit.turns) == ("I wake at four most nights", (1, 3))


def test_opening_speech_has_no_question_and_a_closing_question_no_unit():
    assert [(unit.id, unit.question) for unit in units("P: Hello.", "I: Sleep?", "P: Poor.", "I: Bye?")] == [
        ("QA001", ""),
        ("QA002", "Sleep?"),
    ]


def test_a_follow_up_keeps_its_own_topic():
    read = units(
        "I: Your nights?", "P: Awful.", "I: Why?", "P: Noise.", "I: How many nights in the last 2 weeks?", "P: All."
    )
    read += units("I: Describe your job.", "P: Dull.", "I: Why?", "P: No colleagues.")
    assert [unit.topic for unit in read] == ["", "Your nights?", "Your nights?", "", "Describe your job."]


@pytest.mark.parametrize(
    "asked", ["What do you do for fun?", "Describe your weekend.", "I would like to hear about your weekend."]
)
def test_an_unanswered_question_leaves_no_mark_on_the_next_answer(asked):
    (unit,) = units("I: Are you still in therapy for depression?", f"I: {asked}", "P: Cycling.")
    assert (unit.question, unit.topic) == (asked, "")


@pytest.mark.parametrize("more", ["How often?", "Take your time."])
def test_a_question_is_kept_when_the_interviewer_only_adds_to_it(more):
    assert units("I: Do you wake early?", f"I: {more}", "P: Daily.")[0].question == f"Do you wake early? {more}"


def test_a_reply_to_someone_else_is_not_a_reply_to_the_interviewer():
    assert units("I: Are you depressed?", "M: Want some water?", "P: Yes.")[0].question == ""


def test_a_long_answer_is_split_and_not_cut():
    parts = [" ".join(f"Sentence {turn} {number} is here." for number in range(30)) for turn in "ab"]
    first, second = units("I: Go on?", f"P: {parts[0]}", f"P: {parts[1]}")
    assert f"{first.answer} {second.answer}" == " ".join(parts)
    assert len(first.answer.split()) == MAX_ANSWER_WORDS
    assert (first.turns, second.turns, second.question) == ((1, 2), (2,), "Go on?")


@pytest.mark.parametrize("noise", ["i'm sorry to hear that", "Wow, that sounds really hard.", "that's good", "Mm-hm?"])
def test_sympathy_does_not_split_an_answer(noise):
    assert len(units("I: Sleep?", "P: I wake at four", f"I: {noise}", "P: most nights")) == 1


@pytest.mark.parametrize(
    "asked",
    ["what led to that choice", "That's good. How do you know them?", "what happened next", "can you elaborate"],
)
def test_follow_ups_need_no_punctuation(asked):
    assert units("I: Who helps you?", "P: Jo.", f"I: {asked}", "P: Well.")[1].topic == "Who helps you?"


@pytest.mark.parametrize(
    ("asked", "keeps_topic"),
    [
        ("How have you been feeling this week?", False),
        ("Have you felt happy on most days?", False),
        ("And this week?", True),
        ("How long have you felt like this?", True),
        ("Have you felt that this week?", True),
    ],
)
def test_a_period_of_time_does_not_point_back(asked, keeps_topic):
    assert bool(units("I: How do you sleep?", "P: Badly.", f"I: {asked}", "P: Awful.")[1].topic) == keeps_topic
