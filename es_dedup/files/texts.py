"""Files with no columns: one text a line, and text, HTML and Word files that are one document."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from es_dedup.documents import Record, Rejected
from es_dedup.errors import InputError
from es_dedup.files import grid, limits
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import UNDECODED, check_archive, explained, open_seekable, open_stream
from es_dedup.text.markup import plain_text

_LINE = {"text": "text"}
_WHOLE = {"id": "id", "text": "text"}
_WORD_PARTS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_WORD_SIGNS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
# Hidden from the reader: a text box's second copy for old versions, moved text, and tab stops.
_WORD_UNSEEN = frozenset({"Fallback", "moveFrom", "pPr"})


def read_lines(source: Source) -> Iterator[Row | Rejected]:
    with open_stream(source.name, source.encoding) as stream:
        for number, line in enumerate(stream.lines(source.name), 1):
            if UNDECODED in line:
                yield source.reject(number, stream.undecodable, line)
            elif line and not line.isspace():
                yield Row({"text": line.rstrip("\r\n")}, _LINE, source.name, number)


def read_whole(source: Source, kind: str) -> Iterator[Row | Rejected]:
    """The file is the record, so a fault in it can be set aside like any bad record."""
    name = source.name
    try:
        text = _word_text(name) if kind == "docx" else _file_text(source)
    except InputError as error:
        yield Rejected(str(error), {"id": name})
        return
    if kind == "html":
        text = "\n".join(filter(None, map(str.strip, plain_text(text).splitlines())))
    # An archive made on Chinese Windows unpacks to names that are not UTF-8.
    path = os.fsencode(Path(name).as_posix()).decode("utf-8", "backslashreplace")
    yield Row({"id": path, "text": text}, _WHOLE, name, 1)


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
            raise InputError(f"{source.name}, line {line}: {stream.undecodable}")
    return text.removeprefix("\ufeff")


def _word_text(name: str) -> str:
    """All the text: python-docx leaves out equations, text boxes, notes and tracked insertions."""
    with explained(name, "Word file"), open_seekable(name) as file:
        archive = check_archive(name, file)
        parts = sorted(filter(_WORD_PARTS.fullmatch, archive.namelist()))
        if not parts:
            raise InputError(f"{name}: not a Word file")
        if sum(archive.getinfo(part).file_size for part in parts) > limits.MAX_RECORD:
            raise limits.too_large(name, 1)
        return "".join(
            piece for part in parts for piece in _word_pieces(archive.open(part))
        ).strip()


def _word_pieces(part: IO[bytes]) -> Iterator[str]:
    from xml.etree.ElementTree import iterparse

    unseen = 0
    with part:
        for event, element in iterparse(part, ("start", "end")):
            tag = element.tag.rpartition("}")[2]
            if tag in _WORD_UNSEEN:
                unseen += 1 if event == "start" else -1
            elif event == "end":
                if not unseen:
                    yield (element.text or "") if tag == "t" else _WORD_SIGNS.get(tag, "")
                element.clear()


def write_lines(file: IO[bytes], records: Iterable[Record]) -> None:
    for record in records:
        if len(record) != 1:
            fields = ", ".join(list(record)[:10])
            raise grid.Unfit(f"a text file holds one text a line, and the records have {fields}")
        text = grid.cell_text(*record.values())
        if "\n" in text or "\r" in text:
            raise grid.Unfit(f"a text file holds one text a line, and {text[:20]!r}... has several")
        file.write(text.encode() + b"\n")
