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
    """Each paragraph's candidates for a removal, against an exact search of all the others."""
    texts = paragraphs(arguments.corpora, arguments.count or 20_000)
    method, batch = signed(settings, texts)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in batch]))
    lookups = look_up(Judge(settings), batch, AllHolders(batch))
    found = []
    for number, lookup in enumerate(lookups):
        row = vectors @ vectors[number]
        row[number] = 0
        exact = np.flatnonzero(row >= method.removal_threshold)
        found += np.isin(exact, list(map(int, lookup))).tolist()
    print(f"{len(texts)} paragraphs: {np.mean(found):.2%} of {len(found)} close pairs found")


def served(arguments, settings):
    """What `query` returns, against an exact search."""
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
