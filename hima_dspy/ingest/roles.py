"""Who is the participant? Decided by the user, by the speakers' names, or by who asks."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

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
# A lone speaker who asks in this share of turns is probably one half of an interview, and the wrong half.
ASKER_SHARE = 0.25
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
    cast = _Cast(utterances)
    by_name = [name for name in cast.turns if role_in_name(name) == "participant"]
    if participant is not None:
        chosen = cast.named(participant)
    elif len(by_name) == 1:
        chosen = by_name[0]
    else:
        chosen = cast.guess()
        warnings.append(f"Took {cast.listed([chosen])} as the participant. If that is wrong, pass --participant.")

    rest = [name for name in cast.turns if name != chosen]
    interviewers = [name for name in rest if role_in_name(name) == "interviewer"]
    if not interviewers and (unnamed := [name for name in rest if role_in_name(name) != "other"]):
        interviewers = [max(unnamed, key=cast.questions.__getitem__)]
    others = [name for name in rest if name not in interviewers]
    # A label used once, beside someone who keeps talking, is more likely a cover line than the participant.
    if participant is None and cast.turns[chosen] == 1 and any(cast.turns[name] > 1 for name in others):
        raise cast.doubt()
    if others:
        warnings.append(f"Neither interviewer nor participant, so never used as evidence: {cast.listed(others)}.")
    roles: dict[str, SpeakerRole] = {name: "other" if name in others else "interviewer" for name in rest}
    return {**roles, chosen: "participant"}


class _Cast:
    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self.turns = Counter(utterance.speaker for utterance in utterances)
        # Participants ask too ("you know?"), but seldom end their turn on it.
        self.questions = Counter(each.speaker for each in utterances if re.search(r"\?\W*$", each.text)) or Counter(
            each.speaker for each in utterances if "?" in each.text
        )
        self._lines = {utterance.speaker: utterance.line for utterance in utterances}

    def named(self, participant: str) -> str:
        for name in self.turns:
            if name.casefold() == participant.strip().casefold():
                return name
        raise InputError(f"Nobody called '{participant}' speaks. Pass --participant one of: {self.listed(self.turns)}.")

    def guess(self) -> str:
        # Beside a patient, "Mother" is a companion; alone with an interviewer, she is the one being interviewed.
        unnamed = [name for name in self.turns if role_in_name(name) != "interviewer"]
        if not unnamed:
            raise InputError(
                f"Only an interviewer speaks ({self.listed(self.turns)}). Add the participant's speech, "
                "or pass --participant."
            )
        if len(self.turns) == 1:
            if self.questions.total() < max(2, ASKER_SHARE * self.turns.total()):
                return unnamed[0]
            raise InputError(
                "The only speaker mostly asks questions. If each speaker has a TextGrid, name them ID_interviewer "
                "and ID_participant; otherwise pass --participant."
            )
        if len(unnamed) == 1:
            # A participant can be called Ellie or be a doctor, so a name does not outweigh who asks.
            if self.questions[unnamed[0]] <= max(self.questions.total() / 2, 1):
                return unnamed[0]
        elif len(self.turns) == 2:
            answers, asks = sorted(self.turns, key=self.questions.__getitem__)
            if self.questions[asks] >= max(1, CLEAR_ASKING_RATIO * self.questions[answers]):
                return answers
        raise self.doubt()

    def doubt(self) -> InputError:
        return InputError(f"Cannot tell who the participant is. Pass --participant one of: {self.listed(self.turns)}.")

    def listed(self, names: Iterable[str]) -> str:
        shown = [self._shown(name) for name in names]
        hidden = len(shown) - _MAX_NAMES_SHOWN
        return ", ".join(shown[:_MAX_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")

    def _shown(self, name: str) -> str:
        """A stray label may be the participant's words, which belong in no log."""
        is_stray = self.turns[name] == 1 and len(self.turns) > 2 and not role_in_name(name) and self._lines[name]
        return f"the label on line {self._lines[name]}" if is_stray else f"'{name}'"
