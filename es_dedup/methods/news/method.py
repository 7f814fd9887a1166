"""The cascade of patent CN113688629: classify, then remove by simhash, title and body."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from es_dedup.documents import Document, has_field
from es_dedup.judging.score import exceeds
from es_dedup.judging.titles import Title, jaccard, normal_titles
from es_dedup.keys import Hashes, Ints, Keys
from es_dedup.methods.base import Pairs, Retrieval, Signed, Verdict
from es_dedup.methods.news.bags import Bags, bags, minhash_bands, weighted_simhashes
from es_dedup.methods.news.classifier import Classifier
from es_dedup.methods.news.options import Limits, NewsOptions
from es_dedup.methods.prose import RETRIEVAL, Prose, whole
from es_dedup.support.caching import TextCache
from es_dedup.text import signatures
from es_dedup.text.normalise import normalise, with_bare_forms
from es_dedup.text.simhash import bands, hamming

_RETRIEVABLE_SUPPORT = 0.3  # below this, a body's keys no longer find similar titles reliably
_HEADLINE_WORDS = 4  # fewer may be a column's name
_BODY_CHARACTERS = 40
_LABEL_CHARACTERS = 100
_DEFERRED = b"?"  # the payload of a body whose simhash is not known yet
_SAME = Verdict(1.0, True, "equal", {"contains": 1.0})


class News(Prose[NewsOptions]):
    options_type = NewsOptions
    passes = ("simhash", "title", "body")
    retrieval = {  # noqa: RUF012
        # A rewrite or a short excerpt shares few keys, which a smaller sample could miss.
        "signatures": RETRIEVAL._replace(probes=24),
        "bands": Retrieval(common=32, candidates=8),
    }

    def __init__(self, threshold: float, options: NewsOptions) -> None:
        self._classifier = Classifier.load(options.model) if options.model else None
        super().__init__(threshold, options)
        self.title_noise = options.title_noise
        self._titles: TextCache[Title] = TextCache(self._analyse_titles)
        self._simhashes: TextCache[int] = TextCache(self._hash_all)
        self._defers_simhashes = False
        self._set_limits()

    def in_memory(self) -> None:
        """Segmenting every article takes most of the time. So only candidates get a simhash.

        Signatures find whatever its bands would, if the bodies must support a removal.
        """
        self._defers_simhashes = not (self._title_bands or self._classifier)

    def at(self, threshold: float) -> Self:
        other = super().at(threshold)
        other._set_limits()
        return other

    def _set_limits(self) -> None:
        options, threshold = self.options, self.threshold
        self._general = options.limits(threshold)
        self._by_class = {label: options.limits(threshold, label) for label in options.classes}
        # Keys must serve the most lenient class, as a copy may be filed under any.
        limits = [self._general, *self._by_class.values()]
        self._distance = max(each.distance for each in limits)
        # By the support asked for, not that derived: `threshold` never changes an index's keys.
        asked = [options.support, *(each.support for each in options.classes.values())]
        self._title_bands = any(each is not None and each < _RETRIEVABLE_SUPPORT for each in asked)
        # A rewrite keeps whole sentences, and so more keys than scattered slips of the same score.
        self._sought_score = min((each.support + each.threshold) / 2 for each in limits)

    @property
    def least_score(self) -> float:
        return min(each.support for each in (self._general, *self._by_class.values()))

    def key_settings(self) -> dict[str, Any]:
        return super().key_settings() | {
            "distance": self._distance,
            "title_repeats": self.options.title_repeats,
            "title_noise": self.options.title_noise,
            "title_bands": self._title_bands,
            "model": self._classifier and self._classifier.digest,
        }

    def check(self, document: Document) -> None:
        title = document.text_at(document.fields.title)
        category_of(document)
        if document.text or has_field(document.record, document.fields.text):
            return
        # A body under another name must not be overlooked, or titles alone would decide.
        longest = max(len(title), _BODY_CHARACTERS)
        if not title or any(len(text) > longest for text in _prose(document.record)):
            super().check(document)

    def sign(self, documents: Sequence[Document]) -> Signed:
        bodies, bare = with_bare_forms([document.text for document in documents])
        titles = normal_titles([document.title for document in documents], self.options.title_noise)
        for document, length in zip(documents, bodies.lengths.tolist(), strict=True):
            document.label, document.payload = category_of(document), _DEFERRED * bool(length)
        titled = np.flatnonzero(titles.lengths)
        parts = [(titled, titles.digests()[titled])]
        if not self._defers_simhashes:
            parts += self._read_words(documents, bags(titles), bags(bodies))
        owners, values = map(np.concatenate, zip(*parts, strict=True))

        if not bodies.lengths.all():  # with no body, the title is the text
            bodies = normalise(
                [b or t for b, t in zip(bodies.texts(), titles.texts(), strict=True)]
            )
        keys = signatures.sign(bodies, self._sought_score, titles.digests())
        return {
            "signatures": signatures.extended(keys, bare, self._sought_score),
            "bands": Keys.of(owners, values, len(documents)),
        }

    def prepare(self, documents: Sequence[Document]) -> None:
        super().prepare(documents)
        self._titles.fill(document.title for document in documents)
        self._simhashes.fill(whole(each) for each in documents if each.payload == _DEFERRED)

    def screen(self, pairs: Pairs) -> list[bool]:
        passed = super().screen(pairs)
        return [each or not pair[0].payload for each, pair in zip(passed, pairs, strict=True)]

    def judge(self, document: Document, keeper: Document) -> Verdict:
        verdict = self._cascade(document, keeper)
        is_apart = document.label != keeper.label and not self.options.across_classes
        if is_apart and (verdict.duplicate or verdict.variant):
            details = self.explain(document, keeper, verdict)
            return Verdict(verdict.score, False, "other_class", details)
        return verdict

    def _cascade(self, document: Document, keeper: Document) -> Verdict:
        limits = self._by_class.get(document.label, self._general)
        titles = self._titles[document.title], self._titles[keeper.title]
        if not document.payload:
            verdict = self._judge_titles(*titles, has_body=bool(keeper.payload))
        elif self._is_same(document, keeper):
            verdict = _SAME
        else:
            verdict = self._judge_bodies(document, keeper, limits)
        reason, duplicate = verdict.reason, verdict.duplicate
        # With no support asked for, passes 2 and 3 decide alone: the published rule.
        if (duplicate or not limits.support) and (by := self._proposer(document, keeper, limits)):
            reason, duplicate = by, True
        elif duplicate:
            reason = "body" if document.payload else "title"
        details = self.explain(document, keeper, verdict) if duplicate else verdict.details
        variant = verdict.variant and not duplicate
        return Verdict(verdict.score, duplicate, reason, details, variant, verdict.reworded)

    def _proposer(self, document: Document, keeper: Document, limits: Limits) -> str | None:
        """Pass 2 or 3. A deferred simhash is costly, so this is asked only where it matters."""
        distance = self._distance_between(document, keeper)
        if distance is not None and distance <= limits.distance:
            return "simhash"
        is_alike = exceeds(self._title_similarity(document, keeper), limits.title_threshold)
        return "title" if is_alike else None

    def explain(self, document: Document, keeper: Document, verdict: Verdict) -> Mapping[str, Any]:
        return {
            "distance": self._distance_between(document, keeper),
            "title_similarity": round(self._title_similarity(document, keeper), 4),
            **super().explain(document, keeper, verdict),
        }

    def _distance_between(self, document: Document, keeper: Document) -> int | None:
        if not (document.payload and keeper.payload):
            return None
        if self._is_same(document, keeper):
            return 0
        return hamming(self._simhash(document), self._simhash(keeper))

    def _title_similarity(self, document: Document, keeper: Document) -> float:
        return jaccard(self._titles[document.title].words, self._titles[keeper.title].words)

    def _is_same(self, document: Document, keeper: Document) -> bool:
        titles = self._titles[document.title], self._titles[keeper.title]
        return document.text == keeper.text and titles[0].text == titles[1].text

    def _judge_bodies(self, document: Document, keeper: Document, limits: Limits) -> Verdict:
        """Pass 4, or for a pair that pass 2 or 3 has proposed, the support of the bodies."""
        score, least = self.score(document, keeper, limits.threshold), limits.threshold
        # Rewriting leaves a text about as long. What it grows by is new, and pass 4 limits that.
        has_grown = score.value < least * score.contains
        if (
            not (has_grown or (exceeds(score.value, least) and exceeds(score.contains, least)))
            and exceeds(score.value, limits.support)
            and self._proposer(document, keeper, limits)
        ):
            least = limits.support
        verdict = self.verdict(document, keeper, score, least)
        return _SAME if verdict.reason == "equal" else verdict

    def _judge_titles(self, title: Title, other: Title, *, has_body: bool) -> Verdict:
        """For a record with no body. In so short a text every word counts, and their order."""
        if title.text != other.text:
            score = self.scorer.score(title.text, other.text).value
            return Verdict(score, False, "titles_differ")
        if has_body and len(title.words) < _HEADLINE_WORDS:
            return Verdict(1.0, False, "few_words")
        return Verdict(1.0, True, "equal")

    def _analyse_titles(self, titles: list[str]) -> list[Title]:
        texts = [self._headlines[title][1] for title in titles]
        return [Title(text, frozenset(self.scorer.segmenter.words(text))) for text in texts]

    def _read_words(
        self, documents: Sequence[Document], titles: Bags, bodies: Bags
    ) -> Iterator[tuple[Ints, Hashes]]:
        """Give the documents their simhashes and classes. Yields bands, with their owners."""
        size = len(documents)
        hashes = weighted_simhashes(titles, bodies, self.options.title_repeats)
        for document, simhash in zip(documents, hashes.tolist(), strict=True):
            document.payload = document.payload and simhash.to_bytes(8, "little")
        if self._classifier and not all(document.label for document in documents):
            guesses = self._classifier.classify(titles, bodies)
            for document, guess in zip(documents, guesses, strict=True):
                document.label = document.label or guess
        worded = np.flatnonzero(np.bincount(bodies.owners, minlength=size))
        near = bands(hashes[worded], worded, size, self._distance)
        yield np.repeat(np.arange(size), near.counts), near.values
        if self._title_bands:
            yield minhash_bands(titles)

    def _simhash(self, document: Document) -> int:
        if document.payload == _DEFERRED:
            return self._simhashes[whole(document)]
        return int.from_bytes(document.payload, "little")

    def _hash_all(self, wholes: list[str]) -> list[int]:
        titles, bodies = zip(*(each.split("\0", 1) for each in wholes), strict=True)
        title_bags = bags(normal_titles(titles, self.title_noise))
        hashes = weighted_simhashes(title_bags, bags(normalise(bodies)), self.options.title_repeats)
        found: list[int] = hashes.tolist()
        return found


def category_of(document: Document) -> str:
    category = document.text_at(document.fields.category)
    return category.strip().replace("\n", ",")[:_LABEL_CHARACTERS]


def _prose(record: Any) -> Iterator[str]:
    """The strings in a record, at any depth, other than addresses."""
    waiting = [record]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping):
            waiting += value.values()
        elif isinstance(value, list | tuple):
            waiting += value
        elif isinstance(value, str) and (" " in value or not value.isascii()):
            yield value
