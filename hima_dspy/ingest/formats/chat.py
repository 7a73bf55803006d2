"""TalkBank's CHAT files."""

import re

from pylangacq import CHAT

from hima_dspy.core.errors import InputError
from hima_dspy.core.interview import SpeakerRole
from hima_dspy.ingest.speakers.roles import role_in_name
from hima_dspy.ingest.speech import Utterance, visible

_MAIN_LINE = re.compile(r"^\*[^:\n]+:.*(?:\n(?![*%@]).*)*", re.MULTILINE)
_BULLET = re.compile(r"\x15(?:[^\x15\n]*?_)?(\d+)_(\d+)\x15")
_NOT_SPEECH = re.compile(r"\b(?:xxx|yyy|www)\b|&=\S+|(?<!\S)\+[./!\"]*(?=[.?])")
# Another speaker's word within this one's turn, as in "&*INV:mhm".
_INTERPOSED = re.compile(r"&\*\w+:\S+")


def is_chat(text: str) -> bool:
    return bool(re.match(r"\s*@(?:UTF8|Begin|Font|PID|Window)\b", text, re.IGNORECASE))


def read_chat(text: str) -> list[Utterance]:
    if not re.search(r"^@End\b", text, re.MULTILINE | re.IGNORECASE):
        raise InputError("The CHAT file has no @End line, so it is cut short. Copy it again, or add the line.")
    text = "\x15".join(map(visible, text.split("\x15")))
    main_lines = _MAIN_LINE.findall(_INTERPOSED.sub("", text))
    headers = re.findall(r"^@(?:Participants|ID):.*(?:\n[ \t].*)*", text, re.MULTILINE)
    # The parser wants a tab after each colon and before each wrapped line, which editors turn into spaces.
    regular = [re.sub(r":\s*", ":\t", " ".join(line.split()), count=1) for line in [*headers, *main_lines]]
    try:
        chat = CHAT.from_strs(["\n".join(["@UTF8", "@Begin", *regular, "@End", ""])], strict=False)
    except ValueError:
        raise InputError("The CHAT file is damaged. Check it with CLAN.") from None
    spoken = [said for said in chat.utterances() if said.participant]
    if len(spoken) != len(main_lines):
        raise InputError("Some lines of the CHAT file cannot be read. Check it with CLAN.")
    roles = {person.code: _role(person.role) for person in chat.participants()}
    utterances = []
    for said, line in zip(spoken, main_lines, strict=True):
        # The parser reports only the first of an utterance's time marks.
        times = [float(time) / 1000 for bullet in _BULLET.findall(line) for time in bullet]
        words = re.sub(r"\s+([,.?!])", r"\1", _NOT_SPEECH.sub("", said.audible or ""))
        speaker = str(said.participant)
        start, end = (times[0], times[-1]) if times else (None, None)
        utterances.append(Utterance(speaker, words, start, end, role=roles.get(speaker)))
    return utterances


def _role(stated: str) -> SpeakerRole | None:
    return "participant" if stated.casefold().startswith("target_") else role_in_name(stated)
