"""Link, screen and judge, put together: from signed documents to their keepers.

The first round links every document as if all before it stayed. Copies can hide a keeper that
way, so the few documents that may have missed one get further rounds, without those copies.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine import choosing, linking, stories
from es_dedup.engine.choosing import FAMILY, Signed, Span
from es_dedup.engine.judge import Judge, Overrule
from es_dedup.engine.linking import Flags, Linked, Order, Proposals, Run, Table
from es_dedup.engine.sets import bundles
from es_dedup.keys import Hashes, Ints, KeyField, distinct, held
from es_dedup.results import Progress, Verdict, no_progress
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held
from es_dedup.support.tasks import Tasks

R = TypeVar("R")
Runs = list[tuple[Held[Run], int]]  # each with what to add to its positions

_MOST_ROUNDS = 12
_FEWEST_KEYS, _MOST_KEYS = 30_000, 500_000  # of one task,
_MOST_TASKS = 2000  # unless there would be more tasks: each reads from all of the stage before
_MOST_SLICES, _MOST_MERGED = 20_000, 500  # reading fewer slices costs less than merging them
_FAMILY_CHARACTERS = 200_000
_NO_KEYS: Hashes = np.empty(0, np.uint64)


class Keyed(NamedTuple):
    """The keys of one field."""

    runs: Runs
    size: int
    closed: Hashes = _NO_KEYS  # those that are common in a store


class Decision(NamedTuple):
    """The verdict on a document: against its keeper, or against the nearest keeper if it stays."""

    keeper: int | Document  # a position, or a stored document
    verdict: Verdict


class Relatives(Protocol):
    """A store's part in families. Its keepers have the positions after all others."""

    def to_sign(self, members: Ints, crowded: Ints) -> Ints:
        """The members that have no family keys in the store, and other such keepers of a family."""

    def marked(self, runs: Runs, crowded: Ints) -> Keyed:
        """The runs, with the keepers that were stored with these documents' family keys."""


