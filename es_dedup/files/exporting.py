"""An index's records as a file that can be indexed again."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from es_dedup.documents import Document, Fields, value_at
from es_dedup.files.json_files import to_json
from es_dedup.files.merging import Extended
from es_dedup.files.office.parts import PICTURE_TAGS
from es_dedup.files.readers import READING
from es_dedup.files.writing import output_format, write_extended
from es_dedup.support.spool import Spool

_HELD_CHARACTERS = 20_000_000


def write_export(path: str | Path, documents: Iterable[Document]) -> None:
    """Write stored records as they were given.

    Where no one set of options could read them all as before, each says how it was read.
    """
    held: Spool[Document] = Spool(_HELD_CHARACTERS)
    ways: set[Fields] = set()
    for document in documents:
        held.append(document, len(document.text))
        ways.add(document.fields)
    # An optional field that one record has and another lacks is no difference.
    is_mixed = len({way.text for way in ways}) > 1 or any(
        len(set(paths) - {role}) > 1
        for role, paths in zip(Fields._fields, zip(*ways, strict=True), strict=False)
    )
    write_extended(path, output_format(path), _noted(held, is_mixed), merge=False)


def _noted(documents: Iterable[Document], is_mixed: bool) -> Iterator[Extended]:
    for document in documents:
        fields = document.fields
        note: dict[str, object] = {}
        given = value_at(document.record, fields.id)
        if given not in (None, "") and document.id.endswith((f":{given}", f"/{given}")):
            note["id"] = document.id  # it has been told apart by its file
        if not document.text_at(fields.text).startswith("<img"):
            note |= {"pictures": tags[0]} if (tags := PICTURE_TAGS.match(document.text)) else {}
        if is_mixed or note:
            note["fields"] = {role: path for role, path in fields._asdict().items() if path != role}
        yield document, {READING: to_json(note).decode()} if note else {}
