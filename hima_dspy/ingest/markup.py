"""HTML and RTF, as the plain text that they show."""

import re

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.speech import OtherKindOfFileError

_BLOCKS = "p div li tr h1 h2 h3 h4 h5 h6 dt dd blockquote pre section".split()
# noScribe keeps each stretch's start and end, in milliseconds, in the name of an anchor.
_NOSCRIBE_TIMES = re.compile(r"ts_(\d{1,9})_(\d{1,9})")


def is_html(text: str) -> bool:
    return bool(
        re.match(
            r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(?:!doctype html|html|head|body|meta|p\b|div\b)",
            text[:2000],
            re.IGNORECASE | re.DOTALL,
        )
    )


def html_text(text: str) -> str:
    from bs4 import BeautifulSoup

    # As in a browser, the source's own line breaks are spaces.
    page = BeautifulSoup(text if "<pre" in text.lower() else " ".join(text.split()), "html.parser")
    if page.find("meta", content=re.compile("^hima-dspy ")):
        raise OtherKindOfFileError("This is a page that hima-dspy wrote.")
    for hidden in page(["head", "script", "style", "template", "title"]):
        hidden.extract()
    for paragraph in page("p"):
        if spans := [match for each in paragraph("a") if (match := _NOSCRIBE_TIMES.match(str(each.get("name"))))]:
            paragraph.insert(0, f"[{_clock(spans[0][1])} --> {_clock(spans[-1][2])}] ")
    for cell in page(["td", "th"]):
        cell.string = " ".join(cell.get_text(" ").split()) + "\t" * bool(cell.find_next_sibling(["td", "th"]))
    for line_break in page("br"):
        line_break.replace_with("\n")
    for block in page(_BLOCKS):
        block.insert(0, "\n")
        block.append("\n")
    return "\n".join(filter(None, (line.strip() for line in page.get_text().split("\n"))))


def rtf_text(content: bytes) -> str:
    from striprtf.striprtf import rtf_to_text

    if not content.rstrip(b" \r\n\0").endswith(b"}"):
        raise InputError("The rich text stops before its end, so the file is cut short. Copy or export it again.")
    try:
        text: str = rtf_to_text(content.decode())
        # A character beyond the first 65,536 is written as two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16").replace("\0", "")
    except (ValueError, LookupError):
        raise InputError("The rich text cannot be read. Save it again as .docx or .txt.") from None


def _clock(milliseconds: str) -> str:
    minutes, seconds = divmod(int(milliseconds) / 1000, 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
