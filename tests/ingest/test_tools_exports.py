"""What transcription, meeting and survey tools write. All is invented."""

import json
import random

import pytest
from click.testing import CliRunner

from hima_dspy import audit_dataset, read_interview
from hima_dspy.cli.main import main
from tests.ingest.test_round_trips import conversation
from tests.support.files import exchanges, write
from tests.support.renderers import RENDERERS, delimited

TURNS = [
    ("Kit Lowe", "How are your nights?", 2, 4),
    ("Jo Marsh", "I lie awake until three.", 5, 8),
    ("Kit Lowe", "And what about meals?", 9, 11),
    ("Jo Marsh", "I forget them most days.", 12, 15),
]
EXCHANGES = [(TURNS[0][1], TURNS[1][1]), (TURNS[2][1], TURNS[3][1])]
ITEM_WORDING = (
    "Little interest or pleasure in doing things",
    "Feeling down, depressed, or hopeless",
    "Trouble falling or staying asleep, or sleeping too much",
    "Feeling tired or having little energy",
    "Poor appetite or overeating",
    "Feeling bad about yourself - or that you are a failure or have let yourself or your family down",
    "Trouble concentrating on things, such as reading the newspaper or watching television",
    "Moving or speaking so slowly that other people could have noticed",
)


def rendered(tool, turns=TURNS):
    return RENDERERS[tool][1](turns)


def segments(turns):
    return json.dumps({"segments": [dict(zip(("speaker", "text", "start", "end"), t, strict=True)) for t in turns]})


def turns_of(*arguments):
    result = CliRunner().invoke(main, ["turns", *arguments, "--json"])
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def counts(*rows):
    audit = audit_dataset(write("people.csv", delimited(rows)))
    return [
        sum(split[name] for split in audit["splits"].values())
        for name in ("listed", "readable", "labelled", "positive")
    ]


def test_an_overlap_goes_to_its_own_speaker_and_no_pause_mark_is_quoted():
    text = (
        "S00: [00:00:02] How are your nights?\n\n"
        "S01: [00:00:05] Long. (..) I lie awake. //S00: So life feels pointless.// Just tired.\n\n"
        "S00: [00:00:14] And meals? //S01: I forget them.// Any change?\n\n"
        "S01: [00:00:20] Since June. (9 seconds pause)\n"
    )
    turns = read_interview(write("a.txt", text)).turns
    said = {role: " ".join(t.text for t in turns if t.role == role) for role in ("interviewer", "participant")}
    assert said["participant"] == "Long. I lie awake. Just tired. I forget them. Since June."
    assert said["interviewer"] == "How are your nights? So life feels pointless. And meals? Any change?"


@pytest.mark.parametrize(
    "files",
    [
        {
            "GMT20260301-101500_Recording.transcript.vtt": rendered("zoom"),
            "GMT20260301-101500_Recording.cc.vtt": rendered("zoom", TURNS[:2]),
            "GMT20260301-101500_RecordingnewChat.txt": "00:00:09\tJo Marsh:\tMy microphone is on now.\n",
        },
        {
            "transcription.json": segments(TURNS),
            "transcription.txt": rendered("plain"),
            "transcription_timestamps.txt": rendered("atrain"),
            "log.txt": "[2026-03-01 12:00:00] ------ Directory created\n",
            "metadata.txt": "file_id: 2603011200-visit\nmodel: large-v3\n",
        },
    ],
    ids=["zoom", "atrain"],
)
def test_a_tools_folder_is_one_interview_and_the_other_files_are_named(files):
    for name, content in files.items():
        write(f"in/visit/{name}", content)
    (interview,), notes = turns_of("in")
    assert [(unit["question"], unit["answer"]) for unit in interview["units"]] == EXCHANGES
    assert sum(f"skipped in/visit/{name}." in notes for name in files) == len(files) - 1


@pytest.mark.parametrize("seed", range(12))
def test_a_loop_anywhere_is_kept_once_and_its_time_is_given(seed):
    draw, clean = random.Random(seed), conversation(seed, awkward=False)
    at, copies = draw.randrange(1, len(clean), 2), draw.randint(5, 40)
    who, _, _, end = clean[at]
    loop = [(who, "Everything hurts all day.", end, end)] * copies
    once, looped = (
        read_interview(write("a.json", segments([*clean[: at + 1], *each, *clean[at + 1 :]])))
        for each in (loop[:1], loop)
    )
    assert exchanges(looped) == exchanges(once)
    assert [f"From {end:g} s" in each and f"{copies} times" in each for each in looped.warnings if "loop" in each] == [
        True
    ]


def test_a_person_may_repeat_a_word():
    said = "No, no, no, no, no, no, never."
    assert read_interview(text=f"Doctor: Ever?\nPatient: {said}").units[0].answer == said


def test_a_time_before_each_sentence_is_not_speech():
    text = (
        "SPEAKER_00\n[00:00:02] - How are your nights?\n\nSPEAKER_01\n[00:00:05] - Long.\n[00:00:07] - I lie awake.\n"
    )
    assert exchanges(read_interview(write("a.txt", text))) == [("How are your nights?", "Long. I lie awake.")]


