"""Settings of the interpreter and of the allocator, for processes that run only our work."""

import gc
from collections.abc import Callable
from functools import cache
from typing import TypeVar

R = TypeVar("R")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def on_roomy_stack(call: Callable[[], R]) -> R:
    """CPython keeps frames in blocks of 16 KB, and frees a block as soon as it is empty.

    A loop that happens to run at a block's end then maps and unmaps memory for each call.
    This function claims a large frame, and the block made for it has room for all the others.
    """
    return call()


on_roomy_stack.__code__ = on_roomy_stack.__code__.replace(co_stacksize=1 << 15)


def collect_seldom() -> None:
    """Documents hold no cycles, and the collector would walk them all again and again."""
    gc.set_threshold(200_000, 20, 50)


@cache
def tune_memory() -> None:
    import ctypes
    import platform

    gc.freeze()  # the collector would copy every page that a fork shares
    collect_seldom()
    if platform.libc_ver()[0] == "glibc":  # it would hand each freed array back to the system
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 8 << 20)
