"""A verdict's details, for when few of them will be looked at, or not soon."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast

from es_dedup.results import Pair, Verdict
from es_dedup.support.parallel import batched
from es_dedup.support.tasks import Tasks

_WORTH_WORKERS, _TASK_PAIRS = 500, 100  # a pair takes about a millisecond


class Deferred(Mapping[str, Any]):
    """Worked out when someone looks. It pickles as a plain dictionary."""

    __slots__ = ("_details", "work_out")

    def __init__(self, work_out: Callable[[], dict[str, Any]]) -> None:
        self.work_out = work_out
        self._details: dict[str, Any] | None = None

    def _get(self) -> dict[str, Any]:
        if self._details is None:
            self._details = self.work_out()
        return self._details

    def __getitem__(self, name: str) -> Any:
        return self._get()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._get())

    def __len__(self) -> int:
        return len(self._get())

    def __repr__(self) -> str:
        return repr(self._get())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._get(),)


class _Packed(Deferred):
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Packed, (self.work_out,)


def packed(verdict: Verdict) -> Verdict:
    """A duplicate's list of differences takes a fifth of the memory as bytes."""
    if not (verdict.duplicate and verdict.details.get("differences")):
        return verdict
    return replace(verdict, details=_Packed(partial(pickle.loads, pickle.dumps(verdict.details))))


def worked_out(verdict: Verdict) -> Verdict:
    """With its details in a plain dictionary."""
    details = verdict.details
    if type(details) is dict or not isinstance(details, Deferred):  # the first test is quicker
        return verdict
    return replace(verdict, details=details.work_out())


def explained(pairs: Sequence[Pair], tasks: Tasks) -> Iterator[Pair]:
    """These kept pairs, for a caller that reads the details of them all."""
    if tasks.workers == 1 or len(pairs) < _WORTH_WORKERS:
        yield from pairs
        return
    ways = (cast(Deferred, pair.verdict.details).work_out for pair in pairs)
    with tasks:
        found = tasks.map(_work_out, batched(ways, _TASK_PAIRS), remember=False)
        for pair, details in zip(pairs, chain.from_iterable(found), strict=True):
            yield replace(pair, verdict=replace(pair.verdict, details=details))


def _work_out(ways: list[Callable[[], dict[str, Any]]]) -> list[dict[str, Any]]:
    return [each() for each in ways]
