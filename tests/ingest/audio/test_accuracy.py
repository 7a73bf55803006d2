"""The figures in docs/results.md. Run with -s to see them."""

import time
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from hima_dspy import read_interview, reading
from hima_dspy.core.text import words
from hima_dspy.ingest.audio.speakers import read_rttm
from hima_dspy.ingest.sources import find_sources
from hima_dspy.models.speech.files import find_whisper
from hima_dspy.models.speech.recogniser import load_whisper
from tests.support.files import OPEN_DATA, consultation, needs_open_data
from tests.support.speaking import MAN, RATE, WOMAN, speak, track, write_wav

pytestmark = [needs_open_data, pytest.mark.default_model]
STEP_SECONDS = 0.01


def role_accuracy(interview, spoken):
    """The share of recognised words with the right role, and of all spoken words both recognised and right."""
    said, heard = (
        [(word, each.role) for each in own for word in words(each.text)] for own in (spoken, interview.turns)
    )
    matcher = SequenceMatcher(None, [word for word, _ in said], [word for word, _ in heard], autojunk=False)
    pairs = [
        (first + step, second + step) for first, second, size in matcher.get_matching_blocks() for step in range(size)
    ]
    right = sum(said[first][1] == heard[second][1] for first, second in pairs)
    return right / len(pairs), right / len(said)


def speaker_accuracy(interview, reference):
    """Of the time in which one person talks: the share inside a turn, and the share of that which is right."""
    times = np.arange(0, 30, STEP_SECONDS)

    def during(stretches):
        return np.any([times < 0, *((start <= times) & (times < end) for start, end in stretches)], axis=0)

    first, second = map(during, reference.values())
    asking, answering = (
        during((turn.start, turn.end) for turn in interview.turns if turn.role == role)
        for role in ("interviewer", "participant")
    )
    scored = (first ^ second) & (asking | answering)
    # A meeting has no interviewer, so the two names are matched whichever way fits.
    same = (first == asking)[scored].mean()
    return scored.sum() / (first ^ second).sum(), max(same, 1 - same)


@pytest.mark.parametrize(
    ("name", "voices"),
    [
        ("day4_consultation08", (MAN, WOMAN)),
        ("day3_consultation09", (WOMAN, MAN)),
        ("day3_consultation06", (MAN, WOMAN)),
    ],
)
def test_consultations_on_one_track(name, voices):
    spoken = speak(read_interview(consultation(name)).turns, *voices)
    interview = read_interview(write_wav(f"{name}.wav", track(spoken)), whisper_model="base")
    of_recognised, of_all = role_accuracy(interview, spoken)
    print(f"{name}: {of_recognised:.1%} of recognised words have the right role, {of_all:.1%} of all words")
    assert of_recognised >= 0.9


@pytest.mark.parametrize("name", ["dev00", "dev01"])
def test_real_meetings(name):
    interview = read_interview(OPEN_DATA / "speech" / f"{name}.wav", whisper_model="base")
    reference = read_rttm(OPEN_DATA / "speech" / "debug.development.rttm", {name}, is_only_interview=True)
    covered, right = speaker_accuracy(interview, reference)
    print(f"{name}: {covered:.1%} of the speech is in a turn, and {right:.1%} of that has the right speaker")
    assert (interview.sound.speakers_from, right >= 0.85) == ("voices", True)


@pytest.mark.parametrize("size", ["base", "turbo"])
def test_speed_beside_plain_whisper(size):
    """In processor time on one thread, with the models loaded and no cache."""

    def times_real_time(work):
        torch.set_num_threads(1)
        started = time.process_time()
        work()
        return len(samples) / RATE / (time.process_time() - started)

    threads = torch.get_num_threads()
    spoken = speak([turn for turn in read_interview(consultation("day3_consultation06")).turns if turn.end < 50])
    samples, reader = track(spoken), reading.interview_reader(whisper_model=size, cache=False)
    (short, whole), _ = find_sources([write_wav("short.wav", track(spoken[:2])), write_wav("whole.wav", samples)])
    reader.read(short)
    ours = times_real_time(lambda: reader.read(whole))
    reader.models.release()
    model = load_whisper(find_whisper(size))
    plain = times_real_time(lambda: model.transcribe(samples, language="en", word_timestamps=True, fp16=False))
    torch.set_num_threads(threads)
    print(f"{size}, {len(samples) / RATE:.0f} s: {ours:.2f} times real time, and plain Whisper {plain:.2f}")
    assert ours > plain / 2
