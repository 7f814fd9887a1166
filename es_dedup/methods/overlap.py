"""The default method: a document is a duplicate when one keeper holds most of its slices."""

from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from es_dedup.documents import Document, value_at
from es_dedup.methods import containment
from es_dedup.methods.base import Method, Options, Signed, Verdict
from es_dedup.methods.containment import Containment
from es_dedup.methods.objections import exceeds, objection
from es_dedup.text.normalise import normalise
from es_dedup.text.words import Segmenter


class OverlapOptions(Options):
    slice_words: Annotated[int, Field(ge=1, le=20)] = 3
    dictionaries: list[Path] = Field(default_factory=list)
    stop_words: list[Path] = Field(default_factory=list)


class Overlap(Method[OverlapOptions]):
    options_type = OverlapOptions
    retrieval = {"signatures": containment.RETRIEVAL}  # noqa: RUF012

    def __init__(self, threshold: float, options: OverlapOptions) -> None:
        super().__init__(threshold, options)
        segmenter = Segmenter(options.dictionaries, options.stop_words)
        self._containment = Containment(segmenter, options.slice_words)

    def key_settings(self) -> dict[str, Any]:
        return dict(containment.KEY_SETTINGS)

    def sign(self, documents: Sequence[Document]) -> Signed:
        texts = normalise([_compared_text(document) for document in documents])
        return {"signatures": containment.sign(texts, self.threshold)}

    def prepare(self, documents: Sequence[Document]) -> None:
        self._containment.prepare(map(_compared_text, documents))

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        text, other = _compared_text(document), _compared_text(keeper)
        if text == other:
            return _EQUAL
        measure = self._containment.measure(text, other, common)
        if measure.equal:
            return _EQUAL
        details = {"contains": round(measure.contains, 4)}
        if not exceeds(measure.score, self.threshold):
            reason = "below_threshold"
            if exceeds(measure.plain_score, self.threshold):
                reason = "boilerplate"
            elif exceeds(measure.contains, self.threshold):
                reverse = self._containment.measure(other, text, common)
                if exceeds(reverse.score, self.threshold):
                    found = objection(self._containment, reverse, self.threshold)
                    reason = reason if found else "contains"
            return Verdict(measure.score, False, reason, details)
        if found := objection(self._containment, measure, self.threshold):
            return Verdict(measure.score, False, found.reason, details | found.details)
        return Verdict(measure.score, True, "overlap", details)

    def worth_showing(self, verdict: Verdict) -> bool:
        if verdict.reason == "few_words":
            return False
        return verdict.reason == "contains" or super().worth_showing(verdict)


_EQUAL = Verdict(1.0, True, "equal")


def _compared_text(document: Document) -> str:
    """The text, and a question's options: one stem with other options is another question."""
    options = value_at(document.record, document.fields.options)
    if not options:
        return document.text
    if isinstance(options, Mapping):
        options = list(options.values())
    listed = options if isinstance(options, list | tuple) else [options]
    return "\n".join([document.text, *(str(option) for option in listed if option is not None)])
