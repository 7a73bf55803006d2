"""The public functions for reports and review. None of them uses a language model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, get_args

from hima_dspy import api
from hima_dspy.core.errors import HimaError, InputError, UsageError
from hima_dspy.core.files import check_writable
from hima_dspy.core.trace import Trace
from hima_dspy.defaults import EMBEDDER
from hima_dspy.ingest.export import turns_csv
from hima_dspy.report import publishing
from hima_dspy.report.fhir import questionnaire_response
from hima_dspy.report.folder import Folder
from hima_dspy.report.review.agreement import measure_agreement
from hima_dspy.report.review.dataset import Choice, Settle, write_dataset
from hima_dspy.report.review.desk import Desk
from hima_dspy.report.review.server import ReviewServer
from hima_dspy.report.sound import cited_clips

if TYPE_CHECKING:
    from hima_dspy.calibration.calibrator import Assessment, Calibrator


def write_report(result: "Trace | Assessment", folder: str | Path) -> Path:
    """Save what `assess` returned as `assess --out` would, and return the report's path."""
    trace = result if isinstance(result, Trace) else result.trace
    results = Folder(folder)
    with _writing(results.path):
        publishing.save_trace(results, trace)
        if not isinstance(result, Trace):
            publishing.save_estimate(results, trace.id, result.calibrated.model_dump(mode="json"))
        try:
            save_sound(results, trace)
        finally:
            publishing.write_pages(results, trace.id)
            publishing.write_index(results)
    return results.file("report", trace.id)


def save_sound(folder: Folder, trace: Trace) -> None:
    cut = api.sound_clips(trace.interview) if hasattr(api, "sound_clips") else None
    if cut and (clips := cited_clips(trace, cut)):
        publishing.save_clips(folder, trace.id, clips)


def rebuild_reports(
    folder: str | Path, *, calibrator: "str | Path | Calibrator | None" = None, embedder: str | Path = EMBEDDER
) -> dict[str, Any]:
    """Write every page and table again from the saved traces. Returns what `hima-dspy report --json` prints."""
    results = Folder.with_results(folder)
    loaded = api.load_calibrator(calibrator, embedder=embedder) if calibrator else None
    reports, errors = [], []
    with _writing(results.path):
        for person in results.ids():
            with results.lock:
                entry = results.entry(person)
                problems = list(entry.problems)
                try:
                    results.clips(entry)
                except HimaError as error:
                    problems.append(str(error))
                try:
                    if loaded and entry.trace:
                        publishing.save_estimate(results, person, loaded.apply(entry.trace).model_dump(mode="json"))
                except UsageError as error:
                    problems.append(f"{results.file('trace', person)}: {error}")
                try:
                    reports += [str(file)] if (file := publishing.write_pages(results, person)) else []
                except OSError as error:
                    problems.append(f"Cannot write {results.file('report', person)}: {error.strerror}.")
            errors += [{"id": person, "error": problem} for problem in problems]
        index, table = publishing.write_index(results)
    failed = [entry.id for entry in results.entries() if entry.failures and not entry.trace]
    return {"index": str(index), "table": str(table), "reports": reports, "failed": failed, "errors": errors}


def to_fhir(trace: Trace) -> dict[str, Any]:
    """A FHIR R4 QuestionnaireResponse, marked as machine-estimated."""
    return questionnaire_response(trace)


@contextmanager
def serve_review(folder: str | Path, *, port: int = 0, blind: bool = False, rater: str | None = None) -> Iterator[str]:
    """Serves the review pages on loopback while the block runs, and gives their address, which is a secret."""
    desk = Desk(Folder.with_results(folder), blind=blind)
    check_writable(desk.folder.path)
    try:
        name = desk.rater(rater, blind).name if rater is not None else None
    except InputError as error:
        raise UsageError(f"--rater: {error}") from None
    with ReviewServer(desk, port) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.address(name)
        finally:
            server.shutdown()
            # Lets a save that is under way finish.
            with desk.folder.lock:
                pass


def review_agreement(folder: str | Path) -> dict[str, Any]:
    """What `hima-dspy review --agreement --json` prints."""
    return measure_agreement(Folder.with_results(folder).entries())


def export_reviews(
    folder: str | Path,
    out: str | Path,
    *,
    rater: str | None = None,
    blind: bool = False,
    settle: Settle | None = None,
    earlier: bool = False,
    split: str | None = None,
) -> dict[str, Any]:
    """Write OUT/reviewed.csv and its transcripts, a data set for `calibrate`, `optimize` and `evaluate`."""
    if settle not in (None, *get_args(Settle)):
        raise UsageError(f"settle is one of: {', '.join(get_args(Settle))}.")
    results, choice = Folder.with_results(folder), Choice(rater, blind, settle, earlier)
    with _writing(Path(out)):
        return write_dataset(results, Path(out), choice, split, turns_csv)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    check_writable(folder)
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
