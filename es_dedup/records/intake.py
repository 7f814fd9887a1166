"""From what the user gave to checked documents, each with an id, a text and a rank."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from typing import Any

from es_dedup.documents import (
    DEFAULT_FIELDS,
    RESERVED_ID,
    STRING_FIELDS,
    Document,
    Record,
    Rejected,
    has_field,
    value_at,
)
from es_dedup.errors import InputError
from es_dedup.methods.base import Method
from es_dedup.records.ranking import UNRANKED, ranking
from es_dedup.settings import Settings
from es_dedup.support.encoding import digest, encode
from es_dedup.support.spool import Spool

Records = Iterable[str | Record | Document | Rejected]  # or a pandas, Polars or Arrow table
OnReject = Callable[[Rejected], None]

MAX_CHARACTERS = 20_000_000  # the longest novels fit, and one document still fits one request
MAX_ID_BYTES = 512  # OpenSearch's limit
_HELD_CHARACTERS = 4_000_000

# RETURNING would make these one statement, and needs a newer SQLite than RHEL 9 has.
_FIRST_TIME = "INSERT OR IGNORE INTO seen VALUES (?, ?, 1)"
_EARLIER = "SELECT origin, times FROM seen WHERE id = ?"
_AGAIN = "UPDATE seen SET times = times + 1 WHERE id = ?"


class Intake:
    """Checks records one by one. A bad one stops the run, or goes to `on_reject` if given."""

    def __init__(
        self,
        settings: Settings,
        method: Method[Any],
        on_reject: OnReject | None = None,
        *,
        copies: bool = False,
    ) -> None:
        """With `copies`, documents that are given stay as they are."""
        self._copies = copies
        self.rejected = 0
        self.finished = False
        self._first_message = ""
        self._settings = settings
        self._method = method
        self._on_reject = on_reject
        self._rank = ranking(settings.keep or method.default_keep)
        self._any_ranked = self._accepted = False
        self._unseen = settings.named_fields

    def numbered(self, records: Records, *, distinct_ids: bool = True) -> Iterator[Document]:
        """A record with no id is named by its file and line, or by its position from 0."""
        seen: dict[str, tuple[str, int]] = {}

        def identify(document: Document) -> None:
            if not document.id:
                source, line = document.source, document.line
                document.id = f"{source}:{line}" if source else str(line - 1)
            if distinct_ids:
                if document.id in seen:
                    raise _repeated(
                        document, _where(Document({}, DEFAULT_FIELDS, *seen[document.id]))
                    )
                seen[document.id] = document.source, document.line

        return self._documents(records, identify)

    def lasting(self, records: Records) -> Iterator[Document]:
        """For an index: a record with no id is named by its file and content, alike on each run."""
        # A private database spills to disk, so memory does not grow with the input.
        with closing(sqlite3.connect("", check_same_thread=False)) as seen:
            seen.execute("CREATE TABLE seen (id PRIMARY KEY, origin, times) WITHOUT ROWID")

            def identify(document: Document) -> None:
                given, record = document.id, getattr(document.record, "identity", document.record)
                name = given or digest(_full_path(document.source) + encode(record))
                origin = _where(document).encode(errors="replace")
                if not seen.execute(_FIRST_TIME, (name, origin)).rowcount:
                    first, times = seen.execute(_EARLIER, (name,)).fetchone()
                    if given:
                        raise _repeated(document, first.decode())
                    seen.execute(_AGAIN, (name,))
                    name = f"{name}-{times + 1}"
                document.id = name

            documents = self._documents(records, identify)
            # Nothing is stored until each named field has turned up, however far on that is.
            held: Spool[Document] = Spool(_HELD_CHARACTERS)
            for document in documents:
                held.append(document, len(document.text))
                # A program that adds a few records at a time may well lack a field in some.
                if not (self._unseen and document.source):
                    break
            else:
                self._require_fields()
            yield from held
            del held
            yield from documents

    def reject(self, bad: Rejected) -> None:
        if self._on_reject is None:
            raise InputError(bad.message)
        self._first_message = self._first_message or bad.message
        self.rejected += 1
        self._on_reject(bad)

    def require_named(self) -> None:
        """After the last record: a field that was named and never found is a slip of the pen."""
        self._require_fields()
        if self._accepted and self._settings.keep and self._rank and not self._any_ranked:
            raise InputError(f"keep is {self._settings.keep!r}, but no record has such a value")

    def _require_fields(self) -> None:
        for role, path in self._unseen.items() if self._accepted else ():
            raise InputError(f"the {role} field is {path!r}, but no record has such a field")

    def _documents(
        self, records: Records, identify: Callable[[Document], None]
    ) -> Iterator[Document]:
        fields = self._settings.fields
        for number, item in enumerate(self._items(records), 1):
            if not isinstance(item, Document) and not isinstance(item, Rejected):
                if isinstance(item, str):
                    item = Document({"text": item}, STRING_FIELDS, line=number)
                elif isinstance(item, Mapping):
                    item = Document(item, fields, line=number)
                else:
                    kind = type(item).__name__
                    item = Rejected(f"record {number} is {kind}, not a string or a mapping", item)
            elif self._copies and isinstance(item, Document):
                item = replace(item)
            if isinstance(item, Document):
                try:
                    self._complete(item)
                    identify(item)
                except InputError as error:
                    item = Rejected(str(error), item.record)
                else:
                    self._accepted = True
                    yield item
                    continue
            self.reject(item)
        self.finished = True
        if self.rejected and not self._accepted:
            raise InputError(f"no record could be used. The first: {self._first_message}")

    def _items(self, records: Records) -> Records:
        if isinstance(records, str | bytes | Mapping | os.PathLike):
            raise InputError(
                f"expected a list of records, not one {type(records).__name__}. "
                "Wrap it in a list, or read a file with es_dedup.read_documents"
            )
        if isinstance(records, list | tuple | Iterator):
            return records
        from es_dedup.files import from_table

        table = from_table(records, self._settings)
        return records if table is None else table

    def _complete(self, document: Document) -> None:
        document.text = document.pictures + self._method.text_of(document)
        if len(document.text) > MAX_CHARACTERS:
            raise InputError(
                f"{document.origin}: the text has {len(document.text):,} characters; "
                f"the limit is {MAX_CHARACTERS:,}"
            )
        self._method.check(document)
        document.id = document.id or self._given_id(document)
        if len(document.id) * 4 > MAX_ID_BYTES or not document.id.isascii():
            _check_id(document)
        if document.id == RESERVED_ID:
            raise InputError(f"{_where(document)}: the id {RESERVED_ID!r} is reserved")
        for role in list(self._unseen) if self._unseen else ():
            path = getattr(document.fields, role)
            if document.fields is STRING_FIELDS or has_field(document.record, path):
                del self._unseen[role]
        if self._rank:
            document.rank = self._rank(document)
            self._any_ranked |= document.rank != UNRANKED

    def _given_id(self, document: Document) -> str:
        if document.fields is STRING_FIELDS:
            return ""
        value = value_at(document.record, document.fields.id)
        if value and type(value) is str:
            return value
        if type(value) is not int and isinstance(value, Mapping | list):
            raise InputError(f"{document.origin}: the id is not a string or a number")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        given = "" if value is None or value != value else str(value)
        if not given and self._settings.id_field:
            raise InputError(f"{document.origin}: no value in the id field {document.fields.id!r}")
        return given


def _check_id(document: Document) -> None:
    try:
        size = len(document.id.encode())
    except UnicodeEncodeError:
        raise InputError(f"{_where(document)}: the id is not valid Unicode") from None
    if size > MAX_ID_BYTES:
        raise InputError(
            f"{_where(document)}: the id has {size} bytes; the limit is {MAX_ID_BYTES}"
        )


def _where(document: Document) -> str:
    return document.origin if document.source else f"record {document.line}"


def _repeated(document: Document, first: str) -> InputError:
    return InputError(f"{_where(document)}: the id {document.id!r} was already used at {first}")


@lru_cache(maxsize=64)
def _full_path(source: str) -> bytes:
    return os.fsencode(os.path.realpath(source) if os.path.exists(source) else source)