class Rounds:
    def __init__(
        self,
        judge: Judge,
        signed: Signed,
        keys: Mapping[KeyField, Keyed],
        turns: Ints | None,
        tasks: Tasks,
        progress: Progress = no_progress,
        relatives: Relatives | None = None,
    ) -> None:
        """`turns` lists the positions in turn, where that is not their own order."""
        self._judge, self._tasks, self._progress = judge, tasks, progress
        self._size, self._lengths = len(signed.lengths), signed.lengths
        self._signed, self._keys, self._relatives = tasks.shelf.put(signed), keys, relatives
        self._weights = sum(signed.counts.values(), np.zeros(self._size, np.int64))
        order = None if turns is None else Order(turns.argsort(), turns)
        self._order, self._turns = tasks.shelf.put((self._size, order)), order and order.turns
        self._totals: Counter[str] = Counter()
        self._is_again = False
        self._tables = {field: self._tabulate(each) for field, each in keys.items()}
        # In most small batches no two documents share a key.
        self._has_links = any(len(t.get().keys) for own in self._tables.values() for t in own)
        self._family_runs: Runs = []
        self._family_counts = np.zeros(0, np.int64)  # for each position
        self._family_tables: list[Held[Table]] = []

    def decide(
        self,
        is_kept: Flags,
        seeks: Flags,
        overrule: Overrule | None = None,
    ) -> dict[int, Decision]:
        """Each judged document's keeper, or its nearest one if it stays.

        Only those that `is_kept` can be keepers, and only those that `seeks` are judged.
        """
        decisions: dict[int, Decision] = {}
        tried, is_kept = Proposals.join([]), is_kept.copy()
        for number in range(_MOST_ROUNDS if self._has_links else 0):
            self._is_again = number > 0
            pairs, is_crowded, is_twin = self._candidates(is_kept, seeks)
            has_pairs = self._flags(pairs.documents)
            has_news = self._flags(pairs.documents[~held(pairs.codes, np.sort(tried.codes))])
            pairs = pairs.where(has_news[pairs.documents])
            in_doubt = is_twin | is_crowded & has_pairs & (not number)
            for position, keeper, verdict in self._choose(pairs, overrule):
                decisions[position] = Decision(keeper, verdict)
                is_kept[position] = not verdict.duplicate
                is_other = verdict.variant or verdict.score < self._judge.threshold
                if verdict.duplicate or (is_other and not is_twin[position]):
                    in_doubt[position] = False
            # In doubt are those that the first holders of their keys match, and do not remove: for
            # their dates, say. And a keeper may be gone, as a large set is judged in parts.
            is_gone = np.append(~is_kept, False)  # the last stands for all stored keepers
            chosen = np.fromiter((each[0] for each in decisions.values()), np.int64, len(decisions))
            is_unsafe = (is_gone | np.append(in_doubt, False)).take(chosen, mode="clip")
            void = np.fromiter(decisions, np.int64)[is_unsafe]
            for position in void.tolist():
                del decisions[position]
            is_kept[void], is_void = True, self._flags(void)
            tried = Proposals.end_to_end([tried, pairs])
            is_lost = is_gone.take(tried.keepers, mode="clip")
            was_hidden = self._flags(tried.documents[is_lost]) & is_crowded & is_kept
            if not (seeks := is_void | in_doubt | was_hidden).any():
                break
            tried = tried.where(seeks[tried.documents] & ~is_lost & ~is_void[tried.documents])
        return decisions

    def follow(
        self,
        decisions: Mapping[int, tuple[Any, Verdict]],
        is_kept: Flags,
        seeks: Flags,
        needed: Ints,
    ) -> dict[int, int]:
        """After `decide`: for each keeper that joins a story, the earlier one that it follows.

        `needed` is `Keys.needed` of the signatures, for every position.
        """
        if not (self._has_links or decisions):
            return {}
        near = [(p, k) for p, (k, _) in sorted(decisions.items()) if is_kept[p] and seeks[p]]
        own, others = np.array(near, np.int64).reshape(-1, 2).T
        is_left = np.append(is_kept, True).take(others, mode="clip")
        nearest = Proposals(own, others, is_left).where(is_left)
        spans, links = self._spans(self._weights * (seeks := seeks & is_kept)), []
        if (retrieval := self._judge.retrieval.get("signatures")) and retrieval.for_stories:
            state = self._state(is_kept, seeks)
            links = self._link(self._tables["signatures"], state, spans, retrieval.common)
        cuts = nearest.documents.searchsorted([*(span.start for span in spans), self._size])
        jobs = [(s, nearest.where(slice(*c))) for s, c in zip(spans, pairwise(cuts), strict=True)]
        sizes = [int(seeks[span.start : span.stop].sum()) for span in spans]
        shared = links, self._tasks.shelf.put(needed), self._signed, self._judge
        found = self._run("Stories", stories.follow, jobs, sizes, shared)
        return dict(chain.from_iterable(each.items() for each in found))

    def _candidates(self, is_kept: Flags, seeks: Flags) -> tuple[Proposals, Flags, Flags]:
        """The pairs that may pass, which documents are crowded, and which are twins."""
        spans, state = self._spans(self._weights * seeks), self._state(is_kept, seeks)
        links = {
            field: self._link(tables, state, spans, self._judge.retrieval[field].common)
            for field, tables in self._tables.items()
        }
        sizes = [int(seeks[span.start : span.stop].sum()) for span in spans]
        shared = links, self._signed, self._judge
        parts, *found = zip(
            *self._run("Screening", choosing.screen, spans, sizes, shared), strict=True
        )
        pairs = Proposals.end_to_end(parts)
        crowded, relatives, twins = map(np.concatenate, found)
        is_crowded, is_twin = self._flags(crowded), self._flags(twins)
        if len(crowded := crowded[~is_twin[crowded]]) and self._judge.method.has_families:
            # The last members before a family's keys became common are nobody's first holders.
            late = pairs.documents[held(pairs.keepers, relatives := distinct(relatives))]
            self._admit(np.concatenate([crowded, relatives, late[~is_twin[late]]]), crowded)
            closest, twins = self._in_families(is_kept, is_crowded & ~is_twin)
            pairs = Proposals.join([closest, pairs.where(~self._flags(twins)[pairs.documents])])
            is_twin[twins] = True
        return pairs, is_crowded, is_twin

    def _admit(self, members: Ints, crowded: Ints) -> None:
        """Give family keys to those of these documents that have none yet."""
        if self._relatives:
            members = self._relatives.to_sign(members, crowded)
        counts = np.zeros(max(members.max() + 1, len(self._family_counts), self._size), np.int64)
        counts[: len(self._family_counts)] = self._family_counts
        new, self._family_counts = distinct(members[counts[members] == 0]), counts
        if not (len(new) or self._relatives):
            return
        bounds = _cuts(self._lengths.take(new, mode="clip") + 100, _FAMILY_CHARACTERS)
        jobs = [new[start:end] for start, end in pairwise(bounds)]
        shared = self._signed, self._judge, self._tasks.shelf
        signed = self._run("Families", choosing.sign_family, jobs, list(map(len, jobs)), shared)
        for job, (run, own) in zip(jobs, signed, strict=True):
            self._family_runs.append((run, 0))
            counts[job] = own
        keyed = Keyed(self._family_runs, int(counts.sum()))
        if self._relatives:
            keyed = self._relatives.marked(self._family_runs, crowded)
        self._family_tables = self._tabulate(keyed)

    def _in_families(self, is_kept: Flags, is_crowded: Flags) -> tuple[Proposals, Ints]:
        spans = self._spans(self._family_counts[: self._size] * is_crowded)
        state, counts = self._state(is_kept, is_crowded), self._tasks.shelf.put(self._family_counts)
        links = self._link(self._family_tables, state, spans, FAMILY.common)
        shared = links, counts, self._signed, self._judge
        parts, twins = zip(*self._tasks.map(choosing.screen_family, spans, *shared), strict=True)
        return Proposals.end_to_end(parts), np.concatenate(twins)

    def _tabulate(self, keyed: Keyed) -> list[Held[Table]]:
        ranges, runs = linking.key_ranges(self._tasks_for(keyed.size, 1)), keyed.runs
        if len(runs) * len(ranges) > _MOST_SLICES:
            groups = list(batched(runs, min(len(runs) // len(ranges) + 1, _MOST_MERGED)))
            merged = self._run(
                "Linking", linking.merge, groups, [1] * len(groups), (self._tasks.shelf,)
            )
            runs = [(each, 0) for each in merged]
        shared = runs, self._order, keyed.closed, self._tasks.shelf
        return list(self._run("Linking", linking.tabulate, ranges, [1] * len(ranges), shared))

    def _state(self, is_kept: Flags, seeks: Flags) -> Held[tuple[Flags, Flags]]:
        return self._tasks.shelf.put((np.append(is_kept, True), np.append(seeks, False)))

    def _link(
        self,
        tables: list[Held[Table]],
        state: Held[tuple[Flags, Flags]],
        spans: Sequence[Span],
        common: int,
    ) -> list[Held[Linked]]:
        bounds = np.array([*(span.start for span in spans), self._size])
        return list(self._tasks.map(linking.link, tables, state, bounds, common, self._tasks.shelf))

    def _choose(self, pairs: Proposals, overrule: Overrule | None) -> Iterator[choosing.Chosen]:
        jobs = bundles(pairs, self._weights, self._turns, may_cut=not self._is_again)
        sizes = [len(distinct(job.documents)) for job in jobs]
        shared = self._signed, self._judge, overrule
        return chain.from_iterable(self._run("Comparing", choosing.choose, jobs, sizes, shared))

    def _spans(self, weights: Ints) -> list[Span]:
        total = int(weights.sum())
        bounds = _cuts(weights, total // self._tasks_for(total, 16) + 1)
        return [
            Span(n, start, stop, self._is_again) for n, (start, stop) in enumerate(pairwise(bounds))
        ]

    def _tasks_for(self, keys: int, each: int) -> int:
        """Enough for `each` to a worker, and for little memory. Their number changes no result."""
        wanted = each * self._tasks.workers if self._tasks.workers > 1 else 1
        return min(max(min(wanted, keys // _FEWEST_KEYS), -(-keys // _MOST_KEYS), 1), _MOST_TASKS)

    def _run(
        self,
        stage: str,
        task: Callable[..., R],
        jobs: Sequence[Any],
        sizes: list[int],
        shared: tuple[Any, ...],
    ) -> Iterator[R]:
        self._totals[stage] += sum(sizes)
        for size, result in zip(sizes, self._tasks.map(task, jobs, *shared), strict=True):
            self._progress(stage, size, self._totals[stage])
            yield result

    def _flags(self, positions: Ints) -> Flags:
        flags = np.zeros(self._size, bool)
        flags[positions] = True
        return flags


def _cuts(weights: Ints, most: int) -> list[int]:
    """Bounds of runs that weigh about `most` each."""
    ends = weights.cumsum()
    inner = ends.searchsorted(np.arange(most, ends[-1] if len(ends) else 0, most)) + 1
    return sorted({0, *map(int, inner), len(weights)})
