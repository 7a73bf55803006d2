"""What a data set holds, and what is wrong with it. Every transcript is read, and no model is used."""

from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.datasets.reading import naming
from hima_dspy.ingest.datasets.records import Dataset, Person, Problem
from hima_dspy.ingest.reader import to_interview
from hima_dspy.ingest.sources import Source


@dataclass(frozen=True)
class SplitCounts:
    listed: int
    readable: int
    labelled: int
    positive: int | None
    """Among the labelled, readable or not. None if nobody is labelled."""


@dataclass(frozen=True)
class Audit:
    dataset: Dataset
    splits: dict[str, SplitCounts]
    problems: tuple[Problem, ...]

    @property
    def is_all_readable(self) -> bool:
        return all(counts.readable == counts.listed for counts in self.splits.values())

    def summary(self) -> dict[str, Any]:
        return {
            "kind": self.dataset.kind,
            "label": self.dataset.label,
            "gold_rule": self.dataset.gold_rule,
            "splits": {name: asdict(counts) for name, counts in self.splits.items()},
            "problems": list(map(asdict, self.problems)),
        }


def audit_dataset(dataset: Dataset) -> Audit:
    problems = list(dataset.problems)
    splits = {}
    for name in dataset.splits:
        people = [person for person in dataset.people if person.split == name]
        found = [problem for person in people for problem in _read(person)]
        screens = [person.gold.positive for person in people if person.gold]
        readable = len(people) - sum(problem.kind == "unreadable" for problem in found)
        splits[name] = SplitCounts(len(people), readable, len(screens), sum(screens) if screens else None)
        problems += found
    return Audit(dataset, splits, tuple(problems))


def _check_recording(person: Person, source: Source) -> Problem:
    if not find_spec("av"):
        raise InputError(f'{source}: Recordings need PyAV. Run in a clone: pip install ".[embedded]"')
    from hima_dspy.ingest.audio.decoding import check_header

    for path in source.recordings:
        with naming(path):
            check_header(path)
    return Problem(person.id, "note", "There is only a recording, so its words are not checked until it is scored.")


def _read(person: Person) -> list[Problem]:
    try:
        if person.source and not person.source.has_transcript:
            return [_check_recording(person, person.source)]
        transcript = person.transcript()
        with naming(person.origin):
            interview = to_interview(person.id, transcript, person.participant)
    except InputError as error:
        return [Problem(person.id, "unreadable", str(error))]
    except Exception as error:
        # Another library's message may quote the interview.
        return [Problem(person.id, "unreadable", f"{person.origin}: Unexpected {type(error).__name__}.")]
    # Missing speakers are recovered when scoring, with a model, so what was assumed of them here does not hold.
    has_speakers = any(utterance.speaker for utterance in transcript.utterances)
    notes = [warning for warning in interview.warnings if has_speakers and warning not in transcript.warnings]
    return [
        *(Problem(person.id, "repair", warning) for warning in transcript.warnings),
        *(Problem(person.id, "note", note) for note in notes),
    ]
