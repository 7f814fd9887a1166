"""Loops that numba compiles, and their cache on disk.

The cache notices changes in a loop's own file, and in those of the loops that this file imports.
Characters are numbers from outside the loop: `ord` there would load numba's strings in each run.
"""

import hashlib
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import parse_assembly, parse_bitcode
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.environment import Environment
from numba.core.runtime.nrt import rtsys
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Not inside the package: pip would leave its folders behind, and Python takes them for a package.
_BESIDE_PACKAGE = Path(__file__).parents[2] / "__pycache__" / "es_dedup"


def compiled(function: F) -> F:
    """For a loop over a batch. It releases the interpreter lock, so plain threads share it out."""
    return _cached(function, nogil=True)


def brief(function: F) -> F:
    """For a loop over one text or pair. Handing the lock over would take longer than it does."""
    return _cached(function, nogil=False)


def inner(function: F) -> F:
    """For a function that only compiled loops call. The first run compiles it sooner."""
    return register_jitable(function)


def leaf(function: F) -> F:
    """For an `inner` one that makes no array, so that its calls need not count references."""
    return cast(F, cast(Any, register_jitable)(_nrt=False)(function))


def _cached(function: F, *, nogil: bool) -> F:
    loop = cast(Any, numba.njit)(function, nogil=nogil, no_cfunc_wrapper=True)
    loop._compilation_chain_init_hook = lambda: None  # it searches every package for extensions
    with suppress(OSError):  # no source file, as in a zipped package
        loop._cache = _Cache(function)
    return cast(F, loop)


class _Cache(NullCache):
    """Loads from any folder that has the loop, and saves to the first that can be written.

    numba's own cache stops a run at a damaged file, reads only where it can write, and first
    imports the whole compiler. This one uses no public API, hence numba's upper bound.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        # Now, as the file may be replaced by an upgrade before the loop is first called.
        loops: Any = (e for e in function.__globals__.values() if isinstance(e, Dispatcher))
        others = {each._cache._source for each in loops if each.__module__ != function.__module__}
        self._source = _digest(function.__code__.co_filename) + "".join(sorted(others))

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        for folder in _folders():
            with suppress(Exception):  # a damaged pickle raises errors of every type
                if saved := self._file(folder, signature, context.codegen()).load(signature):
                    return _rebuilt(context, *saved)
        _say_compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        for folder in _folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                file = self._file(folder, signature, result.codegen)
                file.flush()  # as saving reads the index, which may be damaged
                *parts, callees = result._reduce()
                file.save(signature, (*parts, list(map(_without_module, callees))))
                return

    def _file(self, folder: Path, signature: Any, codegen: Any) -> Any:
        """A file for each build of a loop, so processes that compile at once cannot mix them up."""
        machine = sys.implementation.cache_tag, numba.__version__, codegen.magic_tuple()
        mark = hashlib.sha256(repr((self._source, signature, machine)).encode()).hexdigest()[:24]
        return cast(Any, IndexDataCacheFile)(folder, f"{self._name}-{mark}", self._source)


def _rebuilt(context: Any, library: Any, function: Any, *rest: Any) -> Any:
    """A saved loop. Its bitcode takes most of the time, and only compiling a caller needs it."""
    name, kind, (machine_code, bitcode) = library
    entry = parse_assembly(f'@"{function.llvm_cpython_wrapper_name}" = global i8 0').as_bitcode()
    library = name, kind, (machine_code, entry)
    loop = cast(Any, CompileResult)._rebuild(context, library, function, *rest)
    loop.library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))
    return loop


def _without_module(callee: Any) -> Any:
    """A callee's constants. Unpickling it as it is would import numba's source of that function."""
    plain = cast(Any, Environment)({"__name__": "builtins"})
    plain.consts[:], plain.env_name = callee.consts, callee.env_name
    return plain


def _folders() -> Iterator[Path]:
    if chosen := cast(Any, numba.config).CACHE_DIR:  # NUMBA_CACHE_DIR
        yield Path(chosen, "es_dedup")
        return
    yield _BESIDE_PACKAGE
    from platformdirs import user_cache_dir

    with suppress(RuntimeError):  # a user with no home
        yield Path(user_cache_dir("es-dedup"), "compiled")


@cache
def _digest(source: str) -> str:
    return hashlib.sha256(Path(source).read_bytes()).hexdigest()


@cache
def _say_compiling() -> None:
    from multiprocessing import parent_process

    if parent_process() is None:  # or each worker would say it
        logging.getLogger(__name__).warning("Compiling for this machine. Later runs start sooner")
