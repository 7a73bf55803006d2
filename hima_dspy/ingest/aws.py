"""Amazon Transcribe's JSON, which lists single words and punctuation marks."""

from dataclasses import replace
from typing import Any

from hima_dspy.core.errors import InputError
from hima_dspy.ingest.segments import join_words
from hima_dspy.ingest.speech import Utterance
from hima_dspy.ingest.tiers import in_time_order


def is_aws(document: Any) -> bool:
    results = document.get("results") if isinstance(document, dict) else None
    return isinstance(results, dict) and bool({"items", "transcripts"} & set(results))


def read_aws(results: dict[str, Any]) -> list[Utterance]:
    try:
        if results.get("channel_labels") and not results.get("speaker_labels"):
            channels = results["channel_labels"]["channels"]
            words = [word for each in channels for word in _words(each["items"], {}, each["channel_label"])]
            return join_words(in_time_order(words))
        if not results.get("items"):
            return [Utterance("", str(each["transcript"])) for each in results.get("transcripts", [])]
        return join_words(_words(results["items"], _speakers_by_time(results.get("speaker_labels") or {}), ""))
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError("The Amazon Transcribe result lacks fields that it should have. Download it again.") from None


def _speakers_by_time(labels: dict[str, Any]) -> dict[float, str]:
    """Older results name speakers apart from the words, and tie the two together by start time."""
    return {
        float(item["start_time"]): str(segment["speaker_label"])
        for segment in labels.get("segments", [])
        for item in segment.get("items", [])
    }


def _words(items: list[dict[str, Any]], speakers: dict[float, str], default_speaker: str) -> list[Utterance]:
    words: list[Utterance] = []
    for item in items:
        content = str(item["alternatives"][0]["content"])
        if item["type"] != "punctuation":
            start = float(item["start_time"])
            speaker = str(item.get("speaker_label") or speakers.get(start, default_speaker))
            words.append(Utterance(speaker, content, start, float(item["end_time"])))
        elif words:
            words[-1] = replace(words[-1], text=words[-1].text + content)
    return words
