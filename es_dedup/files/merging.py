"""Records from several files as the rows of one table."""

from collections.abc import Sequence

from es_dedup.documents import Document, Fields, Record
from es_dedup.files import columnar
from es_dedup.files.columns import fold

Extended = tuple[Document, Record]  # with the fields that its record gains


def one_table(rows: Sequence[Extended], merge: bool) -> list[Record]:
    """With `merge`, columns that differ in spelling alone, or play one role, become one."""
    shapes = dict.fromkeys((tuple(row.record), row.fields) for row, _ in rows)
    first: dict[tuple[str, str], str] = {}
    renamings = {shape: _renaming(*shape, first) if merge else {} for shape in shapes}
    return [
        columnar.renamed(row.record, names, added)
        if (names := renamings[tuple(row.record), row.fields]) or added
        else row.record
        for row, added in rows
    ]


def _renaming(
    names: Sequence[str], fields: Fields, first: dict[tuple[str, str], str]
) -> dict[str, str]:
    """`first` holds the name that each role and each folded name has in the table so far."""
    roles = dict(zip(fields, Fields._fields, strict=True))
    renaming: dict[str, str] = {}
    taken = set(names)
    for name in names:
        marks = [("name", fold(str(name))), *([("role", roles[name])] if name in roles else [])]
        known = next((first[mark] for mark in marks if mark in first), name)
        if known not in taken:  # two columns of one record stay two
            taken.add(known)
            renaming[name] = known
        for mark in marks:
            first.setdefault(mark, renaming.get(name, name))
    return renaming
