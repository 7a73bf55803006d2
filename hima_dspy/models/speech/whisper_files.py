"""Where a Whisper model is, and what tells it from others. PyTorch is not needed for that."""

import os
from pathlib import Path

from hima_dspy.core.errors import ModelError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.models.speech.hub import hub_folder

REMEDY = "Pass --whisper-model with another name, such as small, or with a folder or a .pt file."
_ALIASES = {"turbo": "large-v3-turbo", "large": "large-v3"}
_SIZES = "tiny tiny.en base base.en small small.en medium medium.en large-v1 large-v2 large-v3 large-v3-turbo".split()
# A hub repository may hold the same weights again as model.fp32-*.
_WEIGHTS = ("model.safetensors", "model-*.safetensors")


def find_whisper(name: str) -> Path:
    """A .pt file, or a folder of safetensors."""
    size, path = _ALIASES.get(name, name), Path(name).expanduser()
    if name and path.exists() and (size not in _SIZES or _model_in(path)):
        if not (found := path if path.is_file() else _model_in(path)):
            raise ModelError(f"{name} holds neither config.json with safetensors weights nor one .pt file. {REMEDY}")
        return found
    if size in _SIZES:
        # Where openai-whisper keeps what it has downloaded.
        own = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "whisper", f"{size}.pt")
        if own.is_file():
            return own
        name = f"openai/whisper-{size.removesuffix('-v1')}"
    elif "/" not in name or name.endswith(".pt"):
        raise ModelError(f"There is no Whisper model, file or folder called '{name}'. {REMEDY}")
    folder = hub_folder(name, ["config.json"], REMEDY, optional=["generation_config.json", *_WEIGHTS])
    if not weight_files(folder):
        # An earlier download stopped, or fetched the settings alone.
        folder = hub_folder(name, ["config.json", _WEIGHTS[0]], REMEDY, optional=["generation_config.json"])
    return folder


def weight_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in _WEIGHTS for file in folder.glob(pattern))


def files_hash(files: list[Path]) -> str:
    """Changes when a file does, without reading gigabytes. The hub's cache names its files by content."""
    return fingerprint(
        [(file.resolve().name, file.stat().st_size, file.is_symlink() or file.stat().st_mtime_ns) for file in files]
    )[:12]


def _model_in(folder: Path) -> Path | None:
    if (folder / "config.json").is_file() and weight_files(folder):
        return folder
    checkpoints = list(folder.glob("*.pt"))
    return checkpoints[0] if len(checkpoints) == 1 else None
