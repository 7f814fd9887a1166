"""JSON Lines and JSON. People give both either extension, so the content tells them apart."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from itertools import groupby, islice
from operator import getitem
from typing import IO, Any, NamedTuple

import msgspec

from es_dedup.documents import Record, Rejected
from es_dedup.errors import InputError, spelled
from es_dedup.files import limits
from es_dedup.files.shapes import ENVELOPES, opened
from es_dedup.files.source import Lines, Row, Source
from es_dedup.files.streams import MARK_UNDECODED, UNDECODED, Stream, open_stream, undecodable
from es_dedup.turns import is_chat

_BLOCK = 1 << 18
SPACE = re.compile(r"[\s\ufeff]*")
# An object that goes on past its first line. A cut line of JSON Lines is followed by a new `{`.
_OPEN_ENDED = re.compile(r"\s*+\{[^\r\n]*(?:(?<=[{\[])[ \t]*+[\r\n]|,[ \t]*+[\r\n]\s*+(?!\{))")
_SECOND_LINE = re.compile(r"[\s\ufeff]*+[^\n]*+\n[\s\ufeff]*+.")
_LIST_OF_RECORDS = re.compile(r'\s*\[\s*(?:[{"]|\]\s*$)')

_Found = tuple[int, Any, bytes]  # a line number, a value, and the line if it holds just that


class Item(NamedTuple):
    """A value of a file, as it is spelled there."""

    number: int
    value: Any
    gap: str  # all that lies between the last value and this one
    text: str


class _Unbounded(float):
    """NaN or infinity in a JSON file, where Python puts them. It is written back as it was."""


# msgspec is quick, and exact with long integers. The standard parser takes what it refuses: NaN,
# lone surrogates and raw control characters.
_parse = msgspec.json.Decoder().decode
LENIENT = json.JSONDecoder(strict=False, parse_constant=_Unbounded)


def read(source: Source) -> Iterator[Row | Lines | Rejected]:
    with open_stream(source.name, source.encoding) as stream:
        yield from read_stream(source, stream)


def read_stream(source: Source, stream: Stream) -> Iterator[Row | Lines | Rejected]:
    if is_spread(stream.head_text):
        found = ((item.number, item.value, b"") for item in Scanner(source, stream).items())
        yield from _rows(source, _unwrapped(source, found))
        return
    is_utf8 = stream.encoding.startswith("utf-8")
    lines = _utf8_lines(stream) if is_utf8 else stream.lines(source.name)
    values = _values(source, stream.encoding, lines, 1)
    start = list(islice(values, 2))
    yield from _rows(source, _unwrapped(source, iter(start)))
    if is_utf8 and len(start) == 2:
        yield from _blocks(source, stream.bytes, start[1][0] + 1)
    else:
        yield from _rows(source, values)


def is_utf8_lines(stream: Stream) -> bool:
    """Does its start show that each line is a record, so that it may be cut at any line's end?"""
    return stream.encoding.startswith("utf-8") and _is_one_a_line(stream.head_text)


def has_utf8_lines(source: Source) -> bool:
    with open_stream(source.name, source.encoding) as stream:
        return is_utf8_lines(stream)


def is_one_a_line(source: Source) -> bool:
    with open_stream(source.name, source.encoding) as stream:
        return _is_one_a_line(stream.head_text)


def _is_one_a_line(head: str) -> bool:
    return bool(_SECOND_LINE.match(head)) and not is_spread(head)  # one alone may be a wrapper


def read_block(source: Source, block: bytes, line: int) -> Iterator[Row | Lines | Rejected]:
    """Whole lines in UTF-8, of which the first has this number."""
    return _blocks(source, io.BytesIO(block), line)


def record_of(raw: bytes) -> Record:
    """The record that a document's `raw` holds."""
    try:
        value: Record | str = _parse(raw)
    except ValueError:
        value = LENIENT.decode(raw.decode().lstrip("\ufeff").strip())
    return {"text": value} if isinstance(value, str) else value


def is_spread(head: str) -> bool:
    has_only_returns = "\n" not in head and "\r" in head.strip()
    return bool(_LIST_OF_RECORDS.match(head) or _OPEN_ENDED.match(head) or has_only_returns)


