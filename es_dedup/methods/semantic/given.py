"""`semantic` on the embeddings that records bring along. No model is loaded."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document, has_field, value_at
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.keys import mix
from es_dedup.methods.base import Options
from es_dedup.methods.semantic.alignment import Link, Pairing, Passages
from es_dedup.methods.semantic.method import ALONE_BYTES, Semantic
from es_dedup.methods.semantic.options import SemanticOptions
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.sections import UNTAGGED
from es_dedup.methods.semantic.terms import terms_of
from es_dedup.methods.semantic.vectors import Embedded, Floats, Section, to_stored
from es_dedup.methods.semantic.wording import Difference

MAX_NUMBERS = 16_000  # as in OpenSearch's k-NN fields
VOUCHED_BYTES = 1500  # about 400 tokens, which any embedding model reads to the end
_SHARED_KEY = 0  # all documents of an index have this payload key, so it finds any one of them


class WordEncoder:
    """Stands in for a model where sentences are lined up: equal terms bring two texts close."""

    name = "the records' own vectors"
    _WIDTH = 1024

    def encode(self, texts: Sequence[str]) -> Floats:
        vectors = np.zeros((len(texts), self._WIDTH), np.float32)
        for vector, terms in zip(vectors, terms_of(texts), strict=True):
            hashes = mix(terms.values).view(np.int64)
            np.add.at(vector, hashes % self._WIDTH, np.sign(hashes))
        return vectors


class GivenVectors(Semantic):
    """A document is one section, and `threshold` is the cosine of a match and of a removal."""

    # Some models give 0.8 to unrelated texts, and 0.95 to two on one subject. For those, this is
    # about as strict as the removal threshold is for ours.
    default_threshold = 0.98

    def __init__(self, threshold: float, options: SemanticOptions, field: str) -> None:
        super().__init__(threshold, options.model_copy(update={"encoder": WordEncoder()}))
        self._field = field
        self._first: tuple[int, str] | None = None  # the length of vectors, and who has set it

    @property
    def removal_threshold(self) -> float:
        return max(self.options.removal_threshold or 0, self.threshold)

    @property
    def passage_threshold(self) -> float:
        return 0.5  # of terms, not of the user's vectors

    @property
    def _least_link(self) -> float:
        return 0.75

    def further_fields(self) -> list[str]:
        return [*super().further_fields(), self._field]

    def key_settings(self) -> dict[str, Any]:
        return super().key_settings() | {"vector_field": self._field}

    def check(self, document: Document) -> None:
        super().check(document)
        if self.embedder.outline(document).sections:  # nobody embeds an empty text
            self._vector(document)

    def payload_keys(self, document: Document) -> list[int]:
        return [_SHARED_KEY] if self.embedder.outline(document).sections else []

    def reuse(self, stored: Sequence[Document]) -> None:
        for document in stored:
            width = Embedded.unpack(document.payload).vectors.shape[1]
            self._first = width, f"the index's document {document.id!r}"

    def sections(self, document: Document) -> list[Section]:
        outline = self.embedder.outline(document)
        return [outline.as_one(UNTAGGED)] if outline.sections else []

    def _embed(self, documents: Sequence[Document]) -> Iterator[Embedded | None]:
        for document in documents:
            if not (sections := self.sections(document)):
                yield None
                continue
            # One field of a record has no vector of its own, and so matches only an equal one.
            is_whole = has_field(document.record, self._field)
            vector = self._vector(document) if is_whole else np.zeros(1)
            yield Embedded(sections, to_stored(vector[None]))

    def _vector(self, document: Document) -> NDArray[np.float64]:
        if not has_field(document.record, self._field):
            raise document.lacks(self._field, f"It is named in {spelled('vector_field')}")
        name = value_at(document.record, document.fields.id)
        where = document.origin + f" (id {name!r})" * (name not in (None, document.id))
        try:
            vector = _parsed(value_at(document.record, self._field))
        except ValueError as error:
            raise InputError(f"{where}: {self._field!r} {error}") from None
        width, first = self._first = self._first or (len(vector), document.origin)
        if len(vector) != width:
            raise InputError(
                f"{where}: {self._field!r} has {len(vector):,} numbers, and that "
                f"of {first} has {width:,}. All vectors must come from one model"
            )
        return vector

    def passages(self, document: Document) -> Passages:
        texts = self.embedder.outline(document).passages
        return Passages(texts, self.vectors(texts))

    def _differences(
        self, pairing: Pairing, links: list[Link], own: Passages, other: Passages
    ) -> Iterator[tuple[Link, Difference]]:
        """One vector vouches for a short text that is reworded throughout.

        It hardly notices one new sentence among copied ones, or the end of a long text. There each
        sentence must have a counterpart in much the same words.
        """
        text, rival = " ".join(own.texts), " ".join(other.texts)
        if size_of(text) > VOUCHED_BYTES or any(link.cosine >= self._least_link for link in links):
            yield from super()._differences(pairing, links, own, other)
            return
        is_alone = size_of(text) <= ALONE_BYTES
        if found := self._wording.difference(text, rival, pairing.cosine, is_alone=is_alone):
            yield Link(text, rival, pairing.cosine), found


def with_given_vectors(threshold: float | None, options: Options, field: str) -> GivenVectors:
    if not isinstance(options, SemanticOptions):
        raise SettingsError(f"{spelled('vector_field')} needs {spelled('method', 'semantic')}")
    if options.encoder or "model" in options.model_fields_set:
        raise SettingsError(f"give a model or {spelled('vector_field')}, not both")
    default = GivenVectors.default_threshold
    return GivenVectors(default if threshold is None else threshold, options, field)


def _parsed(value: Any) -> NDArray[np.float64]:
    """A list of numbers, or a cell that spells one: `[0.1, 0.2]`, `0.1 0.2`."""
    if isinstance(value, str):
        value = value.strip().strip("[](){}").replace(",", " ").split()
    try:
        vector = np.asarray([] if value is None else value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("is not a list of numbers") from None
    if not vector.size:
        raise ValueError("is empty")
    if vector.ndim != 1 or not 2 <= len(vector) <= MAX_NUMBERS:
        raise ValueError(f"is not one list of 2 to {MAX_NUMBERS:,} numbers")
    if not (is_finite := np.isfinite(vector)).all():
        raise ValueError(f"has NaN, null or infinity as its number {is_finite.argmin() + 1}")
    if not vector.any():
        raise ValueError("is all zeros")
    return vector
