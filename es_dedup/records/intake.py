"""From what the user gave to checked documents, each with an id, a text and a rank."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from es_dedup.documents import (
    CONSTANT,
    DEFAULT_FIELDS,
    RESERVED_ID,
    STRING_FIELDS,
    Document,
    Fields,
    Record,
    Rejected,
    has_field,
    value_at,
)
from es_dedup.errors import DedupError, InputError, SettingsError, spelled
from es_dedup.files import Piece, Reading, from_table
from es_dedup.files.columns import shared_columns, stem
from es_dedup.files.frames import from_object
from es_dedup.files.shapes import opened
from es_dedup.methods.base import Method, require_text
from es_dedup.records.fields import FieldUse, Use
from es_dedup.records.lasting import MAX_ID_BYTES as MAX_ID_BYTES
from es_dedup.records.lasting import Seen, Stored, made_id, scoped_id, told_apart
from es_dedup.records.ranking import UNRANKED, Ranking
from es_dedup.records.scope import Scope
from es_dedup.results import Progress, Summary, no_progress
from es_dedup.settings import Settings
from es_dedup.support.spool import Spool

Records = Iterable[str | Record | Document | Rejected]  # or a pandas, Polars or Arrow table
OnReject = Callable[[Rejected], None]
T = TypeVar("T")

MAX_CHARACTERS = 20_000_000  # the longest novels fit, and one document still fits one request
_HELD_CHARACTERS = 4_000_000
_UNNAMED = {f"{role}_field": None for role in Fields._fields}


class Findings(NamedTuple):
    """What an intake has learnt from one piece of the input."""

    use: Use
    size: int  # the piece's
    accepted: int
    rejected: list[Rejected]
    any_ranked: bool
    day_first: bool | None


class Intake:
    """Checks records one by one. A bad one stops the run, or goes to `on_reject` if given."""

    def __init__(
        self,
        settings: Settings,
        method: Method[Any] | None = None,
        on_reject: OnReject | None = None,
        *,
        text_of: Callable[[Document], str] | None = None,
        is_query: bool = False,
        is_reference: bool = False,
        guesses_text: bool = True,
        stored: Stored | None = None,
    ) -> None:
        """With no `method`, a text is what `text_of` gives, or else the text field's.

        A query is not ranked, and may lack the fields that are ignored.
        A reference set may lack the fields that are named, and its documents stay untouched.
        Unless `guesses_text`, it must have the named text field. `stored` looks ids up in an index.
        """
        self.rejected = 0
        self.finished = False
        self._set_aside: list[Rejected] = []
        keep = "first" if is_query or not method else settings.keep or method.default_keep
        self.ranking = Ranking(keep)
        self._first_message = ""
        self._settings, self._on_reject, self._stored = settings, on_reject, stored
        self._text_of = method.text_of if method else text_of or Document.text_with_options
        self._checks = [method.check] if method else [] if text_of else [require_text]
        if method and (scope := Scope(settings)):
            self._checks.append(scope.check)
        self._any_ranked, self._accepted = False, 0
        self._use = FieldUse(settings, method.further_fields() if method else ())
        self._columns = shared_columns(settings)
        self._is_query, self._is_reference = is_query, is_reference
        self._guesses_text = guesses_text
        self._usual = shared_columns(settings.model_copy(update=_UNNAMED))
        self._needs_id = bool(settings.id_field) and not is_reference
        self._named = settings.named_fields
        self._subject, self._ranks = settings.subject, bool(self.ranking)

    def numbered(self, records: Records, *, distinct_ids: bool = True) -> Iterator[Document]:
        """A record with no id is named by its file and line, or by its position from 0."""
        seen: dict[str, tuple[str, int]] = {}

        def identify(document: Document) -> None:
            _name(document)
            earlier = seen.get(document.id)
            if earlier and earlier[0] == document.source:
                raise repeated_id(document, *earlier)
            seen[document.id] = document.source, document.line

        return self._documents(records, identify if distinct_ids else _name)

    def of_piece(self, items: Records, goes_on: bool, first: int = 0) -> Iterator[Document]:
        """For a task. Bad records wait in `findings`, as only the caller knows which is first."""

        def set_aside(bad: Rejected) -> bool:
            self._set_aside.append(bad)
            return not goes_on

        return self._checked(iter(items), _name, set_aside, first or 1)

    def lasting(self, records: Records) -> Iterator[Document]:
        """For an index: a record with no id is named by its file and content, alike on each run."""
        with closing(Seen()) as seen:

            def identify(document: Document) -> None:
                if document.id and self._settings.scope_ids:
                    document.id = scoped_id(document)
                    _check_id(document)
                name = document.id or made_id(document)
                if earlier := seen.earlier(name, document):
                    if document.id:
                        raise repeated_id(document, *earlier[:2])
                    name = f"{name}-{earlier[2] + 1}"
                document.id = name

            documents = told_apart(self._documents(records, identify, lasting=True), self._stored)
            # Nothing is stored until each named field has turned up, however far on that is.
            held: Spool[Document] = Spool(_HELD_CHARACTERS)
            for document in documents:
                held.append(document, len(document.text))
                # A program that adds a few records at a time may well lack a field in some.
                if not (self._use.unseen and document.source):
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

    def findings(self, piece: Piece) -> Findings:
        counts = piece.size, self._accepted, self._set_aside
        return Findings(self._use.findings(), *counts, self._any_ranked, self.ranking.day_first)

    def gather(
        self, results: Iterable[tuple[T, Findings]], progress: Progress = no_progress, size: int = 0
    ) -> Iterator[T]:
        """What tasks made of the pieces, in order. `size` is that of all, if it is known."""
        done = 0
        for made, found in results:
            self._use.absorb(found.use)
            self._any_ranked |= found.any_ranked
            if found.day_first is not None:
                self.ranking.settle(found.day_first, "the input")
            self._accepted = count = self._accepted + found.accepted
            done += found.size
            total = max(count * size // max(done, 1), count) if size else None
            progress("Reading", found.accepted, total)
            for bad in found.rejected:
                self.reject(bad)
            yield made

    def require_any(self) -> None:
        if self.rejected and not self._accepted:
            raise InputError(f"no record could be used. The first: {self._first_message}")

    def require_named(self, reference: "Intake | None" = None) -> None:
        """After the last record: a field that was named and never found is a slip of the pen."""
        self._require_fields()
        absent = self._use.absent() & (reference or self)._use.absent()
        if self._accepted and absent and not self._is_query:
            raise InputError(f"{min(absent)!r} is to be ignored, but no record has such a field")
        if self._accepted and self._settings.keep and self._ranks and not self._any_ranked:
            raise InputError(f"keep is {self._settings.keep!r}, but no record has such a value")

    def report(self, summary: Summary) -> None:
        summary.rejected = self.rejected
        summary.compared, summary.passed_over = self._use.compared(), self._use.compared(False)

    def _require_fields(self) -> None:
        if self._accepted:
            self._use.require_named()

    def _documents(
        self, records: Records, identify: Callable[[Document], None], *, lasting: bool = False
    ) -> Iterator[Document]:
        items = items_of(records, self._settings)
        yield from self._checked(items, identify, self.reject, 1, lasting)
        self.finished = True
        self.require_any()

    def _checked(
        self,
        items: Records,
        identify: Callable[[Document], None],
        stops_at: Callable[[Rejected], bool | None],
        first: int,
        lasting: bool = False,
    ) -> Iterator[Document]:
        for item in self.ranking.settling(self._found(items, first, lasting)):
            if isinstance(item, Document):
                try:
                    self._complete(item)
                    identify(item)
                except InputError as error:
                    item = Rejected(str(error), item.record)
                else:
                    self._accepted += 1
                    yield item
                    continue
            if stops_at(item):
                return

    def _found(self, items: Records, first: int, lasting: bool) -> Iterator[Document | Rejected]:
        """Each record with its fields."""
        given = fields = None
        for number, item in enumerate(items, first):
            if type(item) is dict or not isinstance(item, (Document, Rejected)):
                item = self._document(item, number, lasting)
            if isinstance(item, Document):
                if self._is_reference:
                    item = self._as_reference(item)
                if item.fields is not given:  # readers keep one for records of one shape
                    given = item.fields
                    item.fields = fields = given if self._is_reference else self._as_named(item)
                    self._use.note_shape(item)
                elif fields:
                    item.fields = fields
            yield item

    def _document(self, item: Any, number: int, lasting: bool) -> Document | Rejected:
        if isinstance(item, str):
            return Document({"text": item}, STRING_FIELDS, line=number)
        if type(item) is not dict and not isinstance(item, Mapping):
            if (record := from_object(item)) is None:
                kind = type(item).__name__
                return Rejected(f"record {number} is {kind}, not a string or a mapping", item)
            item = record
        fields, settings = self._columns.fields_of(tuple(opened(item))), self._settings
        # An id replaces what is stored, and a program's `doc_id` may be that of many chunks.
        if (
            lasting
            and fields.id != "id"
            and not settings.id_field
            and has_field(item, settings.fields.text)
        ):
            fields = fields._replace(id="id")
        return Document(item, fields, line=number)

    def _as_named(self, document: Document) -> Fields:
        """A reader that was not given these settings may have chosen other fields."""
        fields, named = document.fields, self._named
        ignored = set(map(stem, self._settings.ignore_fields or ()))
        if not (document.source and (named or ignored)) or document.id:  # as stored, or exported
            return fields
        keys = tuple(opened(document.record))
        own, usual = self._columns.fields_of(keys), self._usual.fields_of(keys)
        paths = []
        for role, read, wanted, plain in zip(Fields._fields, fields, own, usual, strict=True):
            is_ignored = role != "id" and not ignored.isdisjoint(map(stem, read.split(",")))
            is_overruled = role in named and read != f"{wanted}.$oid"
            paths.append(wanted if is_overruled or is_ignored or read == plain else read)
        return fields if paths == list(fields) else Fields._make(paths)

    def _as_reference(self, document: Document) -> Document:
        record, fields = document.record, document.fields
        if fields is STRING_FIELDS:
            return replace(document)
        fields, usual = self._as_named(document), self._usual.fields_of(tuple(opened(record)))
        paths = (
            own if has_field(record, own) else each for own, each in zip(fields, usual, strict=True)
        )
        found = Fields._make(paths)
        return replace(
            document, fields=found if self._guesses_text else found._replace(text=fields.text)
        )

    def _complete(self, document: Document) -> None:
        document.text = text = document.pictures + self._text_of(document)
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"{document.origin}: the text has {len(text):,} characters; "
                f"the limit is {MAX_CHARACTERS:,}"
            )
        for check in self._checks:
            check(document)
        document.id = name = document.id or self._given_id(document)
        if len(name) > MAX_ID_BYTES or not name.isascii():
            _check_id(document)
        if name == RESERVED_ID:
            raise InputError(f"{_where(document)}: the id {RESERVED_ID!r} is reserved")
        if self._use.unseen:
            self._use.note_named(document)
        if self._subject and not value_at(document.record, document.fields.subject):
            document.fields = document.fields._replace(subject=CONSTANT + self._subject)
        document.rank = 0.0
        if self._ranks:
            document.rank = self.ranking(document)
            self._any_ranked |= document.rank != UNRANKED

    def _given_id(self, document: Document) -> str:
        if not document.fields.id:
            return ""
        value = value_at(document.record, document.fields.id)
        if value and type(value) is str:
            return value
        if type(value) is not int and isinstance(value, Mapping | list):
            raise InputError(f"{document.origin}: the id is not a string or a number")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        given = "" if value is None or value != value else str(value)
        if not given and self._needs_id:
            raise InputError(f"{document.origin}: no value in the id field {document.fields.id!r}")
        return given


def items_of(records: Records, settings: Settings) -> Records:
    if isinstance(records, str | bytes | Mapping | os.PathLike):
        raise InputError(
            f"expected a list of records, not one {type(records).__name__}. "
            "Wrap it in a list, or read a file with es_dedup.read_documents"
        )
    if isinstance(records, Reading) and settings.named_fields and not records.how.columns.named:
        return records.under(settings)  # a named column may be what shows where the header is
    if isinstance(records, list | tuple | Iterator):
        return records
    table = from_table(records, settings)
    return records if table is None else table


def repeated_id(document: Document, source: str, line: int) -> DedupError:
    first = _where(Document({}, DEFAULT_FIELDS, source, line))
    message = f"{_where(document)}: the id {document.id!r} was already used at {first}"
    if source == document.source:
        return InputError(message)
    # Not a bad record, which could be set aside: the rest of the file would follow it.
    return SettingsError(
        f"{message}. If ids restart in each file, add {spelled('scope_ids', True)}"
    )


def _name(document: Document) -> None:
    if not document.id:
        source, line = document.source, document.line
        document.id = f"{source}:{line}" if source else str(line - 1)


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