def _rows(source: Source, values: Iterable[_Found]) -> Iterator[Row | Rejected]:
    name, of_keys = source.name, source.columns.of_keys
    for line, value, raw in values:
        if type(value) is str:
            value = {"text": value}
        if type(value) is Rejected:
            yield value
        elif type(value) is not dict:
            yield Rejected(f"{name}, line {line}: expected a JSON object or string", value)
        elif limits.too_deep(value):
            yield source.reject(line, limits.TOO_DEEP, to_json(value).decode())
        else:
            yield Row(value, of_keys(_names(value)), name, line, "", raw)


def _blocks(source: Source, file: IO[bytes], line: int) -> Iterator[Row | Lines | Rejected]:
    """Many lines at a time. A block with anything unusual in it is read line by line."""
    while block := file.read(_BLOCK):
        lines = io.BytesIO(block).readlines()
        if not block.endswith(b"\n"):
            lines[-1] += file.readline(limits.MAX_RECORD)
        if records := _ordinary(lines):
            at, is_plain = 0, ENVELOPES.isdisjoint(set().union(*records))
            for keys, run in groupby(records, tuple if is_plain else _names):
                some, columns = list(run), source.columns.of_keys(keys)
                yield Lines(some, columns, source.name, line + at, lines[at : at + len(some)])
                at += len(some)
        else:
            yield from _rows(source, _values(source, "utf-8", lines, line))
        line += len(lines)


def _names(record: Record) -> tuple[str, ...]:
    return tuple(opened(record))


def _ordinary(lines: list[bytes]) -> list[dict[str, Any]] | None:
    try:
        records = list(map(_parse, lines)) if len(lines[-1]) < limits.MAX_RECORD else []
    except (ValueError, RecursionError):
        return None
    return records if set(map(type, records)) == {dict} and not limits.too_deep(*records) else None


def _utf8_lines(stream: Stream) -> Iterator[bytes]:
    return iter(partial(stream.bytes.readline, limits.MAX_RECORD), b"")


def _values(
    source: Source, encoding: str, lines: Iterable[bytes | str], first: int
) -> Iterator[_Found]:
    for line, raw in enumerate(lines, first):
        if len(raw) >= limits.MAX_RECORD:
            raise limits.too_large(source.name, line)
        if raw.isspace():
            continue
        try:
            value = _parse(raw)
        except (ValueError, RecursionError):
            text = raw if isinstance(raw, str) else raw.decode("utf-8", MARK_UNDECODED)
            if not (text := text.lstrip("\ufeff").strip()):
                continue
            value = _parse_leniently(source, encoding, line, text)
            if type(raw) is bytes:
                raw = raw.removeprefix(BOM_UTF8)
        yield line, value, raw if isinstance(raw, bytes) else raw.encode(errors="replace")


def _parse_leniently(source: Source, encoding: str, line: int, text: str) -> Any:
    if UNDECODED in text:
        return source.reject(line, undecodable(encoding), text)
    try:
        return LENIENT.decode(text)
    except (ValueError, RecursionError) as error:
        hint = f". If the file is not JSON Lines, pass {spelled('format')}" if line == 1 else ""
        return source.reject(line, _cause(error) + hint, text)


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return limits.TOO_DEEP
    return f"not valid JSON ({getattr(error, 'msg', str(error)).removesuffix(' at')})"


def _unwrapped(source: Source, values: Iterator[_Found]) -> Iterator[_Found]:
    """Where the whole file is one object like {"data": [records]}, its records, counted from 1."""
    start = list(islice(values, 2))
    if len(start) == 1 and (path := wrapped_at(source, start[0][1])) is not None:
        records = reduce(getitem, path, start[0][1])
        start = [(number, record, b"") for number, record in enumerate(records, 1)]
    yield from start
    yield from values


