"""Loops that numba compiles. They release the interpreter lock, so plain threads share them out.

numba's cache on disk notices changes only in a loop's own file, so a loop calls no other file's.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    try:
        return cast(F, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:  # no folder can be written, beside the package or in the user's home
        return cast(F, numba.njit(function, nogil=True))
