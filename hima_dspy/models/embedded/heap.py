"""Two adjustments to glibc's allocator. With any other C library they do nothing."""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def release_freed_memory() -> None:
    """Converting weights leaves holes between the ones kept, which can add gigabytes."""
    if _LIBC:
        _LIBC.malloc_trim(0)


def keep_freed_memory() -> None:
    """Otherwise each layer's activations go back to the system, and the next layer faults them in again."""
    if _LIBC:
        _LIBC.mallopt(_TRIM_THRESHOLD, 256 * 2**20)
        _LIBC.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
