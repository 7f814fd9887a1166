"""Word-for-word passages of a batch of texts: look up their keys, and align whoever holds them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from es_dedup.documents import Document
from es_dedup.keys import Hashes, Ints, distinct, held
from es_dedup.passages.copied import Passage, Source, given_text
from es_dedup.passages.literal import Finder
from es_dedup.passages.probes import Text, units_of
from es_dedup.passages.sources import Handle, Holders, Sources
from es_dedup.passages.stock import Lookup, Stock
from es_dedup.support.caching import TextCache
from es_dedup.support.parallel import batched

Admits = Callable[[Document, Document], bool]  # may the second be a source of the first?
Salts = Callable[[Document], Hashes]

_PLAIN = np.zeros(1, np.uint64)
_FETCHED = 1000  # sources in hand at a time


class Search:
    def __init__(
        self,
        sources: Sources,
        shortest: float,
        admits: Admits,
        salts: Salts | None = None,
        ignore: Sequence[re.Pattern[str]] = (),
    ) -> None:
        """`salts` are what an index mixes into the keys of a document's scope."""
        self._sources, self._shortest, self._admits = sources, shortest, admits
        self._salts, self._ignore = salts, ignore
        self._units = TextCache(lambda texts: [units_of(text, ignore) for text in texts])

    def passages(self, documents: Sequence[Document]) -> list[list[Passage]]:
        queries = [
            _Query(each, self._sources, self._ignore, self._salts(each) if self._salts else _PLAIN)
            for each in documents
        ]
        holders = self._sources.holders(distinct(np.concatenate([q.asked for q in queries])))
        known = np.sort(np.fromiter(holders, np.uint64, len(holders)))
        finders = [query.finder(holders, known, self._shortest) for query in queries]
        # A source with few keys matters only where the ones with more have left something.
        for is_first in (True, False):
            wanted: dict[Handle, list[tuple[int, Ints]]] = defaultdict(list)
            for number, (query, finder) in enumerate(zip(queries, finders, strict=True)):
                for handle, places in query.places.items():
                    if len(places) > self._sources.least_keys:
                        is_wanted = is_first
                    else:
                        is_wanted = not is_first and not finder.found[places].all()
                    if is_wanted:
                        wanted[handle].append((number, np.sort(places)))
            for some in batched(sorted(wanted), _FETCHED):
                for handle, source in self._sources.get(some).items():
                    for number, hits in wanted[handle]:
                        self._consider(documents[number], finders[number], source, hits)
        return [finder.passages() for finder in finders]

    def _consider(self, document: Document, finder: Finder, source: Source, places: Ints) -> None:
        if self._admits(document, source.document):
            finder.consider(source, self._units[source.text], places)


class _Query:
    def __init__(
        self,
        document: Document,
        sources: Sources,
        ignore: Sequence[re.Pattern[str]],
        salts: Hashes,
    ) -> None:
        self._text, self._sources = Text(given_text(document), ignore), sources
        self._salts = salts[:, None]
        self._probes = [self._text.probes(sampling.size) for sampling in sources.samplings]
        keys = np.concatenate([self._text.key, *(probes.keys for probes in self._probes)])
        self.asked: Hashes = (keys ^ self._salts).ravel()
        self.places: dict[Handle, list[int]] = {}  # for each likely source, units with its keys

    def finder(self, holders: Holders, known: Hashes, shortest: float) -> Finder:
        units, least = self._text.units, self._sources.least_keys
        places: dict[Handle, list[int]] = defaultdict(list)
        lookups = []
        for probes, sampling in zip(self._probes, self._sources.samplings, strict=True):
            is_common = np.zeros(len(probes.keys), bool)
            middles = (probes.firsts + probes.lasts) // 2
            for keys in probes.keys ^ self._salts:
                hit = np.flatnonzero(held(keys, known))
                found = zip(hit.tolist(), keys[hit].tolist(), middles[hit].tolist(), strict=True)
                for at, key, place in found:
                    if (some := holders[key]) is None:
                        is_common[at] = True
                    for handle in some or ():
                        places[handle].append(place)
            lookups.append(Lookup(probes, sampling.window, is_common))
        for key in (self._text.key ^ self._salts).ravel().tolist() if len(units) else ():
            for handle in holders.get(key) or ():
                places[handle] += [0] * (least + 1)
        self.places = {handle: own for handle, own in places.items() if len(own) >= least}
        is_wordy = 3 * int(np.count_nonzero(units.codes >> 31)) > len(units)
        return Finder(units, Stock(units, lookups, is_wordy), shortest)
