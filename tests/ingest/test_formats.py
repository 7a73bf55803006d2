import io
import json
import zipfile

import pytest
from docx import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from praatio.textgrid import IntervalTier, Textgrid

from hima_dspy import InputError, read_interview
from hima_dspy.ingest import decoding
from tests.ingest.test_round_trips import conversation
from tests.support.files import OPEN_DATA, exchanges, needs_open_data, write
from tests.support.renderers import RENDERERS, saved, word_document, workbook

SLEEP = [("How is sleep?", "Poor.")]


def read(name, content, participant=None):
    return read_interview(write(name, content), participant=participant)


def vtt(*cues):
    return "WEBVTT\n\n" + "\n".join(f"00:{at:02}.000 --> 00:{at + 1:02}.000\n{cue}\n" for at, cue in enumerate(cues))


class TestCaptions:
    def test_a_meeting_neither_loses_nor_invents_speakers(self):
        text = vtt("Dr Ames: How is sleep?", "iPhone: Poor.", "10:30 is when I give up.", "<v Dr Ames>Go on.</v>")
        meeting = read("a.vtt", text.replace("\n", "\r\n").encode("utf-8-sig"))
        assert [turn.speaker for turn in meeting.turns] == ["Dr Ames", "iPhone", "iPhone", "Dr Ames"]
        assert exchanges(meeting) == [("How is sleep?", "Poor. 10:30 is when I give up.")]
        assert any("Took 'iPhone'" in warning for warning in meeting.warnings)

    @pytest.mark.parametrize("name", ["sam's iPhone", "Sam Lee (she/her)", "sam.lee@example.org", "Lee, Sam"])
    def test_any_display_name_is_a_speaker(self, name):
        assert exchanges(read("a.vtt", vtt("Dr Ames: How is sleep?", f"{name}: Poor."))) == SLEEP

    @pytest.mark.parametrize(
        "text",
        [
            vtt("- Doctor: How is sleep?\n- Patient: Poor."),
            vtt("<v Doctor>How is sleep?</v> <v.loud Patient><i>Poor.</i></v>"),
            vtt("Doctor: How is\n\nsleep?", "Patient: Poor.").replace("\n", "\n\n"),
            vtt("Doctor: How is sleep?", "Patient: Poor.").replace("\n\n", "\n"),
            vtt("Doctor: How is sleep?", "", "Patient: Poor.\n\nNOTE checked"),
            "1\n0:00:01,0 --> 0:00:02,0\nDoctor: How is sleep?\n2\n0:00:02,0 --> 0:00:03,0\nPatient: Poor.",
        ],
    )
    def test_irregular_cues_lose_no_words(self, text):
        assert exchanges(read("a.vtt", text)) == SLEEP

    def test_a_number_can_be_a_whole_answer(self):
        assert read("a.vtt", vtt("<v Doctor>Hours?", "8", "<v Patient>8", "<v Doctor>Oh?")).units[0].answer == "8"

    def test_a_colon_in_unnamed_captions_is_speech(self):
        said = ["I was low all week.", "Monday: I stayed in bed.", "I ate little.", "I slept."]
        assert [turn.text for turn in read("a.vtt", vtt(*said)).turns] == said


