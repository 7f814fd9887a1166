"""A record's parts: its fields or turns, each with its counterpart in another, and its media."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from es_dedup import turns
from es_dedup.documents import Document, Record, leaves, paths_in, value_at
from es_dedup.files import shapes
from es_dedup.files.columns import is_text_name, stem
from es_dedup.files.office.parts import PICTURE_TAG
from es_dedup.support.encoding import canonical

_CHATS = ("chat", "tools", "history")  # fields that may hold their turns as JSON


class Part(NamedTuple):
    """A field, or a piece of a turn."""

    label: str  # the same for counterparts
    text: str
    is_exact: bool
    field: str


class Media:
    """Finds the fields that name a picture or other media, and chats' media."""

    def __init__(self, ignored: Sequence[str] | None) -> None:
        self._ignored = frozenset(map(stem, ignored or ()))
        self._by_name = lru_cache(4096)(lambda name: self.is_named(name, []))

    def is_named(self, name: Any, values: list[Any]) -> bool:
        folded = stem(str(name))
        return folded not in self._ignored and shapes.names_media(folded, values)

    def may_be_in(self, records: Sequence[Record]) -> bool:
        if not shapes.ENVELOPES.isdisjoint(names := set().union(*records)):
            records = list(map(shapes.opened, records))
            names = set().union(*records)
        return any(
            _label(str(name)) == "chat" or self.is_named(name, [r.get(name) for r in records])
            for name in names - {"text"}
        )

    def of(self, document: Document) -> dict[str, str]:
        """What each such field holds."""
        found = {}
        texts = paths_in(document.record, document.fields.text)
        for name, value in shapes.opened(document.record).items():
            if name in texts:
                is_chat = type(value) is not str and turns.is_chat(value)
                value = (is_chat and turns.media_of(value)) or None
            elif (_is_no_file(value) and not self._by_name(name)) or not self.is_named(
                name, [value]
            ):
                continue
            if isinstance(value, dict) and value.get("bytes"):  # Hugging Face adds a path
                value = value["bytes"]
            if value is not None and (text := canonical(value)):
                found[name] = text
        return found


def _is_no_file(value: Any) -> bool:
    return "." not in value if type(value) is str else type(value) is not list


def lacks_parts(keeper: Document, document: Document) -> bool:
    """Does the document's file hold something besides text that the keeper's does not?"""
    return any(tag not in keeper.text for tag in PICTURE_TAG.findall(document.pictures))


def is_one_text(document: Document) -> bool:
    path = document.fields.text
    if type(document.record.get(path)) is str and _label(path) not in _CHATS:
        return "," not in path
    return "," not in path and not turns.is_chat(_content(document, path))


def _content(document: Document, path: str) -> Any:
    value = value_at(document.record, path)
    return turns.parsed(value) if _label(path) in _CHATS else value


def counterparts(document: Document, keeper: Document) -> list[tuple[Part, Part]] | None:
    """By the part that each plays; or in order, where as many fields have other names."""
    paths = [paths_in(each.record, each.fields.text) for each in (document, keeper)]
    own, other = _parts(document, paths[0]), _parts(keeper, paths[1])
    if [part.label for part in own] != [part.label for part in other]:
        if is_one_text(document) or is_one_text(keeper):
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


def _parts(document: Document, paths: Sequence[str]) -> list[Part]:
    """Without empty fields, and without one that repeats its synonym."""
    ordered = shapes.in_order({path: stem(path) for path in sorted(paths, key=_label)})
    parts = (part for path in ordered for part in _field_parts(document, path) if part.text.strip())
    found: list[Part] = []
    for part in parts:
        if not (found and found[-1][:2] == part[:2] and found[-1].field != part.field):
            found.append(part)
    return found


def _field_parts(document: Document, path: str) -> Iterator[Part]:
    value = _content(document, path)
    if turns.is_chat(value):
        side = _label(path) * (_label(path) in ("chosen", "rejected"))
        for role, kind, said in turns.pieces(value):
            yield Part(
                side + role, said if kind == "text" else canonical(said), kind != "text", path
            )
    elif isinstance(value, dict) or (
        isinstance(value, list) and not all(type(v) is str for v in value)
    ):
        yield Part(_label(path), canonical(value), True, path)
    else:
        is_exact = shapes.is_exact(path, stem(path), value)
        yield Part(_label(path), "\n".join(leaves(value)), is_exact, path)


def _options(document: Document) -> Part:
    """Under a long passage, a question's options would count for nothing."""
    path = document.fields.options
    return Part("options", "\n".join(sorted(leaves(value_at(document.record, path)))), False, path)


@lru_cache(4096)
def _label(path: str) -> str:
    folded = stem(shapes.in_request(path) or path)
    return shapes.part_of(folded) or ("text" if is_text_name(folded) else folded)
