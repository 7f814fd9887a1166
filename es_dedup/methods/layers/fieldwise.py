"""Records of several fields or turns, each of which must be a duplicate of its counterpart.

The method signs and judges all of a record's text as one. Only a pair that passes is looked at
field by field, so a record of one text costs next to nothing here.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from es_dedup import turns
from es_dedup.documents import DEFAULT_FIELDS, Document, leaves, paths_in, value_at
from es_dedup.files import shapes
from es_dedup.files.columns import is_text_name, stem
from es_dedup.keys import Hashes
from es_dedup.methods.base import Method, Signed, Verdict
from es_dedup.methods.layers.ignoring import Ignoring
from es_dedup.methods.layers.layer import Layer, keys_for, owners_of, with_values
from es_dedup.support.encoding import canonical

_NO_KEYS: frozenset[int] = frozenset()


class _Part(NamedTuple):
    """A field, or a piece of a turn."""

    label: str  # the same for counterparts
    text: str
    is_exact: bool
    field: str


class Fieldwise(Layer):
    def __init__(self, inner: Method[Any], ignored: Sequence[str] = ()) -> None:
        super().__init__(inner)
        self._ignored = frozenset(map(stem, ignored))

    def sign(self, documents: Sequence[Document]) -> Signed:
        """One caption may have thousands of pictures. Further keys lead to the right keeper."""
        signed = self.inner.sign(documents)
        records = [document.record for document in documents]
        if not any(
            _label(str(name)) == "chat" or self._is_media(name, [r.get(name) for r in records])
            for name in set().union(*records) - {"text"}
        ):
            return signed
        field, keys = next(iter(signed.items()))
        media = [
            self._media(each) if n else {} for each, n in zip(documents, keys.counts, strict=True)
        ]
        shown = np.flatnonzero(list(map(bool, media)))
        alone = keys_for([_joined(media[position]) for position in shown])
        texts = np.zeros(len(keys), np.uint64)
        np.bitwise_xor.at(texts, owners := owners_of(keys), keys.values)
        values = [keys.values, alone, alone ^ texts[shown]]
        return {**signed, field: with_values(keys, [owners, shown, shown], values)}

    def family_keys(self, document: Document) -> Hashes:
        hashes = self.inner.family_keys(document)
        if not (media := self._media(document)):
            return hashes
        return np.concatenate([hashes, hashes ^ keys_for([_joined(media)])])

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        verdict = self.inner.judge(document, keeper, common)
        if verdict.duplicate or verdict.variant:
            return self._by_field(document, keeper, verdict)
        return verdict

    def search(
        self, query: Document, candidates: Sequence[Document], common: Set[int], top: int
    ) -> list[tuple[Document, Verdict]]:
        for wanted in (top, len(candidates)):  # more only if a field overturns one of the best
            whole = self.inner.search(query, candidates, common, wanted)
            found = [
                (each, self._by_field(query, each, v) if v.duplicate or v.variant else v)
                for each, v in whole
            ]
            if all(
                new[1].duplicate == old[1].duplicate for new, old in zip(found, whole, strict=True)
            ):
                break
        return sorted(found, key=lambda match: not match[1].duplicate)[:top]

    def _by_field(self, document: Document, keeper: Document, whole: Verdict) -> Verdict:
        """A field that fails makes another record, and no variant, however small its share."""
        if media := self._media(document):
            held = list(self._media(keeper).values())
            for field, value in media.items():
                if value not in held:
                    return _other(whole.score, field, "media")
        if _is_one_text(document) and _is_one_text(keeper):
            return whole
        pairs = _counterparts(document, keeper)
        if pairs is None:
            return _other(whole.score, document.fields.text, "no_counterpart")
        unequal = [(own, other) for own, other in pairs if own.text != other.text]
        clean = self.inner.clean if isinstance(self.inner, Ignoring) else str
        unequal = [(own, other) for own, other in unequal if clean(own.text) != clean(other.text)]
        for own, other in unequal:
            if own.is_exact or other.is_exact:
                return _other(whole.score, own.field, "unequal")
        return self._by_text(document, keeper, whole, unequal)

    def _by_text(
        self, document: Document, keeper: Document, whole: Verdict, pairs: list[tuple[_Part, _Part]]
    ) -> Verdict:
        # Short texts are the quickest to judge, and the likeliest to be outweighed in the whole.
        for own, other in sorted(pairs, key=lambda pair: len(pair[0].text)):
            sides = [self._alone(document, own), self._alone(keeper, other)]
            if not np.any([keys.counts for keys in self.inner.sign(sides).values()], axis=0).all():
                return _other(whole.score, own.field, "empty")
            verdict = self.inner.judge(sides[0], sides[1], _NO_KEYS)
            if not (verdict.duplicate or verdict.variant):
                return _other(verdict.score, own.field, verdict.reason)
            score = min(whole.score, verdict.score)
            if whole.duplicate and not verdict.duplicate:
                whole = replace(verdict, details={"field": own.field, **verdict.details})
            whole = replace(
                whole,
                score=score,
                reworded=whole.duplicate and (whole.reworded or verdict.reworded),
            )
        return whole

    def _alone(self, document: Document, part: _Part) -> Document:
        """A part as a document of its own, with what tells a method how to read it."""
        record, fields = document.record, document.fields
        about = {role: value_at(record, getattr(fields, role)) for role in ("subject", "category")}
        alone = Document({"text": part.text, **about}, DEFAULT_FIELDS, id=document.id)
        alone.text = self.inner.text_of(alone)
        return alone

    def _media(self, document: Document) -> dict[str, str]:
        """What each field that names a picture or other media holds, and each chat's media."""
        found = {}
        texts = paths_in(document.record, document.fields.text)
        for name, value in document.record.items():
            if name in texts:
                value = (turns.is_chat(value) and turns.media_of(value)) or None
            elif not self._is_media(name, [value]):
                continue
            if isinstance(value, dict) and value.get("bytes"):  # Hugging Face adds a path
                value = value["bytes"]
            if value is not None and (text := canonical(value)):
                found[name] = text
        return found

    def _is_media(self, name: Any, values: list[Any]) -> bool:
        folded = stem(str(name))
        return folded not in self._ignored and shapes.names_media(folded, values)


