"""Invented corpora in the shape of DAIC-WOZ and E-DAIC. No word or label here comes from the real ones."""

import csv
import io
import random
import tarfile
import wave
import zipfile
from dataclasses import dataclass

DAIC_WOZ_HEADER = ("start_time", "stop_time", "speaker", "value")
E_DAIC_HEADER = ("Start_Time", "End_Time", "Text", "Confidence")
ITEM_NAMES = "NoInterest Depressed Sleep Tired Appetite Failure Concentrating Moving".split()
DETAILED_ITEM_NAMES = [*ITEM_NAMES[:6], "Concentration", "Psychomotor"]
LAYOUTS = ("archives", "folders", "flat", "windows")
SIDECAR = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x02\x00\x00\x00\t\x00\x00\x002\x00\x00\x0e\xb0"

_TOPICS = (
    ("do you still enjoy your hobbies", "lose interest in my hobbies"),
    ("how has your mood been", "feel low"),
    ("how have you been sleeping", "lie awake for hours"),
    ("how is your energy", "feel worn out"),
    ("how has your appetite been", "skip meals"),
    ("how do you feel about yourself", "feel like a failure"),
    ("can you keep your mind on things", "lose the thread when i read"),
    ("have you been slowed down or restless", "move and speak slowly"),
)
_HOW_OFTEN = ("i never {}", "on a few days i {}", "on more days than not i {}", "nearly every day i {}")


@dataclass(frozen=True)
class Invented:
    """A person whose answers follow from their item scores."""

    id: int
    split: str
    items: tuple[int, ...]
    gender: int = 0
    wrong_flag: bool = False

    @property
    def total(self):
        return sum(self.items)

    @property
    def flag(self):
        return int((self.total >= 10) != self.wrong_flag)

    @property
    def dialogue(self):
        lines = []
        for (question, symptom), score in zip(_TOPICS, self.items, strict=True):
            lines += [("Ellie", question), ("Participant", _HOW_OFTEN[score].format(symptom))]
        return [(10.0 + 5 * index, 14.0 + 5 * index, *line) for index, line in enumerate(lines)]


def invent_people(train=4, dev=2, test=2, *, first_id=900, seed=0):
    """Every other person screens positive."""
    draw = random.Random(seed)
    splits = ["train"] * train + ["dev"] * dev + ["test"] * test
    people = []
    for index, split in enumerate(splits):
        items = (0,) * 8
        while not any(items) or (sum(items) >= 10) != bool(index % 2):
            items = tuple(draw.choices(range(4), (1, 2, 2, 2) if index % 2 else (6, 3, 1, 0.3), k=8))
        people.append(Invented(first_id + index, split, items, draw.randrange(2)))
    return people


