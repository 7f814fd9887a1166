"""The default method: a document is a duplicate when one keeper holds most of its slices."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from es_dedup.documents import Document, value_at
from es_dedup.methods import containment
from es_dedup.methods.base import Method, Options, Signed, Verdict
from es_dedup.methods.containment import FEW_SLICES, Containment, Measure
from es_dedup.methods.objections import exceeds, objection, title_objection
from es_dedup.text.normalise import normalise
from es_dedup.text.words import Segmenter


class OverlapOptions(Options):
    slice_words: Annotated[int, Field(ge=1, le=20)] = 3
    dictionaries: list[Path] = Field(default_factory=list)
    stop_words: list[Path] = Field(default_factory=list)


class Overlap(Method[OverlapOptions]):
    options_type = OverlapOptions
    forkable = True
    retrieval = {"signatures": containment.RETRIEVAL}  # noqa: RUF012

    def __init__(self, threshold: float, options: OverlapOptions) -> None:
        super().__init__(threshold, options)
        segmenter = Segmenter(options.dictionaries, options.stop_words)
        self._containment = Containment(segmenter, options.slice_words)

    def key_settings(self) -> dict[str, Any]:
        return dict(containment.KEY_SETTINGS)

    def sign(self, documents: Sequence[Document]) -> Signed:
        texts = normalise([document.text for document in documents])
        # Many titles can share one short text, whose keys are then common. These keys are not.
        short = np.flatnonzero(texts.lengths < _SHORT_CHARACTERS)
        titles = [_title(documents[position]) for position in short]
        salts = np.zeros(len(documents), np.uint64)
        if any(titles):
            salts[short] = np.where(list(map(bool, titles)), normalise(titles).digests(), 0)
        return {"signatures": containment.sign(texts, self.threshold, salts)}

    def prepare(self, documents: Sequence[Document]) -> None:
        self._containment.prepare(document.text for document in documents)
        self._containment.titles.fill(map(_title, documents))

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        text, other = document.text, keeper.text
        title, other_title = _title(document), _title(keeper)
        if text == other and title == other_title:
            return _EQUAL
        measure = self._containment.measure(text, other, common)
        return verdict_on(self._containment, measure, self.threshold, common, (title, other_title))

    def worth_showing(self, verdict: Verdict) -> bool:
        if verdict.reason == "few_words":
            return False
        return verdict.reason == "contains" or super().worth_showing(verdict)


_EQUAL = Verdict(1.0, True, "equal")
_SHORT_CHARACTERS = 64


def verdict_on(
    containment: Containment,
    measure: Measure,
    threshold: float,
    common: Set[int],
    titles: tuple[str, str] = ("", ""),
) -> Verdict:
    details = {"contains": round(measure.contains, 4)}
    if not exceeds(measure.score, threshold):
        return Verdict(
            measure.score, False, _shortfall(containment, measure, threshold, common), details
        )
    found = objection(containment, measure, threshold) or title_objection(
        containment, measure, *titles
    )
    if found:
        return Verdict(measure.score, False, found.reason, details | found.details)
    return _EQUAL if measure.equal else Verdict(measure.score, True, "overlap", details)


def _shortfall(
    containment: Containment, measure: Measure, threshold: float, common: Set[int]
) -> str:
    if exceeds(measure.plain_score, threshold):
        return "boilerplate"
    if exceeds(measure.contains, threshold):
        reverse = containment.measure(measure.other.given, measure.own.given, common)
        if exceeds(reverse.score, threshold) and len(reverse.own.distinct) >= FEW_SLICES:
            return "contains"
    return "below_threshold"


def _title(document: Document) -> str:
    title = value_at(document.record, document.fields.title)
    return title if isinstance(title, str) else ""
