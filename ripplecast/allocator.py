"""Settings of glibc's malloc. With any other C library they do nothing."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h


def share_one_arena() -> None:
    """Threads take turns under the GIL, and an arena each would keep the peak of every one of them."""
    _set(_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    """Or each fetch's buffers would be given back to the kernel, and faulted in again for the next."""
    _set(_TRIM_THRESHOLD, 2**26)
    _set(_MMAP_THRESHOLD, 2**25)


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
