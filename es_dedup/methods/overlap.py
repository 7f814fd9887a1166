"""The default method: a document is a duplicate when one keeper holds most of its slices."""

from collections.abc import Sequence

import numpy as np

from es_dedup.documents import Document
from es_dedup.methods.base import Signed, Verdict
from es_dedup.methods.prose import EQUAL, RETRIEVAL, Prose, ProseOptions
from es_dedup.text import signatures
from es_dedup.text.normalise import normalise, with_bare_forms

_SHORT_CHARACTERS = 600  # about the longest Chinese text that a title can set apart


class Overlap(Prose[ProseOptions]):
    options_type = ProseOptions
    retrieval = {"signatures": RETRIEVAL}  # noqa: RUF012

    def sign(self, documents: Sequence[Document]) -> Signed:
        texts, bare = with_bare_forms([document.text for document in documents])
        # Many titles can share one short text, whose keys are then common. These keys are not.
        short = np.flatnonzero(texts.lengths < _SHORT_CHARACTERS)
        titles = [documents[position].title for position in short.tolist()]
        salts = np.zeros(len(documents), np.uint64)
        if any(titles):
            salts[short] = np.where(list(map(bool, titles)), normalise(titles).digests(), 0)
        keys = signatures.sign(texts, self.threshold, salts)
        return {"signatures": signatures.extended(keys, bare, self.threshold)}

    def judge(self, document: Document, keeper: Document) -> Verdict:
        if document.text == keeper.text and document.title == keeper.title:
            return EQUAL
        score = self.score(document, keeper, self.threshold)
        return self.verdict(document, keeper, score, self.threshold)
