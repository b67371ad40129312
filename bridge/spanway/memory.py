"""Gives back the memory of what a reload has replaced."""

import ctypes
import gc
import sys
from contextlib import suppress


def give_back() -> None:
    # Old sources are large and cyclic, and too old for any collection but a full one.
    gc.collect()
    # They were read in worker threads, and glibc keeps what is freed in each thread's arena until it is asked.
    if sys.platform == "linux":
        with suppress(AttributeError):  # Another C library.
            ctypes.CDLL(None).malloc_trim(0)
