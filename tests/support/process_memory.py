"""How much memory this process holds, for tests of leaks."""

import ctypes
import mmap
from pathlib import Path


def bytes_in_use():
    # A sanitizer's allocator moves the resident size by megabytes either way, but counts its live bytes exactly.
    if allocated := getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes", None):
        allocated.restype = ctypes.c_size_t
        return allocated()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
