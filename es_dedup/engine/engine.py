"""The one engine: it signs documents with any method and decides keepers against either store."""

from collections.abc import Collection, Iterable
from typing import Any

from es_dedup.documents import Document
from es_dedup.engine.keepers import Decision, Lookup, Selection
from es_dedup.engine.memory import MemoryStore
from es_dedup.engine.screening import looks_ahead, screen
from es_dedup.methods.base import Method
from es_dedup.results import Pair, Progress, Verdict, no_progress
from es_dedup.stores.base import Store
from es_dedup.support.parallel import batched, default_workers, map_ahead

_SIGN_DOCUMENTS, _SIGN_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_JUDGE_DOCUMENTS, _JUDGE_KEYS = 2000, 24_000


class Engine:
    def __init__(
        self, method: Method[Any], workers: int | None = None, progress: Progress = no_progress
    ) -> None:
        self.method = method
        self.workers = workers or default_workers()
        self._progress = progress

    def sign(self, documents: Iterable[Document], batch: MemoryStore | None = None) -> MemoryStore:
        """Sign documents into `batch`, or into a new one, while they are still being read."""
        batch, method = MemoryStore() if batch is None else batch, self.method
        most = min(_SIGN_DOCUMENTS, method.batch_size)
        chunks = batched(documents, most, lambda document: len(document.text), _SIGN_CHARACTERS)
        for chunk, signed in map_ahead(
            lambda some: (some, method.sign(some)), chunks, self.workers
        ):
            batch.add(chunk, signed.items())
            self._progress("Reading", len(chunk))
        return batch

    def decide(
        self,
        batch: MemoryStore,
        store: Store | None = None,
        hidden: Collection[str] = (),
    ) -> dict[int, Decision]:
        """Judge the batch, in turn, against its own earlier keepers and the store's.

        A document with no decision had no candidate. Stored keepers in `hidden` are left out.
        """
        if not len(batch):
            return {}
        batch.family_keys.clear()
        method, selection = self.method, Selection(self.method, batch, store, hidden)
        suspects = selection.suspects()
        foresees = looks_ahead(method)
        if foresees:
            selection.foresee(suspects)
        # A long document has more keys, and takes longer.
        sizes = batch.key_counts().data.__getitem__
        for wave in batched(suspects, _JUDGE_DOCUMENTS, sizes, _JUDGE_KEYS):
            likely = selection.likely_pairs(wave) if foresees else {}
            passed = screen(method, list(likely.values()), self.workers)
            screened = dict(zip(likely, passed, strict=True))
            for position in wave:
                selection.decide(position, screened)
            self._progress("Comparing", len(wave), len(suspects))
        return selection.decisions

    def compare(self, documents: Iterable[Document]) -> Pair:
        """The verdict on the second of two documents."""
        keeper, document = batch = self.sign(documents)
        if batch.is_empty().any():
            return Pair(document, keeper, Verdict(0.0, False, "empty"))
        verdict = self.method.judge(document, keeper, frozenset())
        return Pair(document, keeper, self.method.outcome(verdict))

    def look_up(
        self, batch: MemoryStore, store: Store, hidden: Collection[str] = (), least: int = 0
    ) -> list[Lookup]:
        """For each document, the stored keepers that it may copy or contain.

        At least `least` are taken from each field, where there are so many.
        """
        return Selection(self.method, batch, store, hidden).look_up(least) if len(batch) else []
