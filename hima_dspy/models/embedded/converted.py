"""int8 weights kept on disk as the kernel wants them, since converting takes several times as long as reading."""

import ctypes
import logging
import os
import re
from pathlib import Path

import torch
import xxhash
from platformdirs import user_cache_path

from hima_dspy.core.files import write_private
from hima_dspy.models.embedded.heap import release_freed_memory
from hima_dspy.models.embedded.int8 import Int8Matrix, arranged, needs_limited_pairs, quantise

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
# Reading back needs an arranged blank of each shape, which is slow to make for a matrix as tall as a vocabulary.
MOST_ROWS = 16384


def weights_folder() -> Path:
    return Path(os.environ.get("HIMA_WEIGHTS_DIR") or user_cache_path("hima-dspy") / "weights").expanduser()


def store_for(model: str, version: str) -> Path:
    name = re.sub(r"[^\w.-]", "_", Path(model).name)
    return weights_folder() / f"v{FORMAT_VERSION}" / f"{name}-{version}"


class ConvertedWeights:
    """One file per matrix: its values, its scales and a checksum. A missing or damaged one is converted again."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._may_write, self._has_announced = folder, True, False
        self._blanks: dict[torch.Size, torch.Tensor] = {}

    def parts(self, name: str, weight: torch.Tensor) -> list[Int8Matrix]:
        """`weight` is mapped from the checkpoint, and is not touched if its conversion is stored."""
        return [self._matrix(f"{name}.{index}", rows) for index, rows in enumerate(torch.split(weight, MOST_ROWS))]

    def _matrix(self, name: str, weight: torch.Tensor) -> Int8Matrix:
        if self._folder is None:
            return _converted(weight)
        if weight.shape not in self._blanks:
            self._blanks[weight.shape] = arranged(torch.zeros(weight.shape, dtype=torch.int8))
        blank = self._blanks[weight.shape]
        path = self._folder / f"{name}.{_arrangement(blank)}"
        if stored := _read(path, blank, *weight.shape):
            return stored
        matrix = _converted(weight)
        if self._may_write:
            self._write(path, matrix)
        return matrix

    def _write(self, path: Path, matrix: Int8Matrix) -> None:
        if not self._has_announced:
            self._has_announced = True
            logger.warning("Converting the weights to int8, in %s. This happens once.", path.parent)
        try:
            write_private(path, b"".join([_memory(matrix.values), _memory(matrix.scale), _checksum(matrix)]))
        except OSError as error:
            self._may_write = False
            logger.warning("Cannot keep them there (%s), so each start will convert them again.", error.strerror)


def _converted(weight: torch.Tensor) -> Int8Matrix:
    matrix = quantise(weight)
    release_freed_memory()
    return matrix


def _read(path: Path, blank: torch.Tensor, rows: int, width: int) -> Int8Matrix | None:
    try:
        with path.open("rb") as file:
            matrix = Int8Matrix(blank.clone(), torch.empty(rows), width)
            file.readinto(_memory(matrix.values))
            file.readinto(_memory(matrix.scale))
            return matrix if file.read() == _checksum(matrix) else None
    except OSError:
        return None


def _arrangement(blank: torch.Tensor) -> str:
    """Processors arrange weights differently, and several may share one home folder."""
    layout = torch.ops.mkldnn._get_mkldnn_serialized_md(blank).tolist() if blank.is_mkldnn else blank.stride()
    name = xxhash.xxh3_64_hexdigest(repr((torch.__version__, blank.shape, layout)).encode())
    return f"{name}-pairs" if needs_limited_pairs() else name


def _checksum(matrix: Int8Matrix) -> bytes:
    return xxhash.xxh3_64_digest(_memory(matrix.values)) + xxhash.xxh3_64_digest(_memory(matrix.scale))


def _memory(tensor: torch.Tensor) -> memoryview:
    """A tensor's own bytes. PyTorch cannot save or load one that oneDNN has arranged."""
    if tensor.is_mkldnn:
        address, size = torch.ops.mkldnn.data_ptr(tensor), torch.ops.mkldnn._nbytes(tensor)
    else:
        address, size = tensor.data_ptr(), tensor.nbytes
    return memoryview((ctypes.c_ubyte * size).from_address(address))
