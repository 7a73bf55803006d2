import subprocess
import sys
import tracemalloc
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import pytest

from hima_dspy import InputError, read_interview, reading
from hima_dspy.core.sound import Sound
from hima_dspy.ingest.audio.channels import find_tracks
from hima_dspy.ingest.audio.decoding import decode_channels
from hima_dspy.ingest.audio.recording import Recording
from hima_dspy.ingest.sources import find_sources
from tests.ingest.audio.support import encode, hiss, tone
from tests.support.corpora import cut_short, noise
from tests.support.files import write
from tests.support.speaking import RATE, write_wav

BEEP = np.concatenate([np.zeros(RATE, np.float32), tone(1), np.zeros(RATE, np.float32)])


def pitch(samples, rate=RATE):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("a.wav", "pcm_s16le", 8000, {}),
        ("a.wav", "pcm_s24le", 96000, {"layout": "stereo"}),
        ("a.wav", "pcm_f32le", 44100, {}),
        ("a.wav", "pcm_mulaw", 8000, {}),
        ("a.wav", "pcm_s16le", 16000, {"layout": "7.1"}),
        ("a.flac", "flac", 22050, {}),
        ("a.mp3", "mp3", 44100, {"layout": "stereo"}),
        ("a.m4a", "aac", 32000, {}),
        ("a.mp4", "aac", 48000, {"layout": "stereo", "video": True}),
        ("a.ogg", "libopus", 48000, {}),
        ("a.webm", "libopus", 48000, {}),
    ],
)
def test_every_format_keeps_its_pitch_and_its_times(name, codec, rate, options):
    recording = Recording([encode(name, BEEP, codec, rate, **options)])
    (track,) = find_tracks(recording)
    samples = recording.read(track.channels, 0, 3)
    assert np.flatnonzero(np.abs(samples) > 0.1)[[0, -1]] / RATE == pytest.approx([1, 2], abs=0.03)
    assert pitch(samples) == pytest.approx(440, abs=1)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.flac", "flac", {}),
        ("a.mp3", "mp3", {}),
        ("a.m4a", "aac", {}),
        ("a.m4a", "aac", {"movflags": "faststart"}),
    ],
)
def test_a_recording_that_is_cut_short_is_refused(name, codec, options):
    with pytest.raises(InputError, match=f"{name}: The recording is cut short.*again"):
        read_interview(cut_short(encode(name, hiss(10), codec, **options)))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: write("a.wav", b""), "empty"),
        (lambda: write("a.m4a", noise(50_000)), "damaged"),
        (lambda: write("a.mp3", "Doctor: Hello."), "damaged"),
        (lambda: "absent.wav", "Cannot open"),
        (lambda: write_wav("a.wav", np.zeros(0)), "holds no sound"),
        (lambda: write_wav("a.wav", np.zeros(30 * RATE)), "is silent"),
        (lambda: write_wav("a.wav", tone(5, 50) + tone(5, 100) / 2), "No speech"),
        (lambda: write_wav("a.wav", hiss(5)), "No speech"),
        (lambda: write_wav("a.wav", tone(0.01)), "No speech"),
        (lambda: encode("a.mp4", None, "", video=True), "no sound track"),
    ],
)
def test_bad_sound_is_named_before_whisper_is_needed(make, cause):
    path = make()
    with pytest.raises(InputError, match=f"{path}: .*{cause}"):
        read_interview(path, whisper_model="no-such-model")


def test_a_gap_in_the_timestamps_is_reported():
    with av.open(str(encode("whole.mka", hiss(10), "libopus", 48000))) as whole, av.open("gap.mka", "w") as gapped:
        stream = gapped.add_stream_from_template(whole.streams[0])
        for packet in whole.demux():
            if packet.dts is not None and not 3 < packet.pts * packet.time_base < 8:
                packet.stream = stream
                gapped.mux(packet)
    for name, expected in (("whole.mka", []), ("gap.mka", ["The recording skips 5 s"])):
        with Path(name).open("rb") as file:
            decode_channels(file, warnings := [])
        assert [each.partition(",")[0] for each in warnings] == expected


