"""What a rater is shown, and what becomes of what they save."""

import logging
import unicodedata
from dataclasses import dataclass
from urllib.parse import urlencode

from pydantic import Field

from hima_dspy.core.errors import InputError
from hima_dspy.core.frozen import Frozen
from hima_dspy.core.phq8 import Item
from hima_dspy.report.folder import Entry, Folder, load_trace
from hima_dspy.report.pages import render, report_page
from hima_dspy.report.places import Places
from hima_dspy.report.publishing import write_index, write_pages
from hima_dspy.report.records import now
from hima_dspy.report.review.agreement import measure_agreement
from hima_dspy.report.review.log import TRACE_HASH, Event, Rating, append, read_log
from hima_dspy.report.review.ratings import Review, reviews_in
from hima_dspy.report.triage import by_urgency
from hima_dspy.report.wording import wording

logger = logging.getLogger(__name__)

MAX_NAME_CHARACTERS = 80


class Submission(Frozen):
    trace: str = Field(pattern=TRACE_HASH)
    ratings: dict[Item, Rating]


@dataclass(frozen=True)
class Rater:
    name: str
    wants_blind: bool

    @property
    def query(self) -> str:
        """In the address, not a cookie, so that two raters can share a browser."""
        return urlencode({"rater": self.name, **({"blind": "1"} if self.wants_blind else {})})

    def review_of(self, entry: Entry) -> Review | None:
        return next((review for review in entry.reviews if review.rater == self.name), None)

    def has_finished(self, entry: Entry) -> bool:
        review = self.review_of(entry)
        return review is not None and review.total is not None

    def has_seen(self, entry: Entry) -> bool:
        return entry.log.has_shown(self.name)

    def is_blind_to(self, entry: Entry) -> bool:
        """Until they have rated all eight items. Someone who has seen the scores cannot unsee them."""
        return self.wants_blind and not self.has_finished(entry) and not self.has_seen(entry)


class Desk:
    def __init__(self, folder: Folder, *, blind: bool = False) -> None:
        self.folder, self.blind = folder, blind

    def rater(self, name: str, wants_blind: bool) -> Rater:
        """Names that differ only in case or spacing are one rater."""
        name = " ".join(unicodedata.normalize("NFC", name).split())
        if not 0 < len(name) <= MAX_NAME_CHARACTERS or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
            raise InputError(f"Give a name of 1 to {MAX_NAME_CHARACTERS} ordinary characters.")
        known = (event.rater for entry in self.folder.entries() for event in entry.log.events)
        name = next((each for each in known if each.casefold() == name.casefold()), name)
        return Rater(name, wants_blind or self.blind)

    def welcome_page(self, error: str = "") -> str:
        return render("welcome.html", folder=self.folder.path.resolve().name, must_be_blind=self.blind, error=error)

    def queue_page(self, rater: Rater) -> str:
        entries = self._queue(rater)
        return render("queue.html", rater=rater, entries=entries, finished=sum(map(rater.has_finished, entries)))

    def agreement_page(self, rater: Rater) -> str:
        """Only of what this rater has seen, since agreement on one interview can give its scores away."""
        entries = [entry for entry in self.folder.entries() if entry.trace]
        seen = [entry for entry in entries if rater.has_seen(entry)]
        return render("agreement.html", rater=rater, result=measure_agreement(seen), withheld=len(entries) - len(seen))

    def interview_page(self, rater: Rater, person: str, saved: str = "") -> str:
        with self.folder.lock:
            entry = self.folder.entry(person)
            if not entry.trace:
                raise InputError(f"{person} has no scores to review. {' '.join(entry.errors)}")
            # Refuses a file that a later release wrote, before anything is added to it.
            read_log(file := self.folder.file("review", person))
            self.folder.keep_trace(entry)
            is_blind = rater.is_blind_to(entry)
            seen = {event.trace for event in entry.log.events if event.rater == rater.name and not event.blind}
            if not is_blind and entry.trace_hash not in seen:
                append(file, Event(action="shown", rater=rater.name, at=now(), trace=entry.trace_hash))
        waiting = (each for each in self._queue(rater) if each.trace and each.id != person)
        context = {
            "rater": rater,
            "own": rater.review_of(entry),
            "saved": saved,
            "next_id": next((each.id for each in waiting if not rater.has_finished(each)), None),
        }
        if not is_blind:
            return report_page(self.folder, entry, "review.html", **context)
        # This template is given neither the trace nor the entry, so it has no score to let slip.
        flags = [flag.quote for flag in entry.trace.risk_flags]
        return render(
            "blind.html",
            person=person,
            trace_hash=entry.trace_hash,
            flags=flags,
            flags_of_failures=entry.flags_of_failures,
            sound=entry.trace.interview.sound,
            warnings=entry.trace.interview.warnings,
            places=Places(entry.trace.interview, flags),
            **context,
        )

    def save(self, rater: Rater, person: str, submission: Submission) -> bool:
        """Ratings go with the trace that the page showed. Returns whether that is still the current one."""
        with self.folder.lock:
            file = self.folder.file("review", person)
            log, (trace, _) = read_log(file), load_trace(self.folder.kept_trace(person, submission.trace))
            own = (each for each in reviews_in(log) if (each.rater, each.trace) == (rater.name, submission.trace))
            before = next((review.ratings for review in own), {})
            given = {item: Rating(score=r.score, reason=r.reason.strip()) for item, r in submission.ratings.items()}
            changed = {item: rating for item, rating in given.items() if rating != before.get(item)}
            is_blind = not log.has_shown(rater.name)
            unexplained = [
                wording()["items"][item]["title"]
                for item, rating in changed.items()
                if not is_blind and rating.score != trace.items[item].score and not rating.reason
            ]
            if unexplained:
                raise InputError(f"Give a reason where you differ from the model: {', '.join(unexplained)}.")
            if changed:
                rated = {"rater": rater.name, "trace": submission.trace, "blind": is_blind, "ratings": changed}
                append(file, Event.model_validate({"action": "rated", "at": now(), **rated}))
                self._refresh(person)
            return self.folder.entry(person).trace_hash == submission.trace

    def _refresh(self, person: str) -> None:
        try:
            write_pages(self.folder, person)
            write_index(self.folder)
        except OSError as error:
            logger.warning(
                f"Warning: the ratings are saved, but the pages in {self.folder.path} are not up to date: "
                f"{error.strerror}. Run 'hima-dspy report' on the folder."
            )

    def _queue(self, rater: Rater) -> list[Entry]:
        """For a blind rater, the order of urgency would hint at the totals."""
        entries = self.folder.entries()
        return sorted(entries, key=lambda entry: not entry.risk_count) if rater.wants_blind else by_urgency(entries)
