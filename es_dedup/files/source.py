"""What every format's reader is given, and what it yields."""

from collections.abc import Mapping
from typing import NamedTuple

from es_dedup.documents import Record, Rejected
from es_dedup.files.columns import Columns
from es_dedup.files.streams import UNDECODED


class Row(NamedTuple):
    record: Record
    columns: Mapping[str, str]  # for each role that was found, its name in this record
    source: str
    line: int
    pictures: str = ""
    raw: bytes = b""


class Source(NamedTuple):
    name: str  # a path, or `-`
    columns: Columns
    encoding: str | None = None
    sheet: str | None = None
    folder: str = ""  # the input folder that it was found in

    def reject(self, line: int, cause: str, raw: str) -> Rejected:
        content = raw.replace(UNDECODED, "").rstrip("\r\n")
        return Rejected(f"{self.name}, line {line}: {cause}", content)