def test_a_chatbots_user_is_the_participant_even_when_asking():
    chat = [("user", "I cry every day. Is that normal?"), ("assistant", "Many people feel hopeless at times.")] * 2
    read = read_interview(write("a.json", json.dumps([{"role": who, "content": said} for who, said in chat])))
    assert {(turn.speaker, turn.role) for turn in read.turns} == {("user", "participant"), ("assistant", "interviewer")}


def test_two_labels_can_be_one_participant():
    write("a.json", segments([*TURNS[:3], ("SPEAKER_02", *TURNS[3][1:])]))
    (interview,), _ = turns_of("a.json", "--participant", "Jo Marsh", "--participant", "SPEAKER_02")
    assert [(unit["question"], unit["answer"]) for unit in interview["units"]] == EXCHANGES


def timed_words(turns):
    for number, (_, said, start, end) in enumerate(turns):
        step = (end - start) / len(said.split())
        yield number % 2, [(word, start + at * step, start + (at + 1) * step) for at, word in enumerate(said.split())]


def deepgram(turns):
    words = [
        {"word": word.lower().strip("?."), "punctuated_word": word, "start": start, "end": end, "speaker": side}
        for side, said in timed_words(turns)
        for word, start, end in said
    ]
    whole = " ".join(turn[1] for turn in turns)
    return {"results": {"channels": [{"alternatives": [{"transcript": whole, "words": words}]}]}}


def rev_ai(turns):
    def elements(said):
        for word, start, end in said:
            yield {"type": "text", "value": word.rstrip("?."), "ts": start, "end_ts": end}
            yield {"type": "punct", "value": word[-1] if word[-1] in "?." else " "}

    return {"monologues": [{"speaker": side, "elements": list(elements(said))} for side, said in timed_words(turns)]}


def azure(turns):
    phrases = [
        {
            "speaker": 1 + number % 2,
            "offsetInTicks": round(start * 1e7),
            "durationInTicks": round((end - start) * 1e7),
            "nBest": [{"lexical": said.lower(), "display": said}, {"display": "A worse guess."}],
        }
        for number, (_, said, start, end) in enumerate(turns)
    ]
    return {"combinedRecognizedPhrases": [{"display": "All of it."}], "recognizedPhrases": phrases}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("service", [deepgram, rev_ai, azure])
def test_a_speech_service_gives_back_the_same_turns(service, seed):
    turns = conversation(seed, awkward=False)
    read = read_interview(write("a.json", json.dumps(service(turns))))
    assert [turn.text for turn in read.turns] == [turn[1] for turn in turns]
    assert [turn.role for turn in read.turns] == ["interviewer", "participant"] * (len(turns) // 2)
    assert [turn.end for turn in read.turns] == pytest.approx([turn[3] for turn in turns], abs=0.002)


def test_a_meetings_notes_are_left_out_with_a_warning():
    notes = (
        "Notes\nMar 1, 2026\n\nSummary\nJo Marsh sleeps badly.\n\nDetails\n* Nights: Jo Marsh lies awake (00:00:05).\n"
    )
    read = read_interview(write("a.txt", f"{notes}\nTranscript\nMar 1, 2026\n00:00:00\n\n{rendered('plain')}"))
    assert exchanges(read) == EXCHANGES
    assert any("notes" in warning for warning in read.warnings)


@pytest.mark.parametrize("own_id", [(), ("participant_id",)])
def test_qualtrics_extra_header_rows_name_the_items_and_are_nobody(own_id):
    names = ["StartDate", "ResponseId", *own_id, *(f"Q4_{n}" for n in range(1, 9)), "text"]
    asked = ["Please type the code that we sent you"] * len(own_id)
    wording = [
        "Start Date",
        "Response ID",
        *asked,
        *(f"In the last 2 weeks - {each}" for each in ITEM_WORDING),
        "Tell us",
    ]
    people = [("2026-03-01", f"R_{n}", *[f"p{n}"] * len(own_id), *[n] * 8, "I get by.") for n in range(3)]
    assert counts(names, wording, [json.dumps({"ImportId": name}) for name in names], *people) == [3, 3, 3, 1]


def test_redcaps_first_column_is_the_id_and_a_repeating_instrument_joins_its_event():
    header = (
        "study_no",
        "redcap_event_name",
        "redcap_repeat_instrument",
        "redcap_repeat_instance",
        "phq8_total",
        "text",
    )
    rows = [
        row
        for person, event, total in (("a", "start_arm_1", 14), ("a", "end_arm_1", 3), ("b", "start_arm_1", 0))
        for row in ((person, event, "", "", "", "I get by."), (person, event, "mood", 1, total, ""))
    ]
    assert counts(header, *rows) == [3, 3, 3, 1]


def test_the_zero_of_a_sas_transport_file_is_zero():
    header, zero = ("id", *(f"DPQ0{n}0" for n in range(1, 9)), "text"), 5.397605346934028e-79
    assert counts(header, ("a", *[zero] * 8, "I get by."), ("b", zero, *[2.0] * 7, "I am low.")) == [2, 2, 2, 1]


def test_a_name_in_full_width_letters_is_the_same_speaker():
    turns = [("\uff2b\uff49\uff54 Lowe", *TURNS[0][1:]), *TURNS[1:]]
    assert exchanges(read_interview(write("a.json", segments(turns)))) == EXCHANGES
