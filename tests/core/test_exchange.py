import pytest

from hima_dspy.core.interview import in_context
from tests.support.scripted import interview


def last_exchange(*lines):
    text = "".join(f"{('Interviewer', 'Participant')[place % 2]}: {line}\n" for place, line in enumerate(lines))
    return list(in_context(interview(text).units).values())[-1]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How often?", "Most nights."),
        ("would you say that's every night or just some", "every night"),
        ("And over the two weeks as a whole?", "Nine or ten."),
        ("Shall we move on to your family?", "Sorry, I said every night, and I meant twice."),
    ],
)
def test_an_exchange_that_leans_on_the_one_before_is_read_with_it(question, answer):
    assert last_exchange("How do you sleep?", "Badly.", question, answer).earlier == (("How do you sleep?", "Badly."),)


@pytest.mark.parametrize("question", ["Who lives at home with you?", "How often is it that you feel tired?"])
def test_a_question_with_its_own_subject_is_read_alone(question):
    assert last_exchange("How do you sleep?", "Badly.", question, "My sister.").earlier == ()


def test_a_run_of_follow_ups_keeps_the_exchange_that_opened_it():
    lines = [
        "Where do you live?",
        "Here.",
        "How do you sleep?",
        "Badly.",
        "Since when?",
        "May.",
        "How often?",
        "Daily.",
    ]
    assert last_exchange(*lines).earlier == (("How do you sleep?", "Badly."), ("Since when?", "May."))


def test_context_is_bounded_and_the_answer_is_whole():
    exchange = last_exchange("How do you sleep?", "word " * 150, "How often?", "night " * 150)
    assert (len(exchange.earlier[0][1].split()), len(exchange.answer.split())) == (41, 150)
