"""What every format's reader is given, and what it yields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from es_dedup.documents import Record, Rejected
from es_dedup.files.columns import Columns
from es_dedup.files.inputs import Input
from es_dedup.files.streams import UNDECODED


class Row(NamedTuple):
    record: Record
    columns: Mapping[str, str]  # for each role that was found, its name in this record
    source: str
    line: int
    pictures: str = ""
    raw: bytes = b""


class Lines(NamedTuple):
    """Rows of JSON Lines that follow each other, handed on together as that is far quicker."""

    records: Sequence[Record]
    columns: Mapping[str, str]
    source: str
    first: int
    raws: Sequence[bytes]

    def rows(self) -> Iterator[Row]:
        for line, (record, raw) in enumerate(zip(self.records, self.raws, strict=True), self.first):
            yield Row(record, self.columns, self.source, line, "", raw)


class Source(NamedTuple):
    name: str  # a path, or `-`
    columns: Columns
    encoding: str | None = None
    sheet: str | None = None
    folder: str = ""  # the input folder that it was found in
    page_break: str = "\n"  # what stands between the pages of a PDF

    def of(self, given: Input) -> "Source":
        return self._replace(name=given.name, folder=given.folder)

    def reject(self, line: int, cause: str, raw: str) -> Rejected:
        content = raw.replace(UNDECODED, "").rstrip("\r\n")
        return Rejected(f"{self.name}, line {line}: {cause}", content)