class TestText:
    @pytest.mark.parametrize("answer", ["Around 3:30", "3:30", "I wake at 3:30", "Honestly: badly."])
    def test_an_answer_that_looks_like_a_heading_stays_an_answer(self, answer):
        text = f"Dr Ames  0:01\nWhen do you wake?\n\nSam  0:04\n{answer}\n"
        assert exchanges(read("a.txt", text)) == [("When do you wake?", answer)]

    def test_names_may_stand_alone_above_the_words(self):
        assert exchanges(read("a.txt", "Interviewer\nHow is sleep?\n\nParticipant\nPoor.")) == SLEEP

    def test_an_unknown_speaker_is_never_evidence(self):
        text = "Al  0:01\nHow is sleep?\n\nSam  0:04\nPoor.\n\nUnknown Speaker  0:06\nHe never sleeps."
        assert exchanges(read("a.txt", text)) == SLEEP

    def test_a_wrapped_line_may_open_with_a_word_and_a_colon(self):
        assert (
            read("a.txt", "Doctor: Sleep?\nPatient: Poor.\nHonestly: none.").units[0].answer == "Poor. Honestly: none."
        )

    @pytest.mark.parametrize(
        "text",
        [
            "I have been low.\nI sleep\nbadly.\n\nWork is hard.",
            "It has been bad.\nMonday: I stayed in bed.",
            "Sad, tired.",
        ],
    )
    def test_an_essay_is_one_answer(self, text):
        assert exchanges(read("a.txt", text)) == [("", " ".join(text.split()))]


class TestWord:
    def test_tracked_insertions_count_and_deletions_do_not(self):
        document = Document()
        document.add_paragraph("Doctor: How is sleep?")
        paragraph = document.add_paragraph("Patient: ")._p
        paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>Fine.</w:delText></w:r></w:del>"))
        paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>Poor.</w:t></w:r></w:ins>"))
        assert exchanges(read("a.docx", saved(document))) == SLEEP


class TestTables:
    @pytest.mark.parametrize(
        "text",
        [
            "role,content\ninterviewer,How is sleep?\nparticipant,Poor.",
            "Question,Answer\nHow is sleep?,Poor.",
            "id,speaker,text\n1,Al,How is sleep?\n2,Bo,Poor.",
            "start,text\n1,Al: How is sleep?\n2,Bo: Poor.",
            "name,role,text\nAl,Doctor,How is sleep?\nBo,Patient,Poor.\nCy,Mother,He snores.",
            "Doctor: How is sleep?\nPatient: Poor.",
        ],
    )
    def test_usual_layouts(self, text):
        assert exchanges(read("a.csv", text)) == SLEEP

    def test_unquoted_commas_in_the_last_column_are_speech(self):
        assert (
            read("a.csv", "speaker,text\nDoctor,Sleep?\nPatient,Poor, very poor.").units[0].answer == "Poor, very poor."
        )

    @pytest.mark.parametrize("time", ["1250.5", "1250,5", "1,250.5", "1.250,5", "1\u00a0250,5", "20:50.5", "1250.5s"])
    def test_ways_to_write_a_time(self, time):
        assert read("a.csv", f"start;speaker;text\n{time};Patient;Poor.").turns[0].start == 1250.5

    def test_a_bad_time_is_reported_and_costs_no_words(self):
        table = read("a.csv", "start,end,speaker,text\nsoon,2,Doctor,How is sleep?\n9,3,Patient,Poor.")
        assert (exchanges(table), table.turns[1].start) == (SLEEP, None)
        assert "row 2, 3" in table.warnings[0]


class TestJson:
    @pytest.mark.parametrize(
        "document",
        [
            {
                "data": {
                    "turns": [{"role": "assistant", "content": "How is sleep?"}, {"role": "user", "content": "Poor."}]
                }
            },
            [{"speaker": 0, "text": "How is sleep?"}, {"speaker": 1, "text": "Poor."}],
            [{"speaker": {"name": "Al"}, "text": "How is sleep?"}, {"speaker": {"name": "Bo"}, "utterance": "Poor."}],
            ["Al: How is sleep?", "Bo: Poor."],
            [["Al", "How is sleep?"], ["Bo", "Poor."]],
        ],
    )
    def test_usual_layouts(self, document):
        assert exchanges(read("a.json", json.dumps(document))) == SLEEP

    def test_whisperx_sentences_go_to_the_speaker_of_most_of_their_words(self):
        words = [
            {"word": word, "speaker": who} for word, who in zip("How is sleep? Poor.".split(), "AABB", strict=True)
        ]
        segment = {"text": " How is sleep? Poor.", "speaker": "A", "words": words}
        assert exchanges(read("a.json", json.dumps({"segments": [segment]}))) == SLEEP

    def test_aws_channels_are_merged_by_time(self):
        def channel(name, *words):
            items = [
                {"type": "pronunciation", "start_time": at, "end_time": at + 1, "alternatives": [{"content": word}]}
                for at, word in words
            ]
            return {"channel_label": name, "items": items}

        channels = [channel("ch_0", (3, "Poor.")), channel("ch_1", (0, "How"), (1, "is"), (2, "sleep?"))]
        results = {"transcripts": [], "channel_labels": {"channels": channels}}
        assert exchanges(read("a.json", json.dumps({"results": results}))) == SLEEP


