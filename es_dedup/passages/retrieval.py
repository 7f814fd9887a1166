"""The passages of a batch of texts: look up their keys, and align whoever holds them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, product
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.keys import Hashes, distinct, held
from es_dedup.passages.copied import Checked, Source, given_text
from es_dedup.passages.finding import Finder, Link
from es_dedup.passages.probes import Text, units_of
from es_dedup.passages.seeds import Seeds
from es_dedup.passages.sources import COMMON, Handle, Holders, Sources
from es_dedup.passages.spread import Counts
from es_dedup.passages.terms import Terms
from es_dedup.support.caching import TextCache, cached_property
from es_dedup.support.parallel import batched

if TYPE_CHECKING:
    from es_dedup.passages.reworded import Rewordings

Admits = Callable[[Document, Document], bool]  # may the second be a source of the first?

_PLAIN = np.zeros(1, np.uint64)
_FETCHED = 1000  # sources in hand at a time
_CACHED_CHARACTERS = 1_000_000  # a book stays prepared for all its excerpts
_COMMON_HOLDERS = 3  # any one will do as the source of widely shared text, but for the text itself


class Search:
    def __init__(
        self,
        sources: Sources,
        shortest: float,
        admits: Admits,
        ignore: Sequence[re.Pattern[str]],
        templates: Sequence[Source],
        rewordings: "Rewordings | None",
    ) -> None:
        self._sources, self._shortest, self._admits = sources, shortest, admits
        self._ignore, self._rewordings = ignore, rewordings
        self._templates = [(each, units_of(each.text, ignore)) for each in templates]
        self._units: TextCache[Terms] = TextCache(
            lambda texts: [units_of(text, ignore) for text in texts], _CACHED_CHARACTERS
        )

    def check(self, documents: Sequence[Document]) -> list[Checked]:
        queries = [_Query(each, self._sources, self._ignore) for each in documents]
        holders = self._sources.holders(distinct(np.concatenate([q.asked for q in queries])))
        known = np.sort(np.fromiter(holders, np.uint64, len(holders)))
        for query in queries:
            query.note(holders, known)
            if len(query.strengths) < len(self._sources.few):
                query.add_unkeyed(self._seeds.places(query.text.units))
        if self._rewordings:
            for query, links in zip(queries, self._rewordings.links(documents), strict=True):
                query.links = links
        finders = [Finder(each.text.units, Counts(each.counts), self._shortest) for each in queries]
        for finder, template in product(finders, self._templates):
            finder.set_aside(*template)
        pairs = list(zip(queries, finders, strict=True))
        self._align(pairs, [query.likely() for query in queries])
        # A source with few keys matters only where the ones with more have left something.
        self._align(pairs, [query.possible(finder.found) for query, finder in pairs])
        return [Checked(query.document, *finder.passages()) for query, finder in pairs]

    @cached_property
    def _seeds(self) -> Seeds:
        few = self._sources.get(self._sources.few)
        return Seeds(self._units[each.text] for each in few.values())

    def _align(self, pairs: Sequence[tuple["_Query", Finder]], chosen: list[set[Handle]]) -> None:
        """Show each finder its chosen sources. A source is fetched once for all of them."""
        wanted: dict[Handle, list[tuple[_Query, Finder]]] = defaultdict(list)
        for pair, handles in zip(pairs, chosen, strict=True):
            for handle in handles:
                wanted[handle].append(pair)
        for some in batched(sorted(wanted), _FETCHED):
            for handle, source in self._sources.get(some).items():
                text = source.text
                for query, finder in wanted[handle]:
                    if self._admits(query.document, source.document):
                        places = np.array(sorted(query.places[handle]), np.int64)
                        links = query.links.get(handle, ())
                        finder.consider(source, self._units[text], places, links)


class _Query:
    """One text's keys, and who holds them."""

    def __init__(
        self, document: Document, sources: Sources, ignore: Sequence[re.Pattern[str]]
    ) -> None:
        self.document, self.text = document, Text(given_text(document), ignore)
        self.places: dict[Handle, list[int]] = defaultdict(list)  # the units with a source's keys
        self.strengths: dict[Handle, float] = {}  # its keys, in times what makes it worth aligning
        self.counts: dict[int, int] = {}  # how many sources hold the key at a unit
        self.links: dict[Handle, list[Link]] = {}
        self._least_keys = sources.least_keys
        self._probes = [self.text.probes(sampling) for sampling in sources.samplings]
        self._salts = (sources.salts(document) if sources.salts else _PLAIN)[:, None]
        keys = np.concatenate([self.text.key, *(probes.keys for probes in self._probes)])
        self.asked: Hashes = (keys ^ self._salts).ravel()

    def likely(self) -> set[Handle]:
        return {handle for handle, each in self.strengths.items() if each > 1} | self.links.keys()

    def possible(self, found: NDArray[np.bool_]) -> set[Handle]:
        """The sources with just enough keys, unless those are in units that are accounted for."""
        rest = self.strengths.keys() - self.likely()
        return {handle for handle in rest if not found[self.places[handle]].all()}

    def note(self, holders: Holders, known: Hashes) -> None:
        """Take in who holds the keys in `asked`. `known` are the keys of `holders`, ascending."""
        whole = (self.text.key ^ self._salts).ravel().tolist() if len(self.text.units) else []
        equal = {handle for key in whole for handle in holders.get(key, ())}
        votes: dict[Handle, float] = defaultdict(float)
        for handle in equal:  # the text may be too short for any other key
            self.places[handle].append(0)
            votes[handle] += self._least_keys + 1
        for some, group in groupby(self._hits(holders, known), itemgetter(2)):
            hits, is_common = list(group), len(some) > COMMON
            for handle in some[:_COMMON_HOLDERS] if is_common else some:
                self.places[handle] += map(itemgetter(0), hits)
                votes[handle] += len(hits) / (2 if is_common else 1)  # a set phrase proposes less
            # An equal text is mostly this very one, and says nothing of how words are shared.
            if number := len(some) if is_common else len(set(some) - equal):
                self.counts |= {at: number for at, is_least, _ in hits if is_least or is_common}
        least = self._least_keys
        self.strengths = {handle: n / least for handle, n in votes.items() if n >= least}

    def add_unkeyed(self, places: Mapping[int, list[int]]) -> None:
        """Make these sources `possible`, where their keys have not."""
        for handle in places.keys() - self.strengths.keys():
            self.strengths[handle] = 1
            self.places[handle] += places[handle]

    def _hits(
        self, holders: Holders, known: Hashes
    ) -> Iterator[tuple[int, bool, Sequence[Handle]]]:
        """For each of its keys that is held: its unit, `Probes.are_least`, and its holders."""
        for probes in self._probes:
            for keys in probes.keys ^ self._salts:
                hit = np.flatnonzero(held(keys, known))
                some = map(holders.__getitem__, keys[hit].tolist())
                yield from zip(
                    probes.places[hit].tolist(), probes.are_least[hit].tolist(), some, strict=True
                )
