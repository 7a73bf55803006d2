"""Where DAM's modules and weights are."""

from pathlib import Path

from hima_dspy.core.errors import ModelError
from hima_dspy.models.speech.hub import hub_folder

CHECKPOINT = "dam3.1.ckpt"
MODULES = ("config.py", "featex.py", "model.py", "pipeline.py")
FILES = (*MODULES, CHECKPOINT)
# Its code is run, so the published model is held at one revision.
_REVISIONS = {"KintsugiHealth/dam": "df83a1e00101d9c06a5042b96b921eb94d5a2528"}
_REMEDY = "Give --dam a folder that holds it, or leave --dam out."
_LFS_POINTER = b"version https://git-lfs"


def find_dam(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = hub_folder(name, FILES, _REMEDY, revision=_REVISIONS.get(name))
    if missing := [file for file in FILES if not (folder / file).is_file()]:
        raise ModelError(f"{name} lacks DAM's {', '.join(missing)}. {_REMEDY}")
    with (folder / CHECKPOINT).open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise ModelError(f"{folder / CHECKPOINT} is a Git LFS pointer, not the weights. Run 'git lfs pull' there.")
    return folder
