"""The NVIDIA GPUs that a server started here would see."""

import os
import subprocess

_QUERY = ("nvidia-smi", "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits")
_MAX_SECONDS = 30


def gpu_memory() -> list[float]:
    """GiB for each visible GPU. Asked of nvidia-smi, since this environment may have no CUDA build of PyTorch."""
    try:
        table = subprocess.run(_QUERY, capture_output=True, text=True, check=True, timeout=_MAX_SECONDS).stdout
        rows = [[cell.strip() for cell in line.split(",")] for line in table.strip().splitlines()]
        gpus = [(index, uuid, float(mebibytes) / 1024) for index, uuid, mebibytes in rows]
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return [memory for _, _, memory in gpus]
    names = [name.strip() for name in visible.split(",") if name.strip()]
    return [memory for name in names for index, uuid, memory in gpus if name == index or uuid.startswith(name)]