def test_an_aligners_word_tiers_are_joined_and_its_phones_left_out():
    grid = Textgrid()
    tiers = {"Al - words": [(0, 1, "How"), (1, 2, "is"), (2, 3, "sleep?")], "Al - phones": [(0, 1, "HH")]}
    for name, spans in {**tiers, "Bo - words": [(3, 4, "Poor.")], "comments": [(3, 4, "looks ill")]}.items():
        grid.addTier(IntervalTier(name, spans, 0, 4))
    grid.save("visit_baseline.TextGrid", "long_textgrid", includeBlankSpaces=True)
    aligned = read_interview("visit_baseline.TextGrid")
    assert (aligned.id, exchanges(aligned)) == ("visit_baseline", SLEEP)
    assert "'Al - phones', 'comments'" in aligned.warnings[0]


def test_chat_roles_come_from_its_header_and_its_codes_are_not_speech():
    header = "@Begin\n@Participants:\tXAA Investigator, XBB Participant, MOT Mother\n"
    text = f"{header}*XAA:\tgo on .\n*XBB:\t&=sighs I (.) sleep xxx\n\tbadly [!] .\n*MOT:\the does .\n@End"
    assert exchanges(read("a.cha", text)) == [("go on.", "I sleep badly.")]


def zipped(name, size):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    return content.getvalue()


class TestBadInput:
    @pytest.mark.parametrize(
        ("name", "content", "cause"),
        [
            ("a.vtt", "WEBVTT\n", "no captions"),
            ("a.srt", "1\n00:00:0", "cut short"),
            ("a.vtt", vtt("Al: Hi?") + "\n00:02.000 --> 00:03.000\n", "cut short"),
            ("a.vtt", vtt("Al: Hi?", "Bo: Hi.").replace("00:01.000 -->", "00:01.000 ->"), "line 6"),
            ("a.json", "[" * 100_000, "nested|cut short"),
            ("a.json", json.dumps({"a": [{"text": "I am."}], "b": [{"text": "I was."}]}), "2 lists"),
            ("a.csv", "x,y\n1,2", "No header"),
            ("a.csv", "speaker,text\n", "Nobody says"),
            ("a.csv", 'speaker,text\nDoctor,Hi?\nPatient,"I was', "cut short"),
            ("a.csv", "start,speaker,text\n1,Doctor,Hi?\n2,Pat", "cut short"),
            ("a.csv", "speaker,text\nDoctor,Hi?\nPatient,", "participant says nothing"),
            ("a.csv", "id,split,text\n1,train,I am low.\n2,dev,I am well.", "data set"),
            ("a.csv", "session,speaker,text\n1,Al,You?\n1,Bo,Low.\n2,Al,You?\n2,Bo,Well.", "several interviews"),
            ("a.xlsx", workbook(*[[("speaker", "text"), ("Patient", "Low.")]] * 2), "one sheet"),
            ("a.xlsx", "just words", "not an Excel"),
            ("a.docx", word_document([]), "empty"),
            ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1", "password"),
            ("a.txt", b"RIFF\0\0\0\0WAVE", "recording"),
            ("a.txt", b"%PDF-1.7", "PDF"),
            ("a.txt", b"\x00\x05\x16\x07\x00\x02", "sidecar"),
            ("a.txt", bytes(range(1, 128)) * 4 + b"\xb0", "is not text"),
        ],
    )
    def test_the_error_names_the_file_and_the_cause(self, name, content, cause):
        with pytest.raises(InputError, match=f"^{name}: .*({cause})"):
            read(name, content)

    @pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
    @pytest.mark.parametrize(
        "tool", ["word_paragraphs", "excel", "json_list", "aws", "long_textgrid", "short_textgrid", "elan", "chat"]
    )
    def test_a_format_with_an_end_is_refused_without_it(self, tool, share):
        name, render, _ = RENDERERS[tool]
        content = render(conversation(1))
        with pytest.raises(InputError, match=r"cut short|damaged"):
            read(name, content[: int(len(content) * share)])

    def test_limits(self, tmp_path):
        with (tmp_path / "huge.txt").open("wb") as file:
            file.truncate(decoding.MAX_FILE_BYTES + 1)
        with pytest.raises(InputError, match="over the limit of 200 MB"):
            read_interview("huge.txt")
        with pytest.raises(InputError, match="unpacks to more"):
            read("a.docx", zipped("word/document.xml", decoding.MAX_FILE_BYTES + 1))
        with pytest.raises(InputError, match="200,000 turns"):
            read("a.txt", "A: Hi.\n" * (decoding.MAX_TURNS + 1))


