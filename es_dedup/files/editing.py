"""What the formats share when a file is copied less some records, or with other values."""

import codecs
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TextIO, cast

from es_dedup.documents import Record
from es_dedup.errors import InputError, spelled
from es_dedup.files import twin_codes
from es_dedup.files.pipes import Pipe
from es_dedup.files.source import Source
from es_dedup.files.streams import MARK_UNDECODED, Stream, open_stream

BOM = "\ufeff"
_BIG_ENDIAN = (codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Python's `gbk` lacks characters that Windows's has.
_CODECS = {"utf-8-sig": "utf-8", "gbk": "gb18030", "gb2312": "gb18030"}


class Staying:
    """The records of one file that stay: each one's line, and its new or further values."""

    def __init__(self, rows: Iterable[tuple[int, Record]]) -> None:
        self._rows = iter(rows)
        self._next = next(self._rows, None)

    def take(self, line: int) -> Record | None:
        """None if the record at this line goes. Ask in the file's order."""
        row = self._next
        if row is None or row[0] != line:
            return None
        self._next = next(self._rows, None)
        return row[1]

    def check_taken(self, name: str) -> None:
        if self._next:
            raise InputError(
                f"{name}: no record starts at line {self._next[0]}, so nothing was written. Its "
                f"output needs the {spelled('format')} and {spelled('encoding')} it was read with"
            )


@contextmanager
def open_copy(source: Source, file: IO[bytes]) -> Iterator[tuple[Stream, TextIO]]:
    """The input, and an output that gives its text the same bytes, with any byte-order mark."""
    if isinstance(source.name, Pipe):
        source.name.is_needed_again = False
    with open_stream(source.name, source.encoding) as stream:
        codec = _CODECS.get(stream.encoding, stream.encoding)
        if codec in ("utf-16", "utf-32"):
            codec += "-be" if stream.head.startswith(_BIG_ENDIAN) else "-le"
        is_wide = codec.startswith(("utf-16", "utf-32"))
        errors = MARK_UNDECODED if is_wide else twin_codes.AS_GIVEN
        stream.text.reconfigure(encoding=codec, errors=errors)
        if codec in twin_codes.CODECS:
            stream.text.detach()
            stream.text = twin_codes.told_apart(stream.bytes, codec)
        output = io.TextIOWrapper(
            cast(IO[bytes], _Lent(file)), codec, errors, newline="", write_through=True
        )
        if stream.head[:4].decode(codec, "ignore").startswith(BOM):
            output.write(BOM)  # here, as it stays even if the first record goes
            stream.bytes.read(len(BOM.encode(codec)))
        yield stream, output


class _Lent(io.RawIOBase):
    """A text wrapper closes its file when it is collected, and this one is not ours to close."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        return self._file.write(data)


def is_blank(line: str) -> bool:
    return not line.lstrip(BOM).strip()
