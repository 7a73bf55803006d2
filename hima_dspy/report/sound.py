"""The stretches of a recording that a report's quotes come from."""

from base64 import b64encode
from collections.abc import Callable

from hima_dspy.core.trace import Trace
from hima_dspy.report.places import places_in
from hima_dspy.report.records import Clip

# From a start and an end in seconds to a MIME type and a compressed clip, or None if there is no sound there.
CutClip = Callable[[float, float], tuple[str, bytes] | None]


def cited_clips(trace: Trace, cut: CutClip) -> tuple[Clip, ...]:
    stretches = sorted({place.stretch for place in places_in(trace).cited.values() if place.stretch})
    return tuple(
        Clip(start=start, end=end, mime_type=clip[0], base64=b64encode(clip[1]).decode())
        for start, end in stretches
        if (clip := cut(start, end))
    )
