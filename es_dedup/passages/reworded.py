"""Reworded passages: sentences whose vectors are close to a source's, joined where they run on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.keys import starts_of
from es_dedup.methods.prose import RETRIEVAL
from es_dedup.methods.semantic.passages import size_of, split_passages
from es_dedup.methods.semantic.vectors import Floats, Stored, unit
from es_dedup.passages.copied import Passage, given_text
from es_dedup.passages.probes import masked
from es_dedup.passages.retrieval import Admits
from es_dedup.passages.sources import MemorySources
from es_dedup.results import Progress
from es_dedup.support.parallel import batched
from es_dedup.text.markup import FILLER, plain_text

_NEAREST = 2 * RETRIEVAL.common  # sentences that are looked at for each one
_SLACK = 0.1  # inside a reworded stretch, one sentence may fall this far under the threshold
_STEP = 3  # a rewording may leave out or move so many sentences
_EQUAL = 0.995
_OWN_BLOCK, _SOURCE_BLOCK = 256, 32_768  # sentences that are compared at a time
_BYTES = 3  # of a Chinese character


class _Sentence(NamedTuple):
    text: str
    start: int
    end: int


class _Link(NamedTuple):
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

    def added(
        self, documents: Sequence[Document], literal: list[list[Passage]]
    ) -> list[list[Passage]]:
        """Each document's word-for-word passages, with the reworded ones between them."""
        sentences = list(map(self._sentences, documents))
        texts = [each.text for own in sentences for each in own]
        if not (texts and len(self._vectors)):
            return literal
        nearest = [
            row
            for some in batched(texts, _OWN_BLOCK)
            for row in self._nearest(unit(self._method.vectors(some)))
        ]
        starts = starts_of(list(map(len, sentences))).tolist()
        merged = []
        for document, own, start, given in zip(documents, sentences, starts, literal, strict=False):
            chains = self._chains(document, nearest[start : start + len(own)])
            found = (self._passage(chain, own) for chain in self._chosen(chains, own))
            text = given_text(document)
            rest = [piece for each in found for piece in _outside(each, given, text)]
            merged.append(sorted([*given, *rest], key=lambda passage: passage.start))
        return merged

    def _sentences(self, document: Document) -> list[_Sentence]:
        """The method's passages, each with its place. They differ from the text in blanks alone."""
        text = plain_text(masked(given_text(document), self._ignore), FILLER)
        found, at = [], 0
        for sentence in split_passages(text, self._method.options.passage_bytes):
            start = text.index(sentence[0], at)
            for character in sentence.replace(" ", ""):
                at = text.index(character, at) + 1
            found.append(_Sentence(sentence, start, at))
        return found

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

    def _chains(
        self, document: Document, nearest: list[list[tuple[float, int]]]
    ) -> list[list[_Link]]:
        """Runs of sentences whose counterparts stand together in one source."""
        chains: list[list[_Link]] = []
        open_chains: dict[int, list[_Link]] = {}  # by source
        for number, row in enumerate(nearest):
            if len({self._owners[n] for cosine, n in row if cosine > _EQUAL}) > RETRIEVAL.common:
                row = []  # boilerplate
            going_on: dict[int, list[_Link]] = {}
            for cosine, other in row:
                owner = int(self._owners[other])
                if owner in going_on or not self._admits(document, self._sources.documents[owner]):
                    continue
                chain = open_chains.get(owner)
                if chain is None or abs(other - chain[-1].other) > _STEP:
                    chains.append(chain := [])
                chain.append(_Link(number, other, cosine))
                going_on[owner] = chain
            open_chains = going_on
        return chains

    def _chosen(self, chains: list[list[_Link]], own: list[_Sentence]) -> Iterator[list[_Link]]:
        """The chains with most in common choose first."""
        taken: set[int] = set()
        for chain in sorted(chains, key=lambda chain: -sum(link.cosine for link in chain)):
            pieces: list[list[_Link]] = [[]]
            for link in chain:
                if link.own in taken:
                    pieces.append([])
                else:
                    pieces[-1].append(link)
            for piece in pieces:
                if piece and self._is_evidence(piece, own):
                    taken.update(link.own for link in piece)
                    yield piece

    def _is_evidence(self, chain: list[_Link], own: list[_Sentence]) -> bool:
        """Any two texts on one subject have a close sentence, so one alone must be closer."""
        is_alone = len({link.other for link in chain}) == 1
        least = self._method.removal_threshold if is_alone else self._method.threshold
        size = sum(size_of(own[link.own].text) for link in chain)
        return bool(size >= self._least_bytes and _mean(chain) >= least)

    def _passage(self, chain: list[_Link], own: list[_Sentence]) -> Passage:
        others = [link.other for link in chain]
        source = self._sources.named(int(self._owners[others[0]]))
        there = int(self._places[min(others), 0]), int(self._places[max(others), 1])
        here = own[chain[0].own].start, own[chain[-1].own].end
        return Passage(*here, source.name, *there, round(min(_mean(chain), 1), 4), True, source)


def _mean(chain: list[_Link]) -> float:
    return sum(link.cosine for link in chain) / len(chain)


def _outside(passage: Passage, literal: list[Passage], text: str) -> Iterator[Passage]:
    """What is left of a passage between the word-for-word ones, where that holds a word."""
    inside = [each for each in literal if each.start < passage.end and each.end > passage.start]
    starts = [passage.start, *(each.end for each in inside)]
    for start, end in zip(starts, [*(each.start for each in inside), passage.end], strict=True):
        if any(map(str.isalnum, text[start:end])):
            yield replace(passage, start=start, end=end)
