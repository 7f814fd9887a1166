"""The one document type that flows through readers, methods, stores and writers."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import PurePath
from typing import Any, NamedTuple

from es_dedup import turns
from es_dedup.errors import InputError

Record = Mapping[str, Any]

RESERVED_ID = "es-dedup:lease"
CONSTANT = "=."  # a path that starts so stands for the rest of itself, in any record


class Fields(NamedTuple):
    """Where a record keeps each thing that a method may read, as dotted paths."""

    id: str = "id"
    text: str = "text"
    title: str = "title"
    category: str = "category"
    subject: str = "subject"
    options: str = "options"
    priority: str = "priority"
    answer: str = "answer"


DEFAULT_FIELDS = Fields()
STRING_FIELDS = Fields(id="")  # marks a bare string, which is held as {"text": string}


@dataclass(slots=True, eq=False)
class Document:
    """A user's record, untouched, with what the library has worked out about it."""

    record: Record
    fields: Fields = DEFAULT_FIELDS
    source: str = ""  # the file that it came from
    line: int = 0  # its line or row there, from 1
    pictures: str = ""  # <img> tags for pictures that the file holds outside the record
    raw: bytes = b""  # its line in JSON Lines, which is what is written back
    # In an index: a whole file's full path, or the attached source that alone may delete it.
    owner: str = ""

    # Set by `es_dedup.records.intake`.
    id: str = ""
    text: str = ""
    rank: float = 0.0  # among copies the highest rank is kept,
    arrival: int = 0  # and among equal ranks the earliest arrival

    # Set by `Method.sign`, and stored with the document.
    label: str = ""  # its class in the summary
    payload: bytes = b""  # what is too costly to compute twice, such as vectors

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle's own way is slow with slots, and leaves a copy in UTF-8 inside each text."""
        values = list(_VALUES(self))
        record, path, text = self.record, self.fields.text, self.text
        values[_FIELDS] = tuple(self.fields)
        if type(record) is dict and record.get(path) is text:
            values[_RECORD] = {**record, path: _SAME_TEXT}
        values[_TEXT] = text.encode("utf-8", "surrogatepass")
        return _unpickled, tuple(values)

    @property
    def given(self) -> Any:
        """What the caller passed: a string, a mapping, or the object that the record stands for."""
        record = self.record
        return getattr(record, "__wrapped__", record) if self.fields.id else record["text"]

    @property
    def title(self) -> str:
        title = value_at(self.record, self.fields.title)
        if title is None:
            return ""
        return title if isinstance(title, str) else "\n".join(leaves(title))

    @property
    def place(self) -> tuple[float, int]:
        """Its turn: a document can only be a duplicate of a keeper with a lower place."""
        return -self.rank, self.arrival

    @property
    def origin(self) -> str:
        """Where the user can find it, for messages."""
        if self.source:
            return f"{self.source}, line {self.line}"
        return f"document {self.id!r}" if self.id else f"record {self.line}"

    def text_at(self, path: str) -> str:
        """The value at `path` as text: empty when absent or null, one line for each list item."""
        if type(value := self.record.get(path)) is str:
            return value
        if "," in path and path not in self.record and not path.startswith(CONSTANT):
            values = [value_at(self.record, each) for each in paths_in(self.record, path)]
            return "\n".join([text for each in values for text in _texts(each) if text])
        value = value_at(self.record, path)
        if isinstance(value, str):
            return value
        if value is None:
            return ""
        if turns.is_chat(value):
            return "\n".join(turns.text_of(value))
        items = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(item, Mapping | list | bytes) for item in items):
            inside = [f"{path}.{name}" for name in value][:5] if type(value) is dict else []
            advice = f". Name a field inside it: {', '.join(inside)}" * bool(inside)
            raise InputError(f"{self.origin}: the field {path!r} does not hold text{advice}")
        # NaN, which differs from itself, is how data frames spell an empty cell.
        return "\n".join(str(item) for item in items if item is not None and item == item)

    def lacks(self, path: str, advice: str) -> InputError:
        found = ", ".join(map(str, list(self.record)[:20])) or "none"
        return InputError(f"{self.origin}: no field {path!r}. Its fields: {found}. {advice}")

    def text_with_options(self) -> str:
        """One stem with other options is another question."""
        text, options = self.text_at(self.fields.text), value_at(self.record, self.fields.options)
        return "\n".join([text, *leaves(options)]) if options and text.strip() else text


class FileRecord(dict[str, Any]):
    """A file that is one document. Its id is its path as given, which other files may have too."""

    __slots__ = ()


class Rejected(NamedTuple):
    """A record that could not be used. It stops the run unless the user sets such records aside."""

    message: str  # names the file and line
    content: Any  # the record, or the raw text where it could not be parsed


def path_id(path: str) -> str:
    """An archive made on Chinese Windows unpacks to names that are not UTF-8."""
    plain = path if "://" in path else PurePath(path).as_posix()
    return os.fsencode(plain).decode("utf-8", "backslashreplace")


def value_at(record: Any, path: str, default: Any = None) -> Any:
    """Follow a dotted path as OpenSearch does: keys may hold dots, and lists are looked into.

    Paths joined by commas give a list of their values.
    """
    if type(record) is not dict:
        if isinstance(record, list):
            found = [value_at(item, path, _ABSENT) for item in record]
            return [value for value in found if value is not _ABSENT] or default
        if not isinstance(record, Mapping):
            return default
    if path in record:
        return record[path]
    if "." not in path and "," not in path:
        return default
    if path.startswith(CONSTANT):
        return path.removeprefix(CONSTANT)
    if "," in path and len(paths := paths_in(record, path)) > 1:
        found = [value_at(record, each, _ABSENT) for each in paths]
        return [value for value in found if value is not _ABSENT] or default
    dot = path.find(".")
    while dot >= 0:
        value = value_at(record.get(path[:dot]), path[dot + 1 :], _ABSENT)
        if value is not _ABSENT:
            return value
        dot = path.find(".", dot + 1)
    return default


def paths_in(record: Container[str], joined: str) -> list[str]:
    """The paths that commas join. A comma may also be part of one of the record's names."""
    paths = joined.split(",")
    start = 0
    while start < len(paths) - 1:
        if paths[start] not in record:
            for end in range(len(paths), start + 1, -1):
                if (name := ",".join(paths[start:end])) in record:
                    paths[start:end] = [name]
                    break
        start += 1
    return [joined] if joined in record else paths


def leaves(value: Any) -> Iterator[str]:
    """Every plain value inside a value, as text."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    elif value is not None and value == value:
        yield str(value)


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, str):
        return (value,)
    return turns.text_of(value) if turns.is_chat(value) else leaves(value)


def has_field(record: Record, path: str) -> bool:
    return value_at(record, path, _ABSENT) is not _ABSENT


def _unpickled(record: Any, fields: tuple[str, ...], *others: Any) -> Document:
    document = Document(record, Fields._make(fields), *others)
    document.text = others[_TEXT - 2].decode("utf-8", "surrogatepass")
    if type(record) is dict and record.get(document.fields.text) is _SAME_TEXT:
        record[document.fields.text] = document.text
    return document


_ABSENT = object()
_SAME_TEXT = ...  # no record holds this, and it unpickles as itself
_RECORD, _FIELDS, _TEXT = map(Document.__slots__.index, ("record", "fields", "text"))
_VALUES = attrgetter(*Document.__slots__)
