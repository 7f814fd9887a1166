"""How many of the matches of an exact search the hashes of the vectors find."""

import random
import time

import numpy as np

from benchmarks.semantic.shared import paragraphs, scratch_index, signed
from es_dedup.engine.batch import look_up
from es_dedup.engine.judge import Judge
from es_dedup.methods.semantic.vectors import Embedded, unit
from es_dedup.stores.base import Holder


class AllHolders:
    """A store in which every document of a batch is a keeper."""

    def __init__(self, batch):
        self._batch = batch

    def holders(self, field, keys, common, hidden=()):
        own = self._batch.keys(field)
        holders = [Holder(str(n), int(needed)) for n, needed in enumerate(own.needed)]
        positions = np.flatnonzero(np.isin(own.values, keys))
        found = {}
        for key, n in zip(own.values[positions].tolist(), own.owners(positions), strict=True):
            found.setdefault(key, []).append(holders[n])
        return {key: held if len(held) <= common else None for key, held in found.items()}


def bands(arguments, settings):
    """The engine's candidates for each paragraph, against an exact search of all the others."""
    texts = paragraphs(arguments.corpora, arguments.count or 20_000)
    method, batch = signed(settings, texts)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in batch]))
    lookups = look_up(Judge(settings), batch, AllHolders(batch))
    cosines, found, judged = [], [], []
    for number, lookup in enumerate(lookups):
        row = vectors @ vectors[number]
        row[number] = 0
        exact = np.flatnonzero(row >= method.threshold)
        cosines += row[exact].tolist()
        candidates = list(map(int, lookup))
        found += np.isin(exact, candidates).tolist()
        judged += np.isin(exact, candidates[: method.retrieval["bands"].candidates]).tolist()
    for name, least, hits in (
        ("query", method.threshold, found),
        ("removal", method.removal_threshold, judged),
    ):
        above = np.array(hits)[np.array(cosines) >= least]
        print(f"{name}, cosine {least:.2f} and up: {above.mean():.2%} of {len(above)} pairs found")
    rescored = np.array([len(lookup) for lookup in lookups]) / len(texts)
    print(
        f"{len(texts)} paragraphs; rescored: mean {rescored.mean():.2%}, most {rescored.max():.2%}"
    )


def served(arguments, settings):
    """The same through an index: what `query` returns, against an exact search."""
    texts = paragraphs(arguments.corpora, arguments.count or 20_000)
    random.Random(1).shuffle(texts)
    queries, stored = texts[:500], texts[500:]
    method, batch = signed(settings, texts)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in batch]))
    exact = vectors[: len(queries)] @ vectors[len(queries) :].T
    with scratch_index(arguments.url, settings) as index:
        started = time.perf_counter()
        index.add({"id": number, "text": text} for number, text in enumerate(stored))
        print(f"indexed {len(stored) / (time.perf_counter() - started):.0f}/s")
        started = time.perf_counter()
        list(index.query_many(queries))
        print(f"queried {len(queries) / (time.perf_counter() - started):.0f}/s")
        started = time.perf_counter()
        for query in queries:
            index.query(query, nearest=True)
        seconds = (time.perf_counter() - started) / len(queries)
        print(f"one query with the nearest: {1000 * seconds:.1f} ms")
        # Words take part in the ranking, so the ten closest need not be the first ten.
        answers = list(index.query_many(queries, top=100))
    wanted = hits = 0
    for row, answer in zip(exact, answers, strict=True):
        best = {str(n) for n in np.argsort(-row)[:10] if row[n] >= method.threshold}
        wanted, hits = wanted + len(best), hits + len(best & {m.id for m in answer.matches})
    print(f"{hits} of the {wanted} matches in the exact top 10 are among the first 100")
