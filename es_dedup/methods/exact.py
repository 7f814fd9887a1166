"""Equal character for character: for URLs, hashes and code, where no difference is form."""

from collections.abc import Sequence
from typing import Any

from es_dedup.documents import Document
from es_dedup.keys import Keys, hashes_of
from es_dedup.methods.base import Method, Options, Retrieval, Signed, Verdict

_EQUAL, _UNEQUAL = Verdict(1.0, True, "identical"), Verdict(0.0, False, "not_identical")


class Exact(Method[Options]):
    default_threshold = 1.0
    # Keepers share a key only where something beside their text tells them apart.
    retrieval = {"signatures": Retrieval(common=16, candidates=16)}  # noqa: RUF012

    def key_settings(self) -> dict[str, Any]:
        return {"keys": 1}

    def sign(self, documents: Sequence[Document]) -> Signed:
        owners = [position for position, document in enumerate(documents) if document.text]
        hashes = hashes_of(documents[position].text for position in owners)
        return {"signatures": Keys.of(owners, hashes, len(documents))}

    def judge(self, document: Document, keeper: Document) -> Verdict:
        return _EQUAL if document.text == keeper.text else _UNEQUAL
