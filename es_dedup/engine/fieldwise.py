"""Records of several fields or turns, each of which must be a duplicate of its counterpart.

The method signs and judges all of a record's text as one. Only a pair that passes is looked at
field by field, so a record of one text costs next to nothing here.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from es_dedup.documents import DEFAULT_FIELDS, Document, value_at
from es_dedup.keys import Hashes, keys_for
from es_dedup.methods.base import Signed
from es_dedup.records.parts import Media, Part, counterparts, is_one_text, lacks_parts
from es_dedup.results import Verdict

JudgePart = Callable[[Document, Document], Verdict | None]  # None if either is empty


class Fieldwise:
    def __init__(self, ignored: Sequence[str] | None, clean: Callable[[str], str]) -> None:
        self._media, self._clean = Media(ignored), clean

    def may_have_media(self, documents: Sequence[Document]) -> bool:
        return self._media.may_be_in([document.record for document in documents])

    def with_media(self, documents: Sequence[Document], signed: Signed) -> Signed:
        """One caption may have thousands of pictures. Further keys lead to the right keeper."""
        if not self.may_have_media(documents):
            return signed
        field, keys = next(iter(signed.items()))
        media = [
            self._media.of(d) if n else {} for d, n in zip(documents, keys.counts, strict=True)
        ]
        shown = np.flatnonzero(list(map(bool, media)))
        alone = keys_for([_joined(media[position]) for position in shown])
        texts = np.zeros(len(keys), np.uint64)
        np.bitwise_xor.at(texts, owners := keys.all_owners(), keys.values)
        values = [keys.values, alone, alone ^ texts[shown]]
        return {**signed, field: keys.with_values([owners, shown, shown], values)}

    def with_media_hashes(self, document: Document, hashes: Hashes) -> Hashes:
        if not (media := self._media.of(document)):
            return hashes
        return np.concatenate([hashes, hashes ^ keys_for([_joined(media)])])

    def verdict(
        self, document: Document, keeper: Document, whole: Verdict, judge: JudgePart
    ) -> Verdict:
        """A field that fails makes another record, and no variant, however small its share."""
        if media := self._media.of(document):
            held = list(self._media.of(keeper).values())
            for field, value in media.items():
                if value not in held:
                    return _other(whole.score, field, "media")
        if whole.duplicate and document.pictures and lacks_parts(keeper, document):
            return _other(whole.score, document.fields.text, "media")
        if is_one_text(document) and is_one_text(keeper):
            return whole
        pairs, clean = counterparts(document, keeper), self._clean
        if pairs is None:
            return _other(whole.score, document.fields.text, "no_counterpart")
        unequal = [(a, b) for a, b in pairs if a.text != b.text and clean(a.text) != clean(b.text)]
        for own, other in unequal:
            if own.is_exact or other.is_exact:
                return _other(whole.score, own.field, "unequal")
        # Short texts are the quickest to judge, and the likeliest to be outweighed in the whole.
        for own, other in sorted(unequal, key=lambda pair: len(pair[0].text)):
            verdict = judge(_alone(document, own), _alone(keeper, other))
            if verdict is None:
                return _other(whole.score, own.field, "empty")
            if not (verdict.duplicate or verdict.variant):
                return _other(verdict.score, own.field, verdict.reason)
            score = min(whole.score, verdict.score)
            if whole.duplicate and not verdict.duplicate:
                whole = replace(verdict, details={"field": own.field, **verdict.details})
            reworded = whole.duplicate and (whole.reworded or verdict.reworded)
            whole = replace(whole, score=score, reworded=reworded)
        return whole


def _alone(document: Document, part: Part) -> Document:
    """A part as a document of its own, with what tells a method how to read it."""
    record, fields = document.record, document.fields
    about = {role: value_at(record, getattr(fields, role)) for role in ("subject", "category")}
    return Document({"text": part.text, **about}, DEFAULT_FIELDS, id=document.id)


def _joined(media: dict[str, str]) -> str:
    return "\0".join(sorted(media.values()))


def _other(score: float, field: str, rule: str) -> Verdict:
    return Verdict(score, False, "other_field", {"field": field, "rule": rule})
