"""The rows of a file of decisions, as people fill them in."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from es_dedup.documents import Record, Rejected
from es_dedup.errors import InputError
from es_dedup.files import Row, from_table, read_rows
from es_dedup.files.columns import Columns, fold

Kind = Literal["keep", "duplicate", "replace", "undo"]
REMOVING = ("duplicate", "replace")  # the first removes its own document, the second the other

_OTHERS = ("duplicate_of", "variant_of", "compared_with")
HEADERS = {
    "decision": ["decision", "决定", "处理", "处理意见"],
    "id": ["id", "编号"],
    "duplicate_of": ["duplicate_of", "keeper", "keeper_id", "重复于"],
    **{name: [name] for name in (*_OTHERS[1:], "file", "keeper_file", "against", "fingerprint")},
}
_WORDS: dict[Kind, str] = {
    "keep": "keep keepboth kept distinct 保留 都保留 不重复 不重複",
    "duplicate": "duplicate remove removed delete 重复 重複 删除 刪除 移除",
    "replace": "replace 替换 替換",
    "undo": "undo 撤销 撤銷",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}


class Name(NamedTuple):
    """What a row says of one document."""

    id: str
    file: str = ""  # where files use the same ids
    is_reference: bool = False

    @property
    def spellings(self) -> tuple[str, ...]:
        """A spreadsheet has an apostrophe before an id that would run as a formula."""
        return tuple(dict.fromkeys([self.id, self.id.strip(), self.id.removeprefix("'")]))


class Line(NamedTuple):
    """A decision as it was given, before its documents are looked up."""

    origin: str
    kind: Kind
    own: Name
    other: Name | None  # the document that it was shown beside, which the method would keep
    fingerprint: str  # of the texts that were decided on
    record: Record


# A file, a table, or mappings with `id`, `decision` and `duplicate_of`.
Decisions = str | os.PathLike[str] | Iterable[Record | Line | Row | Rejected] | None


def read_decisions(decisions: Decisions) -> list[Line]:
    """The rows that hold a decision."""
    lines: list[Line] = []
    first, has_column = None, False
    for row in _rows(decisions):
        if isinstance(row, Line):
            lines.append(row)
            continue
        first, has_column = first or row, has_column or "decision" in row.columns
        if line := _line(row):
            lines.append(line)
    if first and not has_column:
        raise InputError(
            f"{_origin(first)}: no column 'decision'. Decisions need id, decision and, for a "
            f"duplicate, duplicate_of. This has: {', '.join(map(str, list(first.record)[:20]))}"
        )
    return lines


def _rows(decisions: Decisions) -> Iterator[Row | Line]:
    items: Iterable[Any]
    if decisions is None:
        return
    if isinstance(decisions, str | os.PathLike):
        items = read_rows(os.fspath(decisions), HEADERS)
    elif isinstance(decisions, Mapping):
        items = [decisions]
    else:
        table = from_table(decisions)
        items = decisions if table is None else (document.record for document in table)
    columns = Columns(HEADERS, {})
    for number, item in enumerate(items, 1):
        if isinstance(item, Rejected):
            raise InputError(item.message)
        if isinstance(item, Line):
            yield item
        elif isinstance(item, Row):
            yield item._replace(columns=columns.of_keys(tuple(map(str, item.record))))
        elif isinstance(item, Mapping):
            yield Row(item, columns.of_keys(tuple(map(str, item))), "", number)
        else:
            raise InputError(f"decision {number} is not a mapping with id and decision")


def _line(row: Row) -> Line | None:
    cells = dict.fromkeys(HEADERS, "")
    cells |= {role: _text(row.record.get(name)) for role, name in row.columns.items()}
    origin, said = _origin(row), cells["decision"].strip()
    if not said:
        return None
    if not (kind := _KINDS.get(fold(said))):
        raise InputError(
            f"{origin}: the decision {said[:40]!r} is not understood. "
            "Use keep, duplicate, replace or undo; or 保留, 删除, 替换 or 撤销"
        )
    if not cells["id"]:
        raise InputError(f"{origin}: a decision with no id")
    other = next((cells[role] for role in _OTHERS if cells[role].strip()), "")
    if kind in REMOVING and not other:
        verb = "replaces" if kind == "replace" else "is a duplicate of"
        raise InputError(f"{origin}: {cells['id']!r} {verb} what? Fill in duplicate_of")
    keeper = Name(other, cells["keeper_file"], cells["against"].lower() == "true")
    own = Name(cells["id"], cells["file"])
    return Line(origin, kind, own, keeper if other else None, cells["fingerprint"], row.record)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None or value != value else str(value)


def _origin(row: Row) -> str:
    return f"{row.source}, line {row.line}" if row.source else f"decision {row.line}"
