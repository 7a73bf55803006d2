"""A warning for speech that is not English, the one language in which the prompts were checked."""

from functools import cache
from typing import Any

from hima_dspy.core.text import words

# The identifier takes a second to load, which text with this share of these words is spared.
_PLAINLY_ENGLISH = frozenset(
    "about and been but could don't every feel from have i'm it just like most much my not really some that the there "
    "they think this very well what when with would yeah yes you".split()
)
_PLAIN_SHARE = 0.1
# A list of medicines or a few grunts fits no language well.
_MIN_PROBABILITY = 0.3
_MIN_CHARACTERS = 12


def language_warnings(speech: str) -> list[str]:
    said = words(speech)
    if len(speech.encode()) < _MIN_CHARACTERS or sum(map(_PLAINLY_ENGLISH.__contains__, said)) > _PLAIN_SHARE * len(
        said
    ):
        return []
    try:
        language, probability = _identifier().classify(speech)
    except OSError as error:
        # It unpacks itself into the temporary folder.
        return [f"Could not check that the participant speaks English: {error.strerror}."]
    if language == "en" or probability < _MIN_PROBABILITY:
        return []
    return [
        f"The participant's language does not seem to be English (perhaps '{language}'). Scores and risk flags "
        "were checked in English alone, so do not rely on these."
    ]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