def _joined(media: dict[str, str]) -> str:
    return "\0".join(sorted(media.values()))


def _other(score: float, field: str, rule: str) -> Verdict:
    return Verdict(score, False, "other_field", {"field": field, "rule": rule})


def _is_one_text(document: Document) -> bool:
    path = document.fields.text
    return "," not in path and not turns.is_chat(_content(document, path))


def _content(document: Document, path: str) -> Any:
    value = value_at(document.record, path)
    return turns.parsed(value) if _label(path) in ("chat", "tools", "history") else value


def _counterparts(document: Document, keeper: Document) -> list[tuple[_Part, _Part]] | None:
    """By the part that each plays; or in order, where as many fields have other names."""
    paths = [paths_in(each.record, each.fields.text) for each in (document, keeper)]
    own, other = _parts(document, paths[0]), _parts(keeper, paths[1])
    if [part.label for part in own] != [part.label for part in other]:
        if _is_one_text(document) or _is_one_text(keeper):
            return [(own[0], other[0])] if len(own) == len(other) == 1 else None
        if len(paths[0]) != len(paths[1]) or set(map(_label, paths[0])) == set(
            map(_label, paths[1])
        ):
            return None
        own.sort(key=lambda part: paths[0].index(part.field))
        other.sort(key=lambda part: paths[1].index(part.field))
        if [paths[0].index(p.field) for p in own] != [paths[1].index(p.field) for p in other]:
            return None
    return [*zip(own, other, strict=True), (_options(document), _options(keeper))]


def _parts(document: Document, paths: Sequence[str]) -> list[_Part]:
    """Without empty fields, and without one that repeats its synonym."""
    ordered = shapes.in_order({path: stem(path) for path in sorted(paths, key=_label)})
    parts = (part for path in ordered for part in _field_parts(document, path) if part.text.strip())
    found: list[_Part] = []
    for part in parts:
        if not (found and found[-1][:2] == part[:2] and found[-1].field != part.field):
            found.append(part)
    return found


def _field_parts(document: Document, path: str) -> Iterator[_Part]:
    value = _content(document, path)
    if turns.is_chat(value):
        side = _label(path) * (_label(path) in ("chosen", "rejected"))
        for role, kind, said in turns.pieces(value):
            yield _Part(
                side + role, said if kind == "text" else canonical(said), kind != "text", path
            )
    elif isinstance(value, dict) or (
        isinstance(value, list) and not all(type(v) is str for v in value)
    ):
        yield _Part(_label(path), canonical(value), True, path)
    else:
        is_name = shapes.names_media(stem(path), [value])
        yield _Part(_label(path), "\n".join(leaves(value)), is_name, path)


def _options(document: Document) -> _Part:
    """Under a long passage, a question's options would count for nothing."""
    path = document.fields.options
    return _Part("options", "\n".join(sorted(leaves(value_at(document.record, path)))), False, path)


@lru_cache(4096)
def _label(path: str) -> str:
    folded = stem(path)
    return shapes.part_of(folded) or ("text" if is_text_name(folded) else folded)
