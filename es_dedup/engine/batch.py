"""The stages for one batch in memory, in line, with a store's keepers beside its own."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.choosing import Signed
from es_dedup.engine.judge import Judge, Overrule
from es_dedup.engine.linking import Flags
from es_dedup.engine.rounds import Decision as Decision
from es_dedup.engine.rounds import Rounds
from es_dedup.engine.signing import chunks
from es_dedup.engine.stored import StoredKeepers
from es_dedup.keys import KeyField, Keys
from es_dedup.results import Pair, Verdict
from es_dedup.stores.base import Store
from es_dedup.support.parallel import default_workers, map_ahead
from es_dedup.support.tasks import Tasks


class Batch:
    """Signed documents, numbered from 0 as they are added."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.family_keys: dict[int, list[int]] = {}  # to store with the keepers that are crowded
        # For each keeper that joins a story, the one that it follows: a position, or a stored id.
        self.follows: dict[int, int | str] = {}
        self._parts: dict[KeyField, list[Keys]] = {}

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents)

    def add(self, documents: Sequence[Document], keys: Iterable[tuple[KeyField, Keys]]) -> None:
        self.documents += documents
        for field, part in keys:
            self._parts.setdefault(field, []).append(part)

    def keys(self, field: KeyField) -> Keys:
        if len(parts := self._parts[field]) > 1:
            parts.append(Keys.join(parts))
        return parts[0]

    def take(self, positions: Sequence[int]) -> "Batch":
        taken = Batch()
        keys = [(field, self.keys(field).take(positions)) for field in self._parts]
        taken.add([self.documents[position] for position in positions], keys)
        return taken

    def is_empty(self) -> Flags:
        counts = sum((self.keys(f).counts for f in self._parts), np.zeros(len(self), np.int64))
        return np.asarray(counts == 0)


def sign(judge: Judge, documents: Iterable[Document], batch: Batch | None = None) -> Batch:
    """Sign documents into `batch`, or into a new one."""
    batch, threads = (
        Batch() if batch is None else batch,
        judge.settings.workers or default_workers(),
    )
    for some, keys in map_ahead(lambda c: (c, judge.sign(c)), chunks(documents, judge), threads):
        batch.add(some, keys.items())
    return batch


def compare(judge: Judge, documents: Iterable[Document]) -> Pair:
    """The verdict on the second of two documents."""
    keeper, document = batch = sign(judge, documents)
    if batch.is_empty().any():
        return Pair(document, keeper, Verdict(0.0, False, "empty"))
    return Pair(document, keeper, judge.explain(document, keeper))


def decide(
    judge: Judge,
    batch: Batch,
    store: Store | None = None,
    hidden: Collection[str] = (),
    overrule: Overrule | None = None,
) -> dict[int, Decision]:
    """Judge the batch, in turn, against its own earlier keepers and the store's.

    A document with no decision had no candidate. Stored keepers in `hidden` are left out.
    The batch learns its `family_keys` and its `follows`.
    """
    if not (documents := batch.documents):
        return {}
    keys = {field: batch.keys(field) for field in judge.retrieval}
    known = StoredKeepers(judge, documents, keys, store, hidden)
    signed = Signed(
        known,
        np.array([len(each.text) for each in documents]),
        {field: each.counts for field, each in keys.items()},
        {field: each.share for field, each in keys.items()},
    )
    turns = np.array(sorted(range(len(documents)), key=lambda n: documents[n].place))
    keyed, relatives = {field: known.keyed(field) for field in keys}, known if store else None
    batch.family_keys = known.family_keys
    everyone = np.ones(len(documents), bool)
    rounds = Rounds(judge, signed, keyed, turns, Tasks(1), relatives=relatives)
    decided, decisions, is_kept = rounds.decide(everyone, everyone, overrule), {}, everyone.copy()
    for position, (keeper, verdict) in decided.items():
        [other] = known.take(np.array([keeper]))
        assert other
        shown = judge.shown(documents[position], other, verdict)
        decisions[position] = Decision(
            keeper if isinstance(keeper, int) and keeper < len(documents) else other, shown
        )
        if verdict.duplicate:
            batch.family_keys.pop(position, None)
            is_kept[position] = False
    followed = rounds.follow(decided, is_kept, everyone, known.needed()) if is_kept.any() else {}
    batch.follows = {position: known.name(other) for position, other in followed.items()}
    return decisions


def look_up(
    judge: Judge,
    batch: Batch,
    store: Store,
    hidden: Collection[str] = (),
    least: int = 0,
    *,
    for_stories: bool = False,
) -> list[list[str]]:
    """For each document, the stored keepers that it may copy or contain.

    At least `least` are taken from each field, where there are so many. `for_stories` adds those
    that may be its versions.
    """
    if not len(batch):
        return []
    keys = {field: batch.keys(field) for field in judge.retrieval}
    return StoredKeepers(judge, batch.documents, keys, store, hidden).look_up(least, for_stories)
