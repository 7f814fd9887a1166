"""Pairs of texts that someone has labelled as duplicates or as distinct."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from es_dedup.decisions.reading import HEADERS
from es_dedup.documents import Document, Fields, Record, Rejected, has_field, value_at
from es_dedup.errors import InputError
from es_dedup.files import Row, from_table, read_rows
from es_dedup.files.columns import Columns, DocumentColumns, fold
from es_dedup.files.inputs import Paths
from es_dedup.settings import Settings

# A file, a table, or records: mappings, or tuples of a, b and the label.
Pairs = str | os.PathLike[str] | Iterable[Record | Sequence[Any] | Row | Rejected]

_TEXTS = "text sentence sent question query doc document content s q 文本 句子 问题 题目 正文 内容"
_LABELS = (
    "label duplicate is_duplicate same match gold target score similarity "
    "标签 是否重复 重复 是否相同 是否相似 标注 相似度"
)
_SIDES = {"a": "a 1 一", "b": "b 2 二"}
# Each side has a column of its own for these.
_OWN = {"title": "title 标题", "options": "options 选项", "vector": "vector embedding 向量"}
_SHARED = {"subject": "subject 学科 科目", "category": "category 分类 类别"}


def _sided(stems: str, side: str) -> list[str]:
    return [stem + mark for stem in stems.split() for mark in _SIDES[side].split()]


_HEADERS = {
    "a": ["a", "first", "left", "original", "keeper", "原文", *_sided(_TEXTS, "a")],
    "b": ["b", "second", "right", "copy", "candidate", *_sided(_TEXTS, "b")],
    "label": _LABELS.split(),
    "id": ["id", "pair_id", "编号"],
    "decision": HEADERS["decision"],  # a file of decisions, whose header must be known as one
    **{f"{role}_{side}": _sided(stems, side) for role, stems in _OWN.items() for side in _SIDES},
    **{role: names.split() for role, names in _SHARED.items()},
}
_YES = "true t yes y duplicate dup same similar match positive 是 对 重复 相同 相似 √ ✓ ✔"
_NO = (
    "false f no n distinct different unique notduplicate nonduplicate nomatch negative "
    "否 错 不是 不重复 非重复 不同 不相同 不相似 × ✗ ✘"
)
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class Labelled(NamedTuple):
    """`second` arrives after `first`."""

    name: str  # its id, or where it stands
    first: Document
    second: Document
    duplicate: bool


def read_pairs(
    paths: Paths, columns: Mapping[str, str] | None = None, **reading: Any
) -> Iterator[Row | Rejected]:
    """The rows of a file of pairs. `reading` takes a format, an encoding and a sheet."""
    return read_rows(paths, _HEADERS, named=columns, **reading)


def labelled_pairs(
    rows: Iterable[Row], settings: Settings, cutoff: float | None, columns: Mapping[str, str]
) -> Iterator[Labelled]:
    nested = DocumentColumns(settings)
    for row in rows:
        origin = f"{row.source}, line {row.line}" if row.source else f"pair {row.line}"
        values = {
            role: value_at(row.record, path)
            for role, path in row.columns.items()
            if has_field(row.record, path)
        }
        if missing := [role for role in ("a", "b", "label") if role not in values]:
            raise InputError(
                f"{origin}: no column {columns.get(missing[0], missing[0])!r}. Pairs need a, b and "
                f"label, and this one has: {', '.join(map(str, list(row.record)[:20]))}. "
                f"Name the column in --{missing[0]}-field; a table needs a header row"
            )
        first, second = (
            _document(values, side, row, nested, settings.vector_field) for side in _SIDES
        )
        name = origin if values.get("id") in (None, "") else str(values["id"])
        yield Labelled(name, first, second, _is_duplicate(values["label"], cutoff, origin))


def pair_rows(pairs: Pairs, named: Mapping[str, str]) -> Iterator[Row]:
    items: Iterable[Any]
    if isinstance(pairs, str | os.PathLike):
        items = read_pairs(os.fspath(pairs), named)
    else:
        table = from_table(pairs)
        items = pairs if table is None else (document.record for document in table)
    columns = Columns(_HEADERS, named)
    for number, item in enumerate(items, 1):
        if isinstance(item, Rejected):
            raise InputError(item.message)
        if isinstance(item, Row):
            yield item
            continue
        if isinstance(item, list | tuple) and len(item) == 3:
            item = dict(zip(("a", "b", "label"), item, strict=True))
        if not isinstance(item, Mapping):
            raise InputError(f"pair {number} is neither a mapping nor a tuple of a, b and label")
        yield Row(item, columns.of_keys(tuple(map(str, item))), "", number)


def _document(
    values: Record, side: str, row: Row, nested: DocumentColumns, vector_field: str | None
) -> Document:
    """A side is a whole record, or a text with what the other columns say of it."""
    beside = {role: values.get(f"{role}_{side}") for role in _OWN}
    beside |= {role: values.get(role) for role in _SHARED}
    vector = beside.pop("vector")
    if vector_field:
        names = (f"{vector_field}{gap}{mark}" for gap in ("_", "") for mark in _SIDES[side].split())
        beside[vector_field] = next((row.record[n] for n in names if n in row.record), vector)
    beside = {role: value for role, value in beside.items() if value is not None}
    given = values[side]
    if not isinstance(given, Mapping):
        return Document({**beside, "text": given}, Fields(), row.source, row.line)
    fields = nested.fields_of(tuple(given))
    return Document({**beside, **given}, fields, row.source, row.line)


def _is_duplicate(label: Any, cutoff: float | None, origin: str) -> bool:
    text = "" if label is None else str(label)
    if (said := _WORDS.get(fold(text))) is not None:
        return said
    grade = math.nan
    with suppress(ValueError):
        grade = float(text)
    if not math.isfinite(grade):
        found = f"the label {text[:40]!r} is not understood" if text.strip() else "no label"
        raise InputError(f"{origin}: {found}. Use 1 or 0, true or false, yes or no, 是 or 否")
    if cutoff is not None:
        return grade >= cutoff
    if grade not in (-1, 0, 1):
        raise InputError(
            f"{origin}: the label {text} is a grade, not a yes or no. Give the lowest grade that "
            "counts as a duplicate in --cutoff, such as --cutoff 4 on a scale from 0 to 5"
        )
    return grade == 1