def wrapped_at(source: Source, value: Any, depth: int = 3) -> tuple[str, ...] | None:
    """The names that lead to a wrapper's list of records."""
    if type(value) is list:
        return () if value and type(value[0]) is dict else None
    if type(value) is not dict or not depth:
        return None
    has_main = source.columns.has_main
    own = opened(value)
    if has_main([key for key in own if type(own[key]) is not list or is_chat(own[key])]):
        return None
    found = [
        (name, *path)
        for name, child in value.items()
        if (path := wrapped_at(source, child, depth - 1)) is not None
        and has_main(_names(reduce(getitem, path, child)[0]))
    ]
    return found[0] if len(found) == 1 else None


class Scanner:
    """Values that are spread over lines or held in a list, parsed one at a time."""

    def __init__(self, source: Source, stream: Stream) -> None:
        self._source, self._stream = source, stream
        self._text = ""
        self._at = 0
        self._line = 1
        self._number = 0
        self._gap: list[str] = []

    def items(self) -> Iterator[Item]:
        if self._peek() != "[":
            while self._peek():
                yield self._item()
            return
        self._skip(self._at + 1)
        while self._peek() != "]":
            yield self._item()
            if (sign := self._peek()) not in (",", "]"):
                raise self._fault(self._line, "not valid JSON (Expecting ',' or ']')")
            self._skip(self._at + (sign == ","))
        self._skip(self._at + 1)
        if self._peek():
            raise self._fault(self._line, "not valid JSON (more follows the list of records)")

    def gap(self) -> str:
        """What was passed over since the last item."""
        return "".join(self._gap)

    def _peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while True:
            self._skip(SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._fill():
                return self._text[self._at : self._at + 1]

    def _item(self) -> Item:
        while True:
            try:
                value, end = LENIENT.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut and self._fill()):
                    line = self._line + self._text.count("\n", self._at, error.pos)
                    raise self._fault(line, _cause(error)) from None
            except (ValueError, RecursionError) as error:
                raise self._fault(self._line, _cause(error)) from None
            else:
                if end < len(self._text) or not self._fill():
                    break
        if UNDECODED in (text := self._text[self._at : end]):
            value = self._source.reject(self._line, undecodable(self._stream.encoding), text)
        # Records that share a line still get their own number.
        self._number = max(self._line, self._number + 1)
        item = Item(self._number, value, self.gap(), text)
        self._gap.clear()
        self._advance(end)
        return item

    def _skip(self, end: int) -> None:
        self._gap.append(self._text[self._at : end])
        self._advance(end)

    def _fill(self) -> bool:
        """Read on, at least doubling what is held, so that a long value is parsed few times."""
        held = len(self._text) - self._at
        if held >= limits.MAX_RECORD:
            raise limits.too_large(self._source.name, self._line)
        more = self._stream.text.read(min(max(held, limits.MIB), limits.MAX_RECORD - held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _fault(self, line: int, cause: str) -> InputError:
        """After a fault there is no telling where the next record starts."""
        if UNDECODED in self._text:
            cause = undecodable(self._stream.encoding)
        return InputError(f"{self._source.name}, line {line}: {cause}")


def _encodable(value: Any) -> Any:
    if isinstance(value, _Unbounded):
        return msgspec.Raw(json.dumps(value))
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


_encode = msgspec.json.Encoder(enc_hook=_encodable, decimal_format="number").encode


def to_json(value: Any) -> bytes:
    """One line of JSON, with Chinese unescaped."""
    try:
        return _encode(value)
    except UnicodeEncodeError:  # a lone surrogate, which only an escape can hold
        text = json.dumps(value, ensure_ascii=False, default=_encodable, separators=(",", ":"))
        return text.encode("utf-8", "backslashreplace")


def says(line: bytes, record: Record) -> bool:
    """Does a record still hold what its line does?"""
    try:
        return bool(_parse(line) == record)
    except ValueError:
        return False


def write_lines(file: IO[bytes], lines: Iterable[bytes]) -> None:
    file.writelines(line if line.endswith(b"\n") else line + b"\n" for line in lines)


def write_list(file: IO[bytes], lines: Iterable[bytes]) -> None:
    file.write(b"[")
    for position, line in enumerate(lines):
        file.write((b",\n" if position else b"\n") + line.strip())
    file.write(b"\n]\n")
