"""The default method: a document is a duplicate when one keeper holds most of its slices."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from es_dedup.documents import Document
from es_dedup.methods import containment
from es_dedup.methods.base import Method, Options, Signed, Verdict
from es_dedup.methods.containment import FEW_SLICES, Containment, Measure, runs
from es_dedup.methods.exercises import unless_other_question
from es_dedup.methods.objections import exceeds, objection
from es_dedup.methods.replacements import telling_replacement
from es_dedup.methods.stories import Articles
from es_dedup.support.caching import TextCache
from es_dedup.text.credits import story
from es_dedup.text.normalise import normalise
from es_dedup.text.titles import Title, normal_titles
from es_dedup.text.words import Segmenter

_EQUAL = Verdict(1.0, True, "equal")
_SHORT_CHARACTERS = 600  # about the longest Chinese text that a title can set apart
_CREDITED_SCORE = 0.5  # no byline costs more


class OverlapOptions(Options):
    slice_words: Annotated[int, Field(ge=1, le=20)] = 3
    dictionaries: list[Path] = Field(default_factory=list)
    stop_words: list[Path] = Field(default_factory=list)


class Overlap(Method[OverlapOptions]):
    options_type = OverlapOptions
    forkable = True
    retrieval = {"signatures": containment.RETRIEVAL}  # noqa: RUF012
    _title_noise: Sequence[str] = ()

    def __init__(self, threshold: float, options: OverlapOptions) -> None:
        super().__init__(threshold, options)
        segmenter = Segmenter(options.dictionaries, options.stop_words)
        self._containment = Containment(segmenter, options.slice_words)
        self._titles: TextCache[Title] = TextCache(self._analyse_titles)

    def key_settings(self) -> dict[str, Any]:
        return dict(containment.KEY_SETTINGS)

    def sign(self, documents: Sequence[Document]) -> Signed:
        texts = normalise([document.text for document in documents])
        # Many titles can share one short text, whose keys are then common. These keys are not.
        short = np.flatnonzero(texts.lengths < _SHORT_CHARACTERS)
        titles = [documents[position].title for position in short.tolist()]
        salts = np.zeros(len(documents), np.uint64)
        if any(titles):
            salts[short] = np.where(list(map(bool, titles)), normalise(titles).digests(), 0)
        return {"signatures": containment.sign(texts, self.threshold, salts)}

    def prepare(self, documents: Sequence[Document]) -> None:
        self._containment.prepare(document.text for document in documents)
        self._titles.fill(document.title for document in documents)

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        if document.text == keeper.text and document.title == keeper.title:
            return _EQUAL
        measure = self._measure(document, keeper, self.threshold, common)
        if not exceeds(measure.score, self.threshold):
            return self._shortfall(measure, self.threshold, common)
        titles = self._titles[document.title], self._titles[keeper.title]
        verdict = self._verdict(
            Articles(self._containment, measure, *titles), self.threshold, common
        )
        return unless_other_question(document, keeper, verdict)

    def worth_showing(self, verdict: Verdict) -> bool:
        if verdict.reason == "few_words":
            return False
        return verdict.reason == "contains" or super().worth_showing(verdict)

    def _measure(
        self, document: Document, keeper: Document, threshold: float, common: Set[int]
    ) -> Measure:
        """A short story's byline can outweigh the threshold, and is then left out."""
        measure = self._containment.measure(document.text, keeper.text, common)
        falls_short = _CREDITED_SCORE < measure.score <= threshold < measure.contains
        if falls_short and len(runs(measure.shared)) <= 2:  # what is new stands at the ends
            bare = self._containment.measure(story(document.text), story(keeper.text), common)
            if exceeds(bare.score, threshold) and len(bare.own.distinct) >= FEW_SLICES:
                return bare
        return measure

    def _verdict(self, articles: Articles, threshold: float, common: Set[int]) -> Verdict:
        measure = articles.measure
        if not exceeds(measure.score, threshold):
            return self._shortfall(measure, threshold, common)
        details = {"contains": round(measure.contains, 4)}
        if found := objection(self._containment, measure, threshold):
            return Verdict(measure.score, False, found.reason, details | found.details)
        if reason := articles.template_reason():
            return Verdict(measure.score, False, reason, details)
        if found := telling_replacement(self._containment, measure):
            return Verdict(measure.score, False, found.reason, details | found.details)
        return _EQUAL if measure.equal else Verdict(measure.score, True, "overlap", details)

    def _shortfall(self, measure: Measure, threshold: float, common: Set[int]) -> Verdict:
        reason = "below_threshold"
        if exceeds(measure.plain_score, threshold):
            reason = "boilerplate"
        elif exceeds(measure.contains, threshold):
            reverse = self._containment.measure(measure.other.given, measure.own.given, common)
            if exceeds(reverse.score, threshold) and len(reverse.own.distinct) >= FEW_SLICES:
                reason = "contains"
        return Verdict(measure.score, False, reason, {"contains": round(measure.contains, 4)})

    def _analyse_titles(self, titles: list[str]) -> list[Title]:
        words = self._containment.segmenter.words
        texts = normal_titles(titles, self._title_noise).texts()
        return [
            Title(text, frozenset(words(text)), given)
            for given, text in zip(titles, texts, strict=True)
        ]
