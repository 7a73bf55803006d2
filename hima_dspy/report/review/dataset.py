"""Reviewed scores as a labelled data set: a table, and a transcript for each row."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from statistics import median
from typing import Any, Literal

from hima_dspy.core.errors import HimaError, InputError, UsageError
from hima_dspy.core.interview import Interview
from hima_dspy.core.phq8 import Item
from hima_dspy.core.records import fingerprint, read_if_there, write_private
from hima_dspy.report.folder import Entry, Folder, load_trace
from hima_dspy.report.review.ratings import Review, Scores
from hima_dspy.report.sheets import as_csv

Settle = Literal["median", "latest"]

TABLE = "reviewed.csv"
# Those who have left the table. Without it, someone from test could return in train.
FORMER_TABLE = "reviewed-former.csv"
SPLIT_SHARES = {"train": 0.6, "dev": 0.2, "test": 0.2}
DATASET_FORMAT = 1
# A data set's other columns become subgroups, unless they are headed as notes.
COLUMNS = ("id", "split", "path", "phq8_total", *Item, "rating", "id_note", "raters_note", "trace_note", "format_note")
# A table of an earlier release lacks this column, and gains it.
_REASONS = "reasons_note"
_PLAIN_ID = re.compile(r"\w[\w.-]*(?: [\w.-]+){0,3}")
# A table's reader takes these for a blank cell or a summary row.
_NO_ID = re.compile(r"(?:grand )?totals?|sum|mean|average|na|nan|null", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """Which ratings become labels."""

    rater: str | None = None
    blind: bool = False
    settle: Settle | None = None
    earlier: bool = False


def write_dataset(
    folder: Folder, out: Path, choice: Choice, split: str | None, as_table: Callable[[Interview, Path], str]
) -> dict[str, Any]:
    """Someone who has ever been in the table keeps their split, and any columns that were added.

    `as_table` writes an interview's turns for the folder in which they will lie.
    """
    columns, before = _earlier_table(out / TABLE)
    former_columns, former = _earlier_table(out / FORMER_TABLE)
    columns, known = list(dict.fromkeys([*columns, *former_columns])), former | before
    rows, transcripts, left_out, unreviewed = {}, {}, {}, []
    for entry in folder.entries():
        try:
            if not (reviews := _usable_reviews(entry, choice)):
                unreviewed.append(entry.id)
                continue
            row = _row(entry, reviews, choice)
            kept = folder.kept_trace(entry.id, reviews[0].trace)
            trace = entry.trace if reviews[0].trace == entry.trace_hash and entry.trace else load_trace(kept)[0]
        except HimaError as error:
            left_out[entry.id] = str(error)
            continue
        rows[row["id"]] = known.get(row["id"], {}) | row
        transcripts[row["path"]] = as_table(trace.interview, (out / row["path"]).parent)
    if not rows:
        cause = "".join(f" {person}: {why}" for person, why in list(left_out.items())[:3])
        whose = f" by {choice.rater}" if choice.rater else ""
        remedy = cause or " Run 'hima-dspy review' on it, and rate all eight items."
        raise InputError(f"{folder.path} has no finished review{whose} that can be exported.{remedy}")
    _assign_splits(rows, split)
    for path, text in transcripts.items():
        write_private(out / path, text)
    if absent := [row for person, row in known.items() if person not in rows]:
        write_private(out / FORMER_TABLE, as_csv(columns, absent))
    write_private(out / TABLE, as_csv(columns, rows.values()))
    if not absent:
        (out / FORMER_TABLE).unlink(missing_ok=True)
    for person in (removed := sorted(before.keys() - rows.keys())):
        if _PLAIN_ID.fullmatch(person):
            (out / _transcript_path(person)).unlink(missing_ok=True)
    return {
        "table": str(out / TABLE),
        "splits": dict(Counter(row["split"] for row in rows.values())),
        "saw_model": sum(row["rating"] != "blind" for row in rows.values()),
        "unreviewed": unreviewed,
        "left_out": left_out,
        "removed": removed,
        "problems": [problem for entry in folder.entries() for problem in entry.log.problems],
    }


def _usable_reviews(entry: Entry, choice: Choice) -> list[Review]:
    """Finished reviews of one trace. Empty if nobody has begun; an error if someone has and none will do."""
    current, earlier = (
        [review for review in reviews if choice.rater is None or review.rater.casefold() == choice.rater.casefold()]
        for reviews in (entry.reviews, entry.earlier_reviews)
    )
    if finished := [review for review in current if review.scores(blind=choice.blind)]:
        return finished
    if finished := [review for review in earlier if review.scores(blind=choice.blind)]:
        if not choice.earlier:
            raise InputError("It was assessed again after its review. Review it again, or pass --earlier.")
        return [review for review in finished if review.trace == finished[-1].trace]
    if current or earlier:
        raise InputError(f"Nobody has rated all eight items{' blind' if choice.blind else ''}.")
    if entry.problems:
        raise InputError(" ".join(entry.problems))
    return []


def _row(entry: Entry, reviews: Sequence[Review], choice: Choice) -> dict[str, Any]:
    given = [scores for review in reviews if (scores := review.scores(blind=choice.blind))]
    scores, person = _settled(given, choice.settle), table_id(entry.id)
    is_blind = all(each == review.scores(blind=True) for each, review in zip(given, reviews, strict=True))
    return {
        "id": person,
        "path": _transcript_path(person),
        "phq8_total": sum(scores.values()),
        **{item.value: score for item, score in scores.items()},
        "rating": "blind" if is_blind else "saw_model",
        "id_note": entry.id,
        "raters_note": " | ".join(review.rater for review in reviews),
        "trace_note": reviews[0].trace,
        "format_note": DATASET_FORMAT,
        _REASONS: " | ".join(
            f"{review.rater}, {item}: {rating.reason}"
            for review in reviews
            for item, rating in (review.blind_ratings if choice.blind else review.ratings).items()
            if rating.reason
        ),
    }


def _settled(given: Sequence[Scores], settle: Settle | None) -> Scores:
    disputed = [item for item in Item if len({scores[item] for scores in given}) > 1]
    if not disputed or settle == "latest":
        return given[-1]
    if settle == "median":
        return {item: math.ceil(median(scores[item] for scores in given)) for item in Item}
    raise InputError(f"The raters differ on {', '.join(disputed)}. Let them agree, or pass --rater or --settle.")


def table_id(person: str) -> str:
    """The id itself, unless a spreadsheet or a table's reader would take it for something else."""
    if _PLAIN_ID.fullmatch(person) and not _NO_ID.fullmatch(person):
        return person
    return "_".join([*re.findall(r"\w+", person), fingerprint(ascii(person))[:6]])


