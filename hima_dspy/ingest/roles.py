"""Who is the participant? Decided by the user, by the speakers' names, or by who asks."""

import re
from collections import Counter
from collections.abc import Sequence

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import SpeakerRole
from hima_dspy.ingest.speech import Utterance

_PARTICIPANT_NAME = re.compile(r"\b(participant|patient|client|interviewee|respondent|subject)\b(?!['\u2019]s)")
_INTERVIEWER_NAME = re.compile(
    r"\b(interviewer|doctor|dr|gp|clinician|physician|psychiatrist|psychologist|therapist|counsell?or|nurse"
    r"|researcher|assessor|ellie)\b"
)
_COMPANION_NAME = re.compile(
    r"\b(mother|father|mum|mom|dad|parent|wife|husband|partner|spouse|son|daughter|sister|brother|relative|friend"
    r"|carer|caregiver|interpreter)\b"
)
# The interviewer must ask this many times as often as the other speaker, or we do not guess.
CLEAR_ASKING_RATIO = 2
_MAX_NAMES_SHOWN = 6


def role_in_name(name: str) -> SpeakerRole | None:
    plain = re.sub(r"[_\d]+", " ", name.casefold())
    if _COMPANION_NAME.search(plain):
        return "other"
    if _PARTICIPANT_NAME.search(plain):
        return "participant"
    return "interviewer" if _INTERVIEWER_NAME.search(plain) else None


def assign_roles(
    utterances: Sequence[Utterance], participant: str | None, warnings: list[str]
) -> dict[str, SpeakerRole]:
    speakers = list(dict.fromkeys(utterance.speaker for utterance in utterances))
    questions = Counter(utterance.speaker for utterance in utterances if "?" in utterance.text)
    if participant is not None:
        chosen = _named(speakers, participant)
    elif len(by_name := [name for name in speakers if role_in_name(name) == "participant"]) == 1:
        chosen = by_name[0]
    else:
        chosen = _guess(speakers, questions)
        warnings.append(f"Took '{chosen}' as the participant. If that is wrong, pass --participant.")

    rest = [name for name in speakers if name != chosen]
    interviewers = [name for name in rest if role_in_name(name) == "interviewer"]
    if not interviewers and (unnamed := [name for name in rest if role_in_name(name) != "other"]):
        interviewers = [max(unnamed, key=questions.__getitem__)]
    roles: dict[str, SpeakerRole] = {name: "interviewer" if name in interviewers else "other" for name in rest}
    if others := [name for name in rest if name not in interviewers]:
        warnings.append(f"Neither interviewer nor participant, so never used as evidence: {_listed(others)}.")
    return {**roles, chosen: "participant"}


def _named(speakers: list[str], participant: str) -> str:
    for name in speakers:
        if name.casefold() == participant.strip().casefold():
            return name
    raise InputError(f"Nobody called '{participant}' speaks. Pass --participant one of: {_listed(speakers)}.")


def _guess(speakers: list[str], questions: Counter[str]) -> str:
    # Beside a patient, "Mother" is a companion; alone with an interviewer, she is the one being interviewed.
    unnamed = [name for name in speakers if role_in_name(name) != "interviewer"]
    if not unnamed:
        raise InputError(
            f"Only an interviewer speaks ({_listed(speakers)}). Add the participant's speech, or pass --participant."
        )
    if len(unnamed) == 1:
        (name,) = unnamed
        others_ask = sum(questions.values()) - questions[name]
        # A participant can be called Ellie or be a doctor, so a name does not outweigh who asks.
        if len(speakers) == 1 or questions[name] <= max(others_ask, 1):
            return name
    elif len(speakers) == 2:
        answers, asks = sorted(speakers, key=questions.__getitem__)
        if questions[asks] >= max(1, CLEAR_ASKING_RATIO * questions[answers]):
            return answers
    raise InputError(f"Cannot tell who the participant is. Pass --participant one of: {_listed(speakers)}.")


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:_MAX_NAMES_SHOWN])
    return shown if len(names) <= _MAX_NAMES_SHOWN else f"{shown} and {len(names) - _MAX_NAMES_SHOWN} more"
