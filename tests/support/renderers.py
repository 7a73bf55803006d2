"""One conversation, written out as each tool would write it. A turn is (speaker, text, start, end)."""

import csv
import html
import io
import json
import textwrap
from pathlib import Path

from docx import Document
from openpyxl import Workbook
from praatio.textgrid import IntervalTier, Textgrid
from pympi import Elan

RENDERERS = {}


def renders(name, times="both"):
    """`times` says which survive the format: "both", "start" (to the second) or None."""

    def register(render):
        RENDERERS[render.__name__] = (name, render, times)
        return render

    return register


def clock(seconds, mark="."):
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}".replace(".", mark)


def minutes(seconds):
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def saved(document):
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def word_document(paragraphs, rows=()):
    document = Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    table = document.add_table(0, len(rows[0])) if rows else None
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return saved(document)


def workbook(*sheets):
    book = Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    return saved(book)


def _speakers(turns):
    return list(dict.fromkeys(turn[0] for turn in turns))


def _wrapped(text):
    return textwrap.fill(text, 42, break_on_hyphens=False)


@renders("a.vtt")
def zoom(turns):
    cues = [
        f"{number}\n{clock(start)} --> {clock(end)}\n{who}: {html.escape(said, quote=False)}\n"
        for number, (who, said, start, end) in enumerate(turns, 1)
    ]
    return "\n".join(["WEBVTT\n", *cues])


@renders("a.vtt")
def teams_captions(turns):
    cues = [
        f"0a1b2c3d-77/{number}-0\n{clock(start)} --> {clock(end)}\n<v {who}>{_wrapped(html.escape(said))}</v>\n"
        for number, (who, said, start, end) in enumerate(turns)
    ]
    return "\n".join(["WEBVTT\n", "NOTE invented\n", *cues])


@renders("a.srt")
def srt(turns):
    return "\n".join(
        f"{number}\n{clock(start, ',')} --> {clock(end, ',')}\n[{who}]: {_wrapped(said)}\n"
        for number, (who, said, start, end) in enumerate(turns, 1)
    )


@renders("a.docx")
def teams_document_with_cues(turns):
    def unpadded(time):
        return f"{int(time // 3600)}:{int(time // 60 % 60)}:{int(time % 60)}.{round(time % 1 * 1000)}"

    return word_document(f"{unpadded(start)} --> {unpadded(end)}\n{who}\n{said}" for who, said, start, end in turns)


@renders("a.docx", "start")
def teams_document(turns):
    cover = ["Visit-20260503_100000-Meeting Recording", "May 3, 2026, 10:00AM", "12m 4s", "Jo started transcription"]
    body = [f"\n{who}   {minutes(start)}\n{said}" for who, said, start, _ in turns]
    return word_document([*cover, *body, "Jo stopped transcription"])


@renders("a.docx", "start")
def word_transcribe(turns):
    body = [line for who, said, start, _ in turns for line in (f"{clock(start)[:8]} {who}", said)]
    return word_document(["Audio file", "visit.m4a", "Transcript", *body])


@renders("a.docx", None)
def word_paragraphs(turns):
    return word_document(["Second visit", *(f"{who}:\t{said}" for who, said, _, _ in turns)])


@renders("a.docx", "start")
def word_table(turns):
    rows = [(minutes(start), who, said) for who, said, start, _ in turns]
    return word_document(["Second visit"], [("Time", "Speaker", "Text"), *rows])


@renders("a.docx", None)
def word_table_without_header(turns):
    return word_document([], [(who, said) for who, said, _, _ in turns])


@renders("a.txt", "start")
def otter(turns):
    body = [f"{who}  {minutes(start)}  \n{_wrapped(said)}\n" for who, said, start, _ in turns]
    return "\n".join([*body, "Transcribed by https://otter.ai\n"])


@renders("a.txt", "start")
def zoom_saved_captions(turns):
    return "\n".join(f"[{who}] {clock(start)[:8]}\n{said}\n" for who, said, start, _ in turns)


@renders("a.txt", None)
def plain(turns):
    return "\n".join(_wrapped(f"{who}: {said}") for who, said, _, _ in turns)


@renders("a.txt", "start")
def plain_with_times(turns):
    return "\n\n".join(f"[{minutes(start)}] {who}: {said}" for who, said, start, _ in turns)


@renders("a.csv")
def comma_separated(turns):
    return delimited([("Speaker Name", "Utterance", "Start (s)", "End (s)"), *turns])


@renders("a.csv")
def european_spreadsheet(turns):
    rows = [(str(start).replace(".", ","), str(end).replace(".", ","), who, said) for who, said, start, end in turns]
    return delimited([("Transcript", "", "", ""), (), ("BEGIN", "END", "SPEAKER", "TEXT"), *rows, ("",) * 4], ";")


@renders("a.tsv")
def tab_separated_milliseconds(turns):
    rows = [f"{round(start * 1000)}\t{round(end * 1000)}\t{who}\t{said}" for who, said, start, end in turns]
    return "\n".join(["start\tend\tspeaker\ttext", *rows])


@renders("a.xlsx")
def excel(turns):
    return workbook(
        [("Notes",), ("None",)], [("Visit 2",), (), ("who", "transcript", "start_time", "end_time"), *turns]
    )


@renders("a.json")
def json_list(turns):
    return json.dumps([dict(zip(("speaker", "text", "start", "end"), turn, strict=True)) for turn in turns])


@renders("a.jsonl", None)
def json_lines(turns):
    return "\n".join(json.dumps({"Speaker": who, "dialogue": said.split(" ", 1)}) for who, said, _, _ in turns)


