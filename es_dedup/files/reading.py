"""Paths to documents."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from es_dedup.documents import Document, Rejected
from es_dedup.errors import SettingsError
from es_dedup.files import columnar
from es_dedup.files.columns import Columns, DocumentColumns, FieldSettings
from es_dedup.files.formats import COLUMNAR
from es_dedup.files.inputs import Input, Paths, find_inputs
from es_dedup.files.pieces import Cutter, Piece
from es_dedup.files.readers import as_documents, rows_of
from es_dedup.files.source import Lines, Row, Source


class Reading(Iterator[Document | Rejected]):
    """The records of some files: one by one, or as pieces for several processes."""

    def __init__(self, inputs: Sequence[Input], how: Source, verbatim: bool = True) -> None:
        self.inputs, self.how, self._verbatim = inputs, how, verbatim
        self._documents = as_documents(_rows(inputs, how), verbatim)
        self._has_begun = False

    def __iter__(self) -> Iterator[Document | Rejected]:
        self._has_begun = True
        return self._documents  # a loop then calls no Python for each record

    def __next__(self) -> Document | Rejected:
        return next(iter(self))

    @property
    def size(self) -> int:
        """The inputs' bytes on disk; 0 if one is a pipe."""
        is_known = all(each.status for each in self.inputs)
        return sum(each.size for each in self.inputs) if is_known else 0

    def pieces(self) -> Iterator[Piece] | None:
        """In order, they hold what iterating would give. None once that has begun."""
        return None if self._has_begun else Cutter(self.inputs, self.how).pieces()

    def under(self, settings: FieldSettings) -> "Reading":
        """Find headers and columns by these settings, unless begun. An output then does too."""
        if not self._has_begun:
            self.how = self.how._replace(columns=DocumentColumns(settings))
            self._documents = as_documents(_rows(self.inputs, self.how), self._verbatim)
        return self


def read_documents(
    paths: Paths,
    settings: FieldSettings | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    verbatim: bool = True,
) -> Reading:
    """The records of files and folders, streamed. `-` is standard input.

    Without `verbatim`, JSON Lines take half the memory, and documents do not hold their lines.
    """
    how = Source("", DocumentColumns(settings), encoding, sheet)
    return Reading(find_inputs(paths, format), how, verbatim)


def read_rows(
    paths: Paths,
    headers: Mapping[str, Sequence[str]],
    *,
    named: Mapping[str, str] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Row | Rejected]:
    """The records of files that hold something other than documents.

    `headers` gives each role's usual column names, best first, and `named` the user's own.
    """
    how = Source("", Columns(headers, named or {}), encoding, sheet)
    rows = _rows(find_inputs(paths, format), how)
    return (row for some in rows for row in (some.rows() if isinstance(some, Lines) else [some]))


def _rows(inputs: Sequence[Input], how: Source) -> Iterator[Row | Lines | Rejected]:
    """Check now what can be, and read when asked."""
    try:
        "".encode(how.encoding or "utf-8")  # refuses codecs such as zip, which give no text
    except LookupError:
        raise SettingsError(f"unknown encoding {how.encoding!r}; try gb18030 or big5") from None
    for given in inputs:
        if given.kind in COLUMNAR:
            columnar.require(given.name)
    return chain.from_iterable(rows_of(given, how) for given in inputs)
