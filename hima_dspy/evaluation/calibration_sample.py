"""The people of a fit: who counts as one person, who was seen, and whether there are enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from hima_dspy.calibration.examples import Labelled
from hima_dspy.calibration.fitting import MIN_PEOPLE
from hima_dspy.core.errors import InputError
from hima_dspy.core.fitted import Seen
from hima_dspy.core.frozen import fingerprint
from hima_dspy.evaluation.gathering import Traced
from hima_dspy.evaluation.outcomes import Outcome
from hima_dspy.evaluation.study import Study
from hima_dspy.evaluation.subjects import same_people
from hima_dspy.ingest.datasets.records import Dataset


@dataclass(frozen=True)
class Sample:
    outcomes: list[Outcome]
    """Raw, and with those who failed."""
    labelled: list[Labelled]
    seen: list[Seen]
    described: dict[str, Any]

    @property
    def people(self) -> int:
        return len({each.person for each in self.labelled})

    @property
    def mean_total(self) -> float:
        return fmean(each.total for each in self.labelled)


def check_enough(count: int, split: str, outcomes: Sequence[Outcome] = ()) -> None:
    if count < MIN_PEOPLE:
        failed = [each for each in outcomes if each.total is None]
        cause = f" {len(failed)} failed, the first being {failed[0].id}: {failed[0].error}" if failed else ""
        raise InputError(f"Calibration needs at least {MIN_PEOPLE} people in '{split}', and has {count}.{cause}")


def sample_of(parts: Sequence[tuple[Study, Sequence[Traced]]], dataset: Dataset, notes: list[str]) -> Sample:
    """`parts` is train, and then dev if there is one."""
    train, *dev = described = [study.dataset for study, _ in parts]
    outcomes = [each.outcome for _, traced in parts for each in traced]
    scored = [(each.outcome, each.trace, study) for study, traced in parts for each in traced if each.trace]
    seen = [Seen.of(own.id, trace.interview, train["kind"], train["name"]) for own, trace, _ in scored]
    person_of = same_people(seen, dataset)
    labelled = [
        Labelled(
            trace, person_of[own.id], own.gold_total, own.gold_positive, own.gold_items, study.dataset is not train
        )
        for own, trace, study in scored
    ]
    in_train = {each.person for each in labelled if not each.is_dev}
    check_enough(len(in_train), train["split"], outcomes)
    if dev and (count := len({each.person for each in labelled} - in_train)) < MIN_PEOPLE:
        notes.append(f"{count} dev people are too few to select on, so selection is by cross-validation over everyone.")
        labelled = [replace(each, is_dev=False) for each in labelled]
    whole = {
        "split": f"cross-validated on {' and '.join(each['split'] for each in described)}",
        "people": len(outcomes),
        "hash": fingerprint([each["hash"] for each in described]),
    }
    return Sample(outcomes, labelled, seen, train | whole)