@renders("a.json")
def whisperx(turns):
    segments = [
        {"id": number, "start": start, "end": end, "text": f" {said}", "speaker": who}
        | {"words": [{"word": word, "speaker": who} for word in said.split()]}
        for number, (who, said, start, end) in enumerate(turns)
    ]
    words = [word for segment in segments for word in segment["words"]]
    return json.dumps({"segments": segments, "word_segments": words, "language": "en"}, ensure_ascii=False, indent=1)


@renders("a.json")
def aws(turns):
    items, segments = [], []
    for who, said, start, end in turns:
        segments.append({"speaker_label": who, "items": []})
        step = (end - start) / len(said.split())
        for number, word in enumerate(said.split()):
            times = {"start_time": f"{start + number * step:.3f}", "end_time": f"{start + (number + 1) * step:.3f}"}
            segments[-1]["items"].append(times)
            bare = word.rstrip(".,?")
            items.append({"type": "pronunciation", "alternatives": [{"content": bare}], **times})
            items += [{"type": "punctuation", "alternatives": [{"content": mark}]} for mark in word[len(bare) :]]
    return json.dumps({"results": {"transcripts": [], "speaker_labels": {"segments": segments}, "items": items}})


def _textgrid(turns, form):
    grid = Textgrid()
    for name in _speakers(turns):
        spans = [(start, end, said) for who, said, start, end in turns if who == name]
        grid.addTier(IntervalTier(name, spans, 0, turns[-1][3]))
    grid.save("rendered", form, includeBlankSpaces=True)
    return _take("rendered")


def _take(name):
    content = Path(name).read_text(encoding="utf-8")
    Path(name).unlink()
    return content


@renders("a.TextGrid")
def long_textgrid(turns):
    return _textgrid(turns, "long_textgrid")


@renders("a.TextGrid")
def short_textgrid(turns):
    return _textgrid(turns, "short_textgrid")


@renders("a.eaf")
def elan(turns):
    document = Elan.Eaf()
    for name in _speakers(turns):
        document.add_tier(f"tx@{name}", part=name)
    for who, said, start, end in turns:
        document.add_annotation(f"tx@{who}", round(start * 1000), round(end * 1000), said)
    document.to_file("rendered")
    return _take("rendered").encode()


@renders("a.cha")
def chat(turns):
    people = ", ".join(f"{name.replace(' ', '_')} Adult" for name in _speakers(turns))
    lines = [
        f"*{who}:\t{said[:-1]} {said[-1]} \x15{round(start * 1000)}_{round(end * 1000)}\x15\n%com:\ta note"
        for who, said, start, end in turns
    ]
    return "\n".join(["@UTF8", "@Begin", f"@Participants:\t{people}", *lines, "@End\n"])


@renders("a.vtt")
def webex(turns):
    cues = (
        f'{number} "{who}" ({7000 + number % 2})\n{clock(start)} --> {clock(end)}\n{html.escape(said, quote=False)}\n'
        for number, (who, said, start, end) in enumerate(turns, 1)
    )
    return "\n".join(["WEBVTT\n", *cues])


@renders("a.vtt")
def names_as_cue_ids(turns):
    cues = (f"{who}\n{clock(start)} --> {clock(end)}\n{html.escape(said, False)}\n" for who, said, start, end in turns)
    return "\n".join(["WEBVTT\n", *cues])


@renders("a.json")
def insanely_fast_whisper(turns):
    chunks = [{"timestamp": [start, end], "text": f" {said}"} for _, said, start, end in turns]
    named = [{"speaker": turn[0], **chunk} for turn, chunk in zip(turns, chunks, strict=True)]
    return json.dumps({"speakers": named, "chunks": chunks, "text": "".join(chunk["text"] for chunk in chunks)})


@renders("a.md", times="start")
def bold_labels(turns):
    return "## Transcript\n\n" + "\n\n".join(f"**[{clock(at)[:8]}] {who}:** {said}" for who, said, at, _ in turns)


@renders("a.txt", times="start")
def f4_time_first(turns):
    return "\n\n".join(f"#{clock(start)[:8]}-0# {who}: {said}" for who, said, start, _ in turns)


@renders("a.txt", times="start")
def atrain(turns):
    blocks = (f"{who}\n[{clock(start)[:8]}] - {said}" for who, said, start, _ in turns)
    return "\n\n".join(["Transcription for 2603011200-visit", *blocks])


@renders("a.tsv")
def nvivo(turns):
    rows = ((n, f"{clock(start)} - {clock(end)}", said, who) for n, (who, said, start, end) in enumerate(turns, 1))
    return delimited([("", "Timespan", "Content", "Speaker"), *rows], "\t")


@renders("a.html")
def noscribe_page(turns):
    paragraphs = (
        f'<p><a name="ts_{round(start * 1000)}_{round(end * 1000)}_S0{n % 2}">{who}: {html.escape(said)}</a></p>'
        for n, (who, said, start, end) in enumerate(turns)
    )
    return (
        f"<!DOCTYPE HTML><html><head><style>p {{ margin: 0 }}</style></head><body>{''.join(paragraphs)}</body></html>"
    )


@renders("a.rtf", times=None)
def rich_text(turns):
    text = "".join(f"{{\\b {who}:}} {said}\\par\n" for who, said, _, _ in turns)
    escaped = "".join(each if each.isascii() else f"\\u{ord(each)}?" for each in text)
    return f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0 Arial;}}}}\n{escaped}}}".encode()
