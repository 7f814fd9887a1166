"""Sentences whose vectors are close to a source's. They seed passages, as shared words do."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.keys import starts_of
from es_dedup.methods.semantic.passages import Placed, placed, size_of, split_passages
from es_dedup.methods.semantic.vectors import Floats, Stored, unit
from es_dedup.passages.copied import given_text
from es_dedup.passages.finding import Link
from es_dedup.passages.probes import masked
from es_dedup.passages.retrieval import Admits
from es_dedup.passages.sources import COMMON, Handle, MemorySources
from es_dedup.results import Progress
from es_dedup.support.parallel import batched
from es_dedup.text.markup import FILLER, plain_text

_NEAREST = 2 * COMMON  # sentences that are looked at for each one
_SLACK = 0.1  # inside a reworded stretch, one sentence may fall this far under the threshold
_STEP = 3  # a rewording may leave out or move so many sentences
_EQUAL = 0.995
_OWN_BLOCK, _SOURCE_BLOCK = 256, 32_768  # sentences that are compared at a time
_BYTES = 3  # of a Chinese character


class _Pair(NamedTuple):
    own: int
    other: int  # among all sources' sentences
    cosine: float


class Rewordings:
    """Holds a vector for each sentence of the sources. A copied sentence says too little of its
    document's mean for bands to find it, so each is compared with all.
    """

    def __init__(
        self,
        sources: MemorySources,
        judge: Judge,
        shortest: int,
        admits: Admits,
        ignore: Sequence[re.Pattern[str]],
        progress: Progress,
    ) -> None:
        method: Any = judge.method
        self._sources, self._method, self._admits, self._ignore = sources, method, admits, ignore
        self._least_bytes = shortest * _BYTES // 2
        vectors: list[Stored] = []
        places: list[tuple[int, int]] = []
        counts: list[int] = []
        for some in batched(sources.documents, 50):
            judge.reuse(some)  # an index has stored them
            sentences = list(map(self._sentences, some))
            counts += map(len, sentences)
            if flat := [each for own in sentences for each in own]:
                vectors.append(method.vectors(each.text for each in flat))
                places += (each[1:] for each in flat)
            progress("Embedding sources", len(some), len(sources.documents))
        self._vectors = np.concatenate(vectors) if vectors else np.empty((0, 1), np.int8)
        self._places = np.array(places, np.int32)
        self._owners = np.repeat(np.arange(len(counts)), counts)

    def links(self, documents: Sequence[Document]) -> list[dict[Handle, list[Link]]]:
        """For each document, by source, its sentences that say what one of that source says."""
        found: list[dict[Handle, list[Link]]] = [{} for _ in documents]
        sentences = list(map(self._sentences, documents))
        texts = [each.text for own in sentences for each in own] if len(self._vectors) else []
        nearest = [
            row
            for some in batched(texts, _OWN_BLOCK)
            for row in self._nearest(unit(self._method.vectors(some)))
        ]
        starts = starts_of(list(map(len, sentences))).tolist()
        for document, own, start, links in zip(documents, sentences, starts, found, strict=False):
            for run in self._runs(document, nearest[start : start + len(own)]):
                if self._is_evidence(run, own):
                    linked = links.setdefault(int(self._owners[run[0].other]), [])
                    for number, other, cosine in run:
                        first, last = self._places[other].tolist()
                        linked.append(Link(own[number].start, own[number].end, first, last, cosine))
        return found

    def _sentences(self, document: Document) -> list[Placed]:
        text = plain_text(masked(given_text(document), self._ignore), FILLER)
        return list(placed(split_passages(text, self._method.options.passage_bytes), text))

    def _nearest(self, vectors: Floats) -> list[list[tuple[float, int]]]:
        """For each vector, the cosines and numbers of the closest sentences, the closest first."""
        least = self._method.threshold - _SLACK
        rows: list[list[tuple[float, int]]] = [[] for _ in vectors]
        for start in range(0, len(self._vectors), _SOURCE_BLOCK):
            cosines = vectors @ unit(self._vectors[start : start + _SOURCE_BLOCK]).T
            for row, own in zip(rows, cosines, strict=True):
                close = np.flatnonzero(own >= least)
                close = close[np.argsort(-own[close], kind="stable")[:_NEAREST]]
                row += zip(own[close].tolist(), (close + start).tolist(), strict=True)
        return [sorted(row, key=lambda pair: -pair[0])[:_NEAREST] for row in rows]

    def _runs(
        self, document: Document, nearest: list[list[tuple[float, int]]]
    ) -> list[list[_Pair]]:
        """Sentences in a row whose counterparts stand together in one source."""
        runs: list[list[_Pair]] = []
        open_runs: dict[int, list[_Pair]] = {}  # by source
        for number, row in enumerate(nearest):
            if len({self._owners[n] for cosine, n in row if cosine > _EQUAL}) > COMMON:
                row = []  # widely shared, which its words will show
            going_on: dict[int, list[_Pair]] = {}
            for cosine, other in row:
                owner = int(self._owners[other])
                if owner in going_on or not self._admits(document, self._sources.documents[owner]):
                    continue
                run = open_runs.get(owner)
                if run is None or abs(other - run[-1].other) > _STEP:
                    runs.append(run := [])
                run.append(_Pair(number, other, cosine))
                going_on[owner] = run
            open_runs = going_on
        return runs

    def _is_evidence(self, run: list[_Pair], own: list[Placed]) -> bool:
        """Any two texts on one subject have a close sentence, so one alone must be closer."""
        is_alone = len({each.other for each in run}) == 1
        least = self._method.removal_threshold if is_alone else self._method.threshold
        size = sum(size_of(own[each.own].text) for each in run)
        return bool(size >= self._least_bytes and fmean(each.cosine for each in run) >= least)
