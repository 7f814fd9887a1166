"""Files with no columns: one text a line, and text, HTML, Word and PDF as one document."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from es_dedup.documents import FileRecord, Record, Rejected, path_id
from es_dedup.errors import InputError, spelled
from es_dedup.files import grid, limits, pdf, tagged
from es_dedup.files.editing import Staying, is_blank, open_copy
from es_dedup.files.office import word
from es_dedup.files.office.parts import tag_for
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import UNDECODED, open_stream, undecodable
from es_dedup.text.markup import TAG, plain_text, split_hidden

_LINE = {"text": "text"}
_WHOLE = {"id": "id", "text": "text"}
# Without the host, as a mirror has another.
_EMBEDDED = re.compile(
    r"""<(?:img|video|audio|source|iframe|embed|object)\s[^<>]*?\b(?:src|data)\s*=\s*["']?"""
    r"""(?:https?:)?(?://[^/\s"']*)?([^\s"'<>]+)""",
    re.IGNORECASE,
)


def read_lines(source: Source, is_guessed: bool) -> Iterator[Row | Rejected]:
    with open_stream(source.name, source.encoding) as stream:
        if is_guessed and (tags := tagged.fields_in(stream.head_text)):
            raise InputError(
                f"{source.name}: its lines are the fields of records ({', '.join(tags[:5])}), not "
                "documents, and removing a repeated one would damage its record. Export the "
                "records as CSV or Excel. If each line is a text, pass "
                + spelled("format", "lines")
            )
        for number, line in enumerate(stream.lines(source.name), 1):
            if UNDECODED in line:
                yield source.reject(number, undecodable(stream.encoding), line)
            elif line and not line.isspace():
                yield Row({"text": line.rstrip("\r\n")}, _LINE, source.name, number)


def read_whole(source: Source, kind: str) -> Iterator[Row | Rejected]:
    """The file is the record, so a fault in it can be set aside like any bad record."""
    name = source.name
    try:
        text, pictures = text_of(source, kind)
    except InputError as error:
        yield Rejected(str(error), {"id": name})
        return
    yield Row(FileRecord(id=path_id(name), text=text), _WHOLE, name, 1, pictures)


def text_of(source: Source, kind: str) -> tuple[str, str]:
    """A file's text, and a tag for each part that is not text."""
    if kind == "docx":
        return word.read(source.name)
    if kind == "pdf":
        return pdf.read(source.name, source.page_break)
    text = _file_text(source)
    if kind != "html":
        return text, ""
    embedded = (_EMBEDDED.match(tag[0]) for tag in TAG.finditer("".join(split_hidden(text)[::2])))
    return _shown(text), "".join(dict.fromkeys(tag_for(found[1]) for found in embedded if found))


def shown_record(page: Record) -> Record:
    """The record of an HTML file, from the one that it gives as a text file."""
    return FileRecord(page, text=_shown(page["text"]))


def _shown(page: str) -> str:
    return "\n".join(filter(None, map(str.strip, plain_text(page).splitlines())))


def _file_text(source: Source) -> str:
    with open_stream(source.name, source.encoding) as stream:
        blocks: list[str] = []
        while block := stream.text.read(limits.MIB):
            blocks.append(block)
            if len(blocks) * limits.MIB > limits.MAX_RECORD:
                raise limits.too_large(source.name, 1)
        text = "".join(blocks)
        if (fault := text.find(UNDECODED)) >= 0:
            line = text.count("\n", 0, fault) + 1
            raise InputError(f"{source.name}, line {line}: {undecodable(stream.encoding)}")
    return text.removeprefix("\ufeff")


def copy_lines(source: Source, file: IO[bytes], staying: Staying) -> None:
    with open_copy(source, file) as (stream, output):
        for number, line in enumerate(stream.text, 1):
            if changes := staying.take(number):
                output.write(changes["text"] + line[len(line.rstrip("\r\n")) :])
            elif changes is not None or is_blank(line):
                output.write(line)


def write_lines(file: IO[bytes], records: Iterable[Record]) -> None:
    for record in records:
        if len(record) != 1:
            fields = ", ".join(list(record)[:10])
            raise grid.Unfit(f"a text file holds one text a line, and the records have {fields}")
        text = grid.cell_text(*record.values())
        if "\n" in text or "\r" in text:
            raise grid.Unfit(f"a text file holds one text a line, and {text[:20]!r}... has several")
        file.write(text.encode() + b"\n")
