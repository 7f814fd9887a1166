"""From a document to its vectors, embedding no passage twice."""

from collections.abc import Iterable, Sequence
from itertools import chain, compress
from threading import Lock
from typing import NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.errors import SettingsError
from es_dedup.methods.semantic.encoder import Encoder
from es_dedup.methods.semantic.passages import size_of, split_passages
from es_dedup.methods.semantic.ranking import Sections
from es_dedup.methods.semantic.sections import WHOLE, Sectioner
from es_dedup.methods.semantic.terms import Terms, terms_of
from es_dedup.methods.semantic.vectors import (
    Embedded,
    Section,
    Stored,
    mean_direction,
    to_stored,
)
from es_dedup.support.caching import TextCache
from es_dedup.support.parallel import batched
from es_dedup.text.normalise import normalise

_CACHE_CHARACTERS = 20_000_000  # about 150,000 passages, in 100 MB
_TERM_CHARACTERS = 1_000_000  # about 25 MB
_OUTLINED_CHARACTERS = 100_000  # at a time, so that the cache holds them all
_PASSAGES_AT_A_TIME = 128  # a query or Ctrl-C waits for at most so many


class Outline(NamedTuple):
    """What is known of a document before the model runs."""

    digest: int  # of the whole normalised text, headings included
    sections: list[Section]  # only those with content
    passages: list[str]

    def tag_of(self, passage: int) -> str:
        return next(section.tag for section in self.sections if passage < section.stop)

    def as_one(self, tag: str) -> Section:
        return Section(tag, self.digest, 0, len(self.passages))

    def with_whole(self) -> list[Section]:
        """The sections that each get a vector."""
        return [*self.sections, self.as_one(WHOLE)] if len(self.sections) > 1 else self.sections


class Embedder:
    def __init__(self, encoder: Encoder, sectioner: Sectioner, passage_bytes: int) -> None:
        self._encoder, self._sectioner, self._passage_bytes = encoder, sectioner, passage_bytes
        self._vectors = TextCache(self._encode, _CACHE_CHARACTERS)
        self._outlines = TextCache(self._outline)
        self._terms = TextCache(terms_of, _TERM_CHARACTERS)
        self._stored: dict[str, Stored] = {}
        self._lock = Lock()

    def outline(self, document: Document) -> Outline:
        return self._outlines[self._sectioner.text_of(document)]

    def outlines(self, documents: Sequence[Document]) -> list[Outline]:
        outlines, texts = [], map(self._sectioner.text_of, documents)
        for some in batched(texts, len(documents), len, _OUTLINED_CHARACTERS):
            self._outlines.fill(some)
            outlines += [self._outlines[text] for text in some]
        return outlines

    def embed(self, documents: Sequence[Document]) -> list[Embedded | None]:
        """Each document's vectors, or None for one with no content."""
        outlines = self.outlines(documents)
        vectors = self.vectors([passage for outline in outlines for passage in outline.passages])
        ends = np.cumsum([len(outline.passages) for outline in outlines])
        return [
            _assemble(outline, rows) if outline.sections else None
            for outline, rows in zip(outlines, np.split(vectors, ends), strict=False)
        ]

    def vectors(self, texts: Iterable[str]) -> Stored:
        rows = []
        for some in batched(texts, _PASSAGES_AT_A_TIME):
            # One thread at a time, so that two never embed the same passage.
            with self._lock:
                self._vectors.fill(some)
                rows += [self._vectors[text] for text in some]
        return np.array(rows, np.int8)

    def with_terms(self, signed: Sequence[Document]) -> list[Sections]:
        embedded = [Embedded.unpack(each.payload) for each in signed]
        return list(map(Sections, embedded, self.terms(signed, [own.sections for own in embedded])))

    def terms(
        self, documents: Sequence[Document], sections: Sequence[list[Section]]
    ) -> list[list[Terms]]:
        """Of each document's `sections`. The title's words count for every one."""
        outlines = self.outlines(documents)
        texts = [
            [" ".join([document.title, *outline.passages[s.start : s.stop]]) for s in own]
            for document, outline, own in zip(documents, outlines, sections, strict=True)
        ]
        self._terms.fill(text for own in texts for text in own)
        return [[self._terms[text] for text in own] for own in texts]

    def learn(self, document: Document) -> None:
        """Take over the vectors of a stored document's passages."""
        vectors = Embedded.unpack(document.payload).passage_vectors
        with self._lock:
            self._stored = dict(zip(self.outline(document).passages, vectors, strict=True))
            self._vectors.fill(self._stored)
            self._stored = {}

    def _encode(self, texts: list[str]) -> list[Stored]:
        if self._stored:
            return [self._stored[text].copy() for text in texts]
        vectors = np.asarray(self._encoder.encode(texts), np.float64)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise SettingsError(
                f"the encoder {self._encoder.name!r} must give one vector for each text; "
                f"for {len(texts)} it gave an array of shape {vectors.shape}"
            )
        if not np.isfinite(vectors).all():
            raise SettingsError(f"the encoder {self._encoder.name!r} gave NaN or infinity")
        return list(to_stored(vectors))

    def _outline(self, texts: list[str]) -> list[Outline]:
        parted = list(map(self._sectioner.split, texts))
        distinct = list(dict.fromkeys(chain(texts, *(by_tag.values() for by_tag in parted))))
        normalised = normalise(distinct)
        digests = dict(zip(distinct, normalised.digests().tolist(), strict=True))
        filled = set(compress(distinct, normalised.lengths.tolist()))
        outlines = [Outline(digests[text], [], []) for text in texts]
        for (_, sections, passages), by_tag in zip(outlines, parted, strict=True):
            for tag, text in by_tag.items():
                if text in filled and (own := split_passages(text, self._passage_bytes)):
                    start = len(passages)
                    passages += own
                    sections.append(Section(tag, digests[text], start, len(passages)))
        return outlines


def _assemble(outline: Outline, vectors: Stored) -> Embedded:
    sections = outline.with_whole()
    sizes = list(map(size_of, outline.passages))
    means = [mean_direction(vectors[start:stop], sizes[start:stop]) for *_, start, stop in sections]
    return Embedded(sections, np.vstack([*means, vectors]))