def test_a_playlist_under_a_recordings_name_opens_no_other_file():
    write_wav("other.wav", tone(1))
    with pytest.raises(InputError, match="unknown kind"):
        read_interview(write("a.mp3", "ffconcat version 1.0\nfile other.wav\n"))


def test_length_costs_no_memory():
    path = write_wav("long.wav", np.tile(BEEP, 200))
    tracemalloc.start()
    find_tracks(Recording([path]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


class TestChannels:
    first = np.tile(np.concatenate([tone(1, 200), np.zeros(2 * RATE, np.float32)]), 4)
    second = np.roll(first, int(1.5 * RATE))

    @pytest.mark.parametrize(
        ("left", "right"),
        [(1, 1), (1, 0.1), (1, -1), (1, 0)],
        ids=["copies", "one quieter", "opposite phase", "one silent"],
    )
    def test_one_mix_on_two_channels_is_one_track(self, left, right):
        mix = self.first + self.second
        recording = Recording([write_wav("a.wav", left * mix, right * mix)])
        (track,) = find_tracks(recording)
        assert np.abs(recording.read(track.channels, 0, 3)).max() > 0.1

    def test_a_channel_of_hiss_is_nobodys(self):
        assert len(find_tracks(Recording([write_wav("a.wav", self.first + self.second, hiss(12, 0.01))]))) == 1

    @pytest.mark.parametrize(("leak", "gain"), [(0, 1), (0.25, 1), (0.25, 0.1)])
    def test_what_a_microphone_overhears_is_the_other_speakers(self, leak, gain):
        path = write_wav("a.wav", self.first + leak * self.second, gain * (self.second + leak * self.first))
        overheard = {
            track.speaker: [any(start < at < end for start, end in track.overheard) for at in (0.5, 2)]
            for track in find_tracks(Recording([path]))
        }
        assert overheard == {"Channel 1": [False, True], "Channel 2": [True, False]}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("v_doctor.wav v_patient.m4a", {"v": (2, 2)}),
        ("v_speaker1.wav v_speaker2.wav", {"v": (2, 2)}),
        ("v_baseline.wav v_followup.wav", {"v_baseline": (1, 1), "v_followup": (1, 1)}),
        ("patient_01.wav patient_02.wav", {"patient_01": (1, 1), "patient_02": (1, 1)}),
        ("v.m4a v.mp4", {"v": (1, 1)}),
        ("v.m4a v.txt w.txt", {"v": (1, 1), "w": (1, 0)}),
        ("v.m4a v.transcript.vtt", {"v.transcript": (1, 1)}),
    ],
)
def test_which_files_are_one_interview(names, expected):
    for name in names.split():
        write(f"in/{name}", "Doctor: Well?\nPatient: Yes.")
    sources, _ = find_sources([Path("in")])
    assert {source.id: (len(source.paths), len(source.recordings)) for source in sources} == expected


def test_text_imports_no_audio_library():
    code = (
        "import sys; from hima_dspy.cli.main import main; main(['turns', 'a.txt'], standalone_mode=False); "
        "sys.exit(sorted({'av', 'whisper', 'opensmile', 'silero_vad', 'torch'} & set(sys.modules)) or 0)"
    )
    write("a.txt", "Doctor: Well?\nPatient: Yes.")
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


class TestClips:
    def interview(self, offset=0):
        sound = Sound(files=Recording([write_wav("a.wav", BEEP)]).files, offset=offset)
        return reading.demo_interview().model_copy(update={"sound": sound})

    def test_a_clip_is_cut_on_the_transcripts_clock(self):
        cut = reading.sound_clips(self.interview(offset=1))
        kind, content = cut(0, 1)
        with av.open(BytesIO(content)) as container:
            samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        assert (kind, len(content) < 5000, cut(5, 6), cut(1, 1)) == ("audio/mpeg", True, None, None)
        assert (len(samples) / RATE, pitch(samples)) == pytest.approx((1, 440), rel=0.02)

    def test_there_are_none_without_the_very_recording(self):
        interview = self.interview()
        write_wav("a.wav", tone(3))
        assert reading.sound_clips(interview) is None
        Path("a.wav").unlink()
        assert reading.sound_clips(interview) is None
        assert reading.sound_clips(reading.demo_interview()) is None