def delimited(rows, *, delimiter=",", newline="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(rows)
    return text.getvalue().encode()


def daic_woz_transcript(rows):
    """From (start, stop, speaker, value) rows: tabs, CRLF and no quoting."""
    return "".join("\t".join(map(str, row)) + "\r\n" for row in [DAIC_WOZ_HEADER, *rows]).encode()


def e_daic_transcript(rows):
    """From (start, end, text) rows."""
    return delimited([E_DAIC_HEADER, *[(*row, 0.9) for row in rows]])


def silence(seconds=0.1):
    content = io.BytesIO()
    with wave.open(content, "wb") as audio:
        audio.setparams((1, 2, 16_000, 0, "NONE", ""))
        audio.writeframes(bytes(2 * int(16_000 * seconds)))
    return content.getvalue()


def noise(size):
    """Bytes that do not compress, so that a cut falls where a test expects."""
    return random.Random(size).randbytes(size)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


def cut_short(path, share=0.5):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path


def build_daic_woz(folder, people, *, layout="archives", test_labels=True):
    def labelled(split):
        header = ["Participant_ID", "PHQ8_Binary", "PHQ8_Score", "Gender", *[f"PHQ8_{name}" for name in ITEM_NAMES]]
        rows = [(each.id, each.flag, each.total, each.gender, *each.items) for each in _in(people, split)]
        return delimited([header, *rows])

    test = _in(people, "test")
    files = {f"{split}_split_Depression_AVEC2017.csv": labelled(split) for split in ("train", "dev")}
    files["test_split_Depression_AVEC2017.csv"] = delimited(
        [("participant_ID", "Gender"), *[(each.id, each.gender) for each in test]]
    )
    if test_labels:
        rows = [(each.id, each.flag, each.total, each.gender) for each in test]
        files["full_test_split.csv"] = delimited([("Participant_ID", "PHQ_Binary", "PHQ_Score", "Gender"), *rows, ()])
    write_files(folder, files)
    write_zip(folder / "util.zip", {"util/readme.txt": b"tools"})
    for each in people:
        rows = [
            (start, stop, speaker, f"ask_{start:.0f} ({said})" if speaker == "Ellie" and each.id > 363 else said)
            for start, stop, speaker, said in each.dialogue
        ]
        members = {
            f"{each.id}_AUDIO.wav": silence(),
            f"{each.id}_CLNF_pose.txt": b"frame, timestamp\n",
            f"{each.id}_COVAREP.csv": b"0,0,0\n",
            f"{each.id}_TRANSCRIPT.csv": daic_woz_transcript(rows),
        }
        if layout == "archives":
            write_zip(folder / f"{each.id}_P.zip", members)
        else:
            place = {"folders": "{0}_P", "flat": "", "windows": "{0}_P/{0}_P"}[layout].format(each.id)
            write_files(folder / place, members)
    return folder


def build_e_daic(folder, people, *, layout="archives", packed_labels=False):
    labels = {f"labels/{name}": content for name, content in e_daic_labels(people).items()}
    if packed_labels:
        write_tar(folder / "labels2019.tar.gz", labels)
    else:
        write_files(folder, labels)
    for each in people:
        rows = [(start, end, said) for start, end, _, said in each.dialogue]
        members = {
            f"{each.id}_AUDIO.wav": silence(),
            f"features/{each.id}_OpenSMILE2.3.0_egemaps.csv": b"name;frameTime\n",
            f"{each.id}_Transcript.csv": e_daic_transcript(rows),
        }
        if layout == "archives":
            inside = {f"{each.id}_P/{name}": content for name, content in members.items()}
            write_tar(folder / "data" / f"{each.id}_P.tar.gz", inside)
        else:
            place = {"folders": "{0}_P", "flat": "", "windows": "{0}_P.tar/{0}_P"}[layout].format(each.id)
            write_files(folder / "data" / place, members)
    return folder


def e_daic_labels(people):
    def gender(person):
        return ("female", "male")[person.gender]

    header = ("Participant_ID", "Gender", "PHQ_Binary", "PHQ_Score", "PCL-C (PTSD)", "PTSD Severity")
    files = {
        f"{split}_split.csv": delimited(
            [header, *[(each.id, f"{gender(each)} ", each.flag, each.total, 0, 20) for each in _in(people, split)]]
        )
        for split in ("train", "dev", "test")
    }
    header = ("Participant_ID", *[f"PHQ_8{name}" for name in ITEM_NAMES], "PHQ_8Total")
    rows = [(each.id, *each.items, each.total) for each in people if each.split != "test"]
    files["Detailed_PHQ8_Labels.csv"] = delimited([header, *rows], newline="\r\n").rstrip()
    header = (
        "Participant",
        *[f"PHQ8_{number}_{name}" for number, name in enumerate(DETAILED_ITEM_NAMES, 1)],
        "Depression_severity",
        # These share their last word with a PHQ-8 item.
        *("PCL-C_9_NoInterest", "PCL-C_13_Sleep", "PCL-C_15_Concentration"),
        *("PTSD_severity", "gender", "age", "Depression_label", "PTSD_label", "split"),
    )
    rows = [
        (each.id, *each.items, each.total, 5, 5, 5, "", gender(each), 20 + each.id % 40, each.flag, 0, each.split)
        for each in people
    ]
    files["detailed_lables.csv"] = delimited([header, *rows], newline="\r\n")
    return files


def _in(people, split):
    return [person for person in people if person.split == split]