@needs_open_data
class TestOpenData:
    @pytest.mark.parametrize(
        ("name", "participant", "turns", "speakers", "first_start"),
        [
            ("zoom-vtt/meeting001_excerpt.vtt", "John Lennon", 27, 4, 39.48),
            ("teams-vtt/webvtt_example_03.vtt", "Speaker B", 13, 2, 4.963),
            ("teams-docx/transcript-01.docx", "John Doe", 7, 2, 0),
            ("vtt-other/youtube_dl.vtt", None, 3, 1, 286.07),
            ("vtt-other/captions_with_bom.vtt", None, 4, 1, 0.5),
            ("srt/sample.srt", None, 5, 1, 0.5),
            ("textgrid/rpraat_H_short.TextGrid", None, 1, 1, 0),
            ("textgrid/rpraat_H_UTF16.TextGrid", None, 1, 1, 0),
            ("textgrid/praatio_bobby_words_with_newlines_longfile_elan.TextGrid", None, 1, 1, 0.065),
            ("aws-transcribe/01-plain.json", None, 15, 1, 0.49),
            ("aws-transcribe/03-speaker-identification.json", "spk_1", 7, 3, 0.49),
            ("elan-eaf/speach_test.eaf", None, 8, 1, 1.04),
            ("chat-cha/batchalign_test.cha", None, 13, 1, 0.125),
            ("chat-cha/scikit-talk_file01.cha", "MS. A", 13, 2, 0),
        ],
    )
    def test_files_saved_by_real_tools(self, name, participant, turns, speakers, first_start):
        path = OPEN_DATA / "formats" / name
        if participant:
            with pytest.raises(InputError, match="--participant"):
                read_interview(path)
        found = read_interview(path, participant=participant).turns
        assert (len(found), len({turn.speaker for turn in found})) == (turns, speakers)
        assert found[0].start == pytest.approx(first_start, abs=0.001)

    def test_speaker_one_is_the_clinician_and_no_word_is_lost(self):
        paths = list((OPEN_DATA / "psychiatry").glob("*.json"))
        assert paths
        for path in paths:
            said = [line for turn in json.loads(path.read_bytes()) if turn["speaker"] == 2 for line in turn["dialogue"]]
            assert " ".join(unit.answer for unit in read_interview(path).units).split() == " ".join(said).split()

    def test_a_clinicians_note_is_not_an_interview(self):
        paths = list((OPEN_DATA / "primock57" / "notes").glob("*.json"))
        assert paths
        for path in paths:
            with pytest.raises(InputError, match="not a transcript"):
                read_interview(path)
