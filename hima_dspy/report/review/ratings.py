"""Where each rater stands, found by replaying a review file."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from hima_dspy.core.phq8 import Item
from hima_dspy.core.screen import allowed_totals, decide
from hima_dspy.core.trace import Trace
from hima_dspy.report.review.log import Log, Rating

Scores = Mapping[Item, int]


@dataclass(frozen=True)
class Review:
    """One rater's view of one trace."""

    rater: str
    trace: str
    at: datetime
    ratings: Mapping[Item, Rating]
    """The latest for each item."""
    blind_ratings: Mapping[Item, Rating]
    """The latest from before the model's scores were shown."""

    def scores(self, *, blind: bool = False) -> Scores | None:
        """None unless all eight are rated, since an unrated item is not a 0."""
        ratings = self.blind_ratings if blind else self.ratings
        return {item: ratings[item].score for item in Item} if len(ratings) == len(Item) else None

    def screen(self, trace: Trace) -> bool | None:
        """A rated item is known. One that is not rated yet is known only if the participant's words state it."""
        stated = trace.profile.known_scores if trace.interview.is_assessable else {}
        known = stated | {item: rating.score for item, rating in self.ratings.items()}
        return decide(*allowed_totals(known.values()))

    @property
    def total(self) -> int | None:
        return sum(scores.values()) if (scores := self.scores()) else None

    @property
    def blind_total(self) -> int | None:
        return sum(scores.values()) if (scores := self.scores(blind=True)) else None


def reviews_in(log: Log) -> list[Review]:
    """The one that was last changed comes last."""
    reviews: dict[tuple[str, str], Review] = {}
    for event in log.events:
        if event.action == "rated":
            before = reviews.pop((event.rater, event.trace), Review(event.rater, event.trace, event.at, {}, {}))
            ratings = {item: own for item, own in {**before.ratings, **event.ratings}.items() if own}
            blind_ratings = ratings if event.blind else before.blind_ratings
            reviews[event.rater, event.trace] = Review(event.rater, event.trace, event.at, ratings, blind_ratings)
    return [review for review in reviews.values() if review.ratings or review.blind_ratings]
