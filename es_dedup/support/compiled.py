"""Loops that numba compiles.

numba's cache on disk notices changes only in a loop's own file, so a loop calls no other file's.
Characters are numbers from outside the loop: `ord` there would load numba's strings in each run.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """numba's own cache first imports the whole compiler, a third of a second in every run.

    A compiled loop needs only the runtime. This is no public API, hence numba's upper bound.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


def compiled(function: F) -> F:
    """For a loop over a batch. It releases the interpreter lock, so plain threads share it out."""
    return _cached(function, nogil=True)


def brief(function: F) -> F:
    """For a loop over one text or pair. Handing the lock over would take longer than it does."""
    return _cached(function, nogil=False)


def inner(function: F) -> F:
    """For a function that only compiled loops call. The first run compiles it sooner."""
    return register_jitable(function)


def _cached(function: F, *, nogil: bool) -> F:
    loop = cast(Any, numba.njit)(function, nogil=nogil, no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # no folder can be written, beside the package or in the home
        loop._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(F, loop)
