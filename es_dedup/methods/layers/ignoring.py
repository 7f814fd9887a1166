"""The setting `ignore`: the method never sees what a pattern matches."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

from es_dedup.documents import Document
from es_dedup.keys import Hashes
from es_dedup.methods.base import Method, Pairs, Signed, Verdict
from es_dedup.methods.layers.layer import Layer


class Ignoring(Layer):
    def __init__(self, inner: Method[Any], patterns: Sequence[str]) -> None:
        super().__init__(inner)
        self._patterns = [re.compile(pattern, re.MULTILINE) for pattern in patterns]

    def clean(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub("", text)
        return text

    def key_settings(self) -> dict[str, Any]:
        return self.inner.key_settings() | {"ignore": [each.pattern for each in self._patterns]}

    def sign(self, documents: Sequence[Document]) -> Signed:
        seen = list(map(self._seen, documents))
        signed = self.inner.sign(seen)
        for document, other in zip(documents, seen, strict=True):
            document.label, document.payload = other.label, other.payload
        return signed

    def family_keys(self, document: Document) -> Hashes:
        return self.inner.family_keys(self._seen(document))

    def prepare(self, documents: Sequence[Document]) -> None:
        self.inner.prepare(list(map(self._seen, documents)))

    def screen(self, pairs: Pairs) -> list[bool]:
        return self.inner.screen([(self._seen(own), self._seen(other)) for own, other in pairs])

    def shortlist(self, document: Document, keepers: Sequence[Document]) -> Sequence[Document]:
        given = {self._seen(keeper): keeper for keeper in keepers}
        return [given[each] for each in self.inner.shortlist(self._seen(document), list(given))]

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        return self.inner.judge(self._seen(document), self._seen(keeper), common)

    def search(
        self, query: Document, candidates: Sequence[Document], common: Set[int], top: int
    ) -> list[tuple[Document, Verdict]]:
        given = {self._seen(candidate): candidate for candidate in candidates}
        found = self.inner.search(self._seen(query), list(given), common, top)
        return [(given[each], verdict) for each, verdict in found]

    def payload_keys(self, document: Document) -> list[int]:
        return self.inner.payload_keys(self._seen(document))

    def reuse(self, stored: Sequence[Document]) -> None:
        self.inner.reuse(list(map(self._seen, stored)))

    def _seen(self, document: Document) -> Document:
        """The document as the method sees it, also where that goes back to the record."""
        fields, text, title = document.fields, self.clean(document.text), self.clean(document.title)
        if text == document.text and title == document.title:
            return document
        own = document.text_at(fields.text)
        changed = {fields.text: text if own == document.text else self.clean(own)}
        return replace(
            document, record={**document.record, fields.title: title, **changed}, text=text
        )
