"""When the participant, and nobody else, is speaking in each unit."""

from collections.abc import Iterator, Sequence

from hima_dspy.core.interview import Interview, Turn, Unit
from hima_dspy.core.speech_seam import Stretch
from hima_dspy.ingest.audio.channels import Track
from hima_dspy.ingest.datasets.defects import clamp_span

# A turn that lasts longer than this for its words has a wrong time, and would take in other sound.
MAX_SECONDS_PER_WORD, SLACK_SECONDS = 2.0, 5.0


def participants_track(interview: Interview, tracks: Sequence[Track], offset: float) -> Track:
    spans = _spans(interview.turns, offset)
    own = [span for turn, span in zip(interview.turns, spans, strict=True) if span and turn.role == "participant"]
    return max(tracks, key=lambda track: sum(seconds_of(_without(span, track.overheard)) for span in own))


def answer_stretches(interview: Interview, track: Track, offset: float, length: float) -> dict[str, list[Stretch]]:
    """By unit, on the recording's clock. Doubtful turns are left out, since the voice may be the interviewer's."""
    turns, spans = interview.turns, _spans(interview.turns, offset)
    others = [span for turn, span in zip(turns, spans, strict=True) if span and turn.role != "participant"]
    not_own = track.overheard if track.speaker else sorted(others)
    answers: dict[str, list[Stretch]] = {}
    used: dict[int, int] = {}
    for unit in interview.units:
        recorded = (clamp_span(*span, length) for span in _parts(unit, turns, spans, used))
        answers[unit.id] = [stretch for span in filter(None, recorded) for stretch in _without(span, not_own)]
    return answers


def seconds_of(stretches: Sequence[Stretch]) -> float:
    return sum(end - start for start, end in stretches)


def _spans(turns: Sequence[Turn], offset: float) -> list[Stretch | None]:
    """A turn with no end lasts until the next one."""
    spans: list[Stretch | None] = []
    for turn, following in zip(turns, [*(turn.start for turn in turns[1:]), None], strict=True):
        end, longest = turn.end or following, SLACK_SECONDS + MAX_SECONDS_PER_WORD * len(turn.text.split())
        if turn.start is None or end is None or not 0 < end - turn.start <= longest:
            spans.append(None)
        else:
            spans.append((turn.start + offset, end + offset))
    return spans


def _parts(
    unit: Unit, turns: Sequence[Turn], spans: Sequence[Stretch | None], used: dict[int, int]
) -> Iterator[Stretch]:
    """A long turn is shared among its units by characters. `used` says how much of each turn earlier units took."""
    first = " ".join(turns[index].text for index in unit.turns).find(unit.answer, used.get(unit.turns[0], 0))
    last = first + len(unit.answer)
    for index in unit.turns:
        size, used[index] = len(turns[index].text), last
        if (span := spans[index]) and not turns[index].doubtful:
            pace = (span[1] - span[0]) / size
            yield span[0] + pace * max(first, 0), span[0] + pace * min(last, size)
        first, last = first - size - 1, last - size - 1


def _without(span: Stretch, holes: Sequence[Stretch]) -> list[Stretch]:
    """`holes` are in the order of their starts."""
    (start, end), left = span, []
    for first, last in holes:
        if first < end and last > start:
            left.append((start, first))
            start = last
    return [(round(first, 3), round(last, 3)) for first, last in [*left, (start, end)] if last > first]