def _transcript_path(person: str) -> str:
    return f"transcripts/{person}.turns.csv"


def _earlier_table(path: Path) -> tuple[list[str], dict[str, dict[str, Any]]]:
    if (content := read_if_there(path)) is None:
        return [*COLUMNS, _REASONS], {}
    refusal = UsageError(f"{path} is not a table as this hima-dspy exports it, so it was kept. Export elsewhere.")
    try:
        reader = csv.DictReader(StringIO(content.decode("utf-8-sig"), newline=""))
        columns, rows = list(reader.fieldnames or ()), list(reader)
    except (ValueError, csv.Error):
        raise refusal from None
    if not set(COLUMNS) <= set(columns) or any(
        None in row or row["format_note"] != str(DATASET_FORMAT) for row in rows
    ):
        raise refusal
    return list(dict.fromkeys([*columns, _REASONS])), {row["id"]: row for row in rows}


def _assign_splits(rows: dict[str, dict[str, Any]], split: str | None) -> None:
    """Each new person, in an order that owes nothing to their scores, joins the split furthest below its share."""
    sizes = Counter(row.get("split") for row in rows.values())
    for person in sorted((person for person, row in rows.items() if not row.get("split")), key=fingerprint):
        rows[person]["split"] = split or min(SPLIT_SHARES, key=lambda name: (sizes[name] + 0.5) / SPLIT_SHARES[name])
        sizes[rows[person]["split"]] += 1
