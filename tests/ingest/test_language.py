import pytest

from tests.support.scripted import ScriptedEngine, interview


def warnings(answer):
    read = interview(f"Interviewer: How have you been, and what is on your mind?\nParticipant: {answer}")
    return ScriptedEngine().assess(read).summary()["warnings"]


@pytest.mark.parametrize(
    ("answer", "language"),
    [
        ("No duermo bien y estoy muy cansada.", "es"),
        ("Ich schlafe schlecht.", "de"),
        ("我最近睡不好。", "zh"),
        ("Nie mogę spać i ciągle jestem zmęczona.", "pl"),
        ("أشعر بالحزن ولا أستطيع النوم", "ar"),
    ],
)
def test_another_language_is_named_in_the_result(answer, language):
    assert f"English (perhaps '{language}')" in warnings(answer)[0]


@pytest.mark.parametrize(
    "answer",
    [
        "No.",
        "No. Mm-hm. Okay. No. No.",
        "Aye, I cannae sleep, ken. Ah'm pure shattered, so ah am.",
        "Sertraline, mirtazapine, zopiclone, diazepam, propranolol, omeprazole.",
        "My mother says no pasa nada, but I have been low.",
    ],
)
def test_short_or_unusual_english_is_not(answer):
    assert "English" not in " ".join(warnings(answer))
