"""The `semantic` method: documents that say the same in other words, section by section."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.errors import InputError, SettingsError
from es_dedup.keys import Keys
from es_dedup.methods.base import Method, Pairs, Retrieval, Signed, Verdict
from es_dedup.methods.semantic.alignment import (
    Link,
    Pairing,
    Passages,
    least_covered,
    link_passages,
    pair_documents,
    to_cover,
)
from es_dedup.methods.semantic.bands import BAND_BITS, BANDS, band_hashes, bands_needed
from es_dedup.methods.semantic.embedding import Embedder
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.methods.semantic.options import SemanticOptions
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.places import Places
from es_dedup.methods.semantic.searching import Search
from es_dedup.methods.semantic.sections import UNTAGGED, WHOLE, Sectioner
from es_dedup.methods.semantic.stories import is_paraphrase
from es_dedup.methods.semantic.vectors import Embedded, Section
from es_dedup.methods.semantic.wording import Difference, Wording
from es_dedup.text.normalise import normalise

MAX_PASSAGES = 100_000  # their vectors still fit one request
_FORMAT = 1  # raise it when sections, passages, payloads or keys come out differently
_PASSAGE_SLACK = 0.1  # one sentence of a reworded section may fall this far under the section
_MARGIN = 0.03  # of cosine; it makes a missed removal rare
ALONE_BYTES = 360  # a sentence or two
_MOST_JUDGED = 10
_FIRST_SCREENED = ("abstract", "claims", UNTAGGED)


class Semantic(Method[SemanticOptions]):
    options_type = SemanticOptions
    default_threshold = 0.78
    batch_size = 200
    uses_all_cores = True
    retrieval = {  # noqa: RUF012
        # Equal sections, which are found even where thousands of keepers crowd their bands.
        "signatures": Retrieval(common=200, candidates=20),
        "bands": Retrieval(common=2000, candidates=60),
    }

    def __init__(self, threshold: float, options: SemanticOptions) -> None:
        super().__init__(threshold, options)
        self._sectioner = Sectioner(options.tags)
        known = list(dict.fromkeys([*_FIRST_SCREENED, *self._sectioner.tags, WHOLE]))
        self.screen_tags = options.screen_tags or known
        if unknown := [tag for tag in self.screen_tags if tag not in known]:
            raise SettingsError(
                f"semantic.screen_tags: unknown tag {unknown[0]!r}. "
                f"The tags are: {', '.join(known)}"
            )
        self.encoder = options.encoder or load_encoder(options.model, options.threads)
        self.embedder = Embedder(self.encoder, self._sectioner, options.passage_bytes)
        self.vectors = self.embedder.vectors
        self._wording = Wording(self.vectors)

    @property
    def screen_threshold(self) -> float:
        given = self.options.screen_threshold
        return self.threshold if given is None else given

    @property
    def removal_threshold(self) -> float:
        given = self.options.removal_threshold
        return round((1 + self.threshold) / 2, 6) if given is None else max(given, self.threshold)

    @property
    def passage_threshold(self) -> float:
        """The cosine from which a query lists two passages."""
        return self.threshold

    @property
    def _least_link(self) -> float:
        """The cosine from which a keeper's passage may stand for one of the document's."""
        return self.removal_threshold - _PASSAGE_SLACK

    def further_fields(self) -> list[str]:
        return list(self._sectioner.fields)

    def key_settings(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "model": self.encoder.name,
            "bands": [BANDS, BAND_BITS],
            "passage_bytes": self.options.passage_bytes,
            "tags": self.options.tags,
        }

    def text_of(self, document: Document) -> str:
        return self._sectioner.text_of(document)

    def check(self, document: Document) -> None:
        if not self._sectioner.has_fields(document):
            super().check(document)
        if len(document.text) > MAX_PASSAGES:
            count = len(self.embedder.outline(document).passages)
            if count > MAX_PASSAGES:
                raise InputError(
                    f"{document.origin}: the text has {count:,} sentences; "
                    f"the semantic method's limit is {MAX_PASSAGES:,}"
                )

    def payload_keys(self, document: Document) -> list[int]:
        return [section.digest for section in self.embedder.outline(document).sections]

    def reuse(self, stored: Sequence[Document]) -> None:
        for document in stored:
            if document.payload:
                self.embedder.learn(document)

    def sign(self, documents: Sequence[Document]) -> Signed:
        digests, bands = [], []
        for document, embedded in zip(documents, self._embed(documents), strict=True):
            document.payload = embedded.pack() if embedded else b""
            own = [each.digest for each in embedded.sections] if embedded else []
            digests.append(np.array(own, np.uint64))
            bands.append(
                np.unique(band_hashes(embedded.section_vectors)) if embedded else digests[-1]
            )
        # One section is enough for a match, however many the document has.
        needed = bands_needed(max(self.removal_threshold - _MARGIN, 0))
        share = (needed + 0.5) / np.maximum(list(map(len, bands)), BANDS)
        return {"signatures": _keys(digests, 0.0), "bands": _keys(bands, share)}

    def section_bands(self, signed: Document) -> Keys:
        """Its bands as `sign` gives them, but with a row for each section."""
        return _keys(list(band_hashes(Embedded.unpack(signed.payload).section_vectors)), 0.0)

    def shortlist(self, document: Document, keepers: Sequence[Document]) -> Sequence[Document]:
        """The closest keeper, and the next few if they are close enough for a removal."""
        scores = list(map(least_covered, pair_documents(document, keepers)))
        ranked = sorted(range(len(keepers)), key=lambda n: (-scores[n], keepers[n].place))
        close = sum(score >= self.removal_threshold for score in scores)
        return [keepers[n] for n in ranked[: min(max(close, 1), _MOST_JUDGED)]]

    def judge(self, document: Document, keeper: Document) -> Verdict:
        """The score is the cosine of the section that the keeper covers least."""
        [pairings] = pair_documents(document, [keeper])
        needed, score = to_cover(pairings), least_covered(pairings)
        if max(pairing.cosine for pairing in pairings) < self.threshold:
            return Verdict(score, False, "below_threshold")  # most candidates: read no text

        own, other = self.passages(document), self.passages(keeper)
        shown = [each for each in pairings if each in needed or each.cosine >= self.threshold]
        links = {
            pairing: list(link_passages(_part(own, pairing.own), _part(other, pairing.other)))
            for pairing in shown
            if pairing.other and pairing.cosine >= self.threshold
        }
        details: dict[str, Any] = {
            "sections": [_describe(pairing, found) for pairing, found in links.items()]
        }
        if score < self.removal_threshold:
            unmatched = {p.own.tag: round(p.cosine, 4) for p in needed if p not in links}
            if unmatched:
                return Verdict(score, False, "other_section", details | {"unmatched": unmatched})
            return Verdict(score, False, "below_removal_threshold", details)
        if score == 1:
            return Verdict(score, True, "equal", details)
        for pairing in needed:
            for link, difference in self._differences(pairing, links[pairing], own, other):
                details["difference"] = {
                    "tag": pairing.own.tag,
                    "passage": link.own,
                    "matched_passage": link.other,
                    "words": difference.own,
                    "matched_words": difference.other,
                }
                return Verdict(score, False, difference.reason, details, variant=True)
        return Verdict(score, True, "same_meaning", details)

    def kinship(self, pairs: Pairs) -> list[float]:
        """Nothing is lost by a story, so its threshold lies halfway to that of a match."""
        bold, halfway = copy.copy(self), (self.threshold + self.removal_threshold) / 2
        bold.options = self.options.model_copy(update={"removal_threshold": halfway})
        return [v.score if is_paraphrase(v) else 0.0 for v in starmap(bold.judge, pairs)]

    def search(
        self, query: Document, candidates: Sequence[Document], top: int
    ) -> list[tuple[Document, Verdict]]:
        """Also candidates that are no match. `Search.best` says which."""
        candidates = [each for each in candidates if each.payload]
        return Search(self, query, candidates).best(top) if query.payload and candidates else []

    def sections(self, document: Document) -> list[Section]:
        """Those that signing gives a vector each. They are known before the model runs."""
        return self.embedder.outline(document).with_whole()

    def passages(self, document: Document) -> Passages:
        vectors = Embedded.unpack(document.payload).passage_vectors
        return Passages(self.embedder.outline(document).passages, vectors)

    def places(self, document: Document) -> Places:
        return Places(self._sectioner.parts(document))

    def _embed(self, documents: Sequence[Document]) -> Iterable[Embedded | None]:
        return self.embedder.embed(documents)

    def _differences(
        self, pairing: Pairing, links: list[Link], own: Passages, other: Passages
    ) -> Iterator[tuple[Link, Difference]]:
        """The passages of a section that the keeper's section does not cover."""
        if pairing.cosine == 1:
            return
        texts = normalise(_part(own, pairing.own).texts).texts()
        other_texts = _part(other, pairing.other).texts
        held = dict(zip(other_texts, normalise(other_texts).texts(), strict=True))
        is_alone = len(texts) == len(own.texts) and sum(map(size_of, texts)) <= ALONE_BYTES
        copied = {"", *held.values()}.intersection(texts)
        differ = self._wording.difference
        for text, link in zip(texts, links, strict=True):
            if text in copied:
                continue
            # A passage that the document has word for word cannot answer for another one too.
            is_taken = held.get(link.other) in copied
            if is_taken or link.cosine < self._least_link:
                yield link, Difference("new_passage")
            elif found := differ(link.own, link.other, pairing.cosine, is_alone=is_alone):
                yield link, found


def _keys(hashes: Sequence[Any], share: Any) -> Keys:
    owners = np.repeat(np.arange(len(hashes)), [len(own) for own in hashes])
    return Keys.of(owners, np.concatenate([np.empty(0, np.uint64), *hashes]), len(hashes), share)


def _part(passages: Passages, section: Section | None) -> Passages:
    return passages.part(section.start, section.stop) if section else passages.part(0, 0)


def _describe(pairing: Pairing, links: list[Link]) -> dict[str, Any]:
    closest = max(links, key=lambda link: (round(link.cosine, 3), len(link.own)))
    return {
        "tag": pairing.own.tag,
        "matched_tag": pairing.other.tag if pairing.other else None,
        "cosine": round(pairing.cosine, 4),
        "passage": closest.own,
        "matched_passage": closest.other,
    }
