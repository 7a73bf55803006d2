import pytest

from tests.support.files import write
from tests.support.renderers import delimited

# Invented. The scripted model scores "wake at four" 3 for sleep, and nothing else in these.
SAID = "Well, let me think. I wake at four every night, zebracorn{}."


@pytest.fixture
def people():
    """Four in each of train and dev, with totals in all of three-shot's bands."""
    rows = [
        (f"{split}{number}", split, "How do you sleep?", SAID.format(f"{split}{number}"), total, "ab"[number % 2])
        for split in ("train", "dev")
        for number, total in enumerate((2, 7, 12, 19) if split == "train" else (3, 5, 11, 13))
    ]
    return write("people.csv", delimited([("id", "split", "question", "text", "phq8_total", "site"), *rows]))
