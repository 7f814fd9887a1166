"""A JSON file less some records, or with other values. All else stays as it is spelled."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from es_dedup.documents import Record
from es_dedup.files import json_files
from es_dedup.files.editing import Staying, is_blank, open_copy
from es_dedup.files.json_files import LENIENT, SPACE, Item, Scanner, to_json
from es_dedup.files.source import Source
from es_dedup.files.streams import open_stream
from es_dedup.files.twin_codes import AS_GIVEN

_BETWEEN = re.compile(r"[\s,:]*")
_MARKS = "dedup"  # `dedup.group` goes inside the object of this name


class _Member(NamedTuple):
    """Of an object or a list, with where its value stands in the text."""

    name: str
    value: Any
    start: int
    end: int


def copy(source: Source, file: IO[bytes], staying: Staying) -> None:
    with open_copy(source, file) as (stream, output):
        if json_files.is_utf8_lines(stream):
            file.writelines(_utf8_lines(stream.bytes, staying))
        elif json_files.is_spread(stream.head_text):
            scanner = Scanner(source, stream)
            items, is_wrapper = _unwrapped(source, scanner.items(), staying, output.encoding)
            output.writelines(_joined(items, None if is_wrapper else staying, output.encoding))
            output.write(scanner.gap())
        else:
            is_utf8 = output.encoding == "utf-8"  # where a bare CR ends no line
            own = (each.decode("utf-8", "surrogateescape") for each in stream.bytes)
            output.writelines(
                _lines(source, own if is_utf8 else stream.text, staying, output.encoding)
            )


def append(source: Source, file: IO[bytes], staying: Staying) -> None:
    """Just the records of a file with `is_utf8_lines`, to be joined with those of others."""
    with open_stream(source.name, source.encoding) as stream:
        kept = _utf8_lines(stream.bytes, staying, keeps_blanks=False)
        json_files.write_lines(file, (raw.removeprefix(BOM_UTF8) for raw in kept))


def _utf8_lines(
    lines: Iterable[bytes], staying: Staying, *, keeps_blanks: bool = True
) -> Iterator[bytes]:
    """`_lines` with no decoding, for by far the commonest file."""
    for line, raw in enumerate(lines, 1):
        if (changes := staying.take(line)) is not None:
            yield extended(raw, changes) if changes else raw
        elif keeps_blanks and not raw.startswith(b"{") and is_blank(raw.decode(errors="replace")):
            yield raw


def _lines(source: Source, lines: Iterable[str], staying: Staying, codec: str) -> Iterator[str]:
    rest, start, filled = iter(lines), [], list[str]()
    while len(filled) < 2 and (text := next(rest, None)) is not None:
        start.append(text)
        filled += [] if is_blank(text) else [text]
    if len(filled) == 1 and (wrapper := _wrapper(source, "".join(start), staying, codec)):
        yield wrapper
        return
    for line, text in enumerate(chain(start, rest), 1):
        if (changes := staying.take(line)) is not None:
            yield _patched(text, changes, codec)
        elif is_blank(text):
            yield text


def _unwrapped(
    source: Source, items: Iterator[Item], staying: Staying, codec: str
) -> tuple[Iterable[Item], bool]:
    """The items; or the only one, edited already, if it is a wrapper."""
    start = list(islice(items, 2))
    if len(start) == 1 and (wrapper := _wrapper(source, start[0].text, staying, codec)):
        return [start[0]._replace(text=wrapper)], True
    return chain(start, items), False


def _wrapper(source: Source, text: str, staying: Staying, codec: str) -> str | None:
    """The text with its list of records edited, if it is one like {"data": [records]}."""
    at, path = _skipped(text), None
    with suppress(ValueError, RecursionError):
        path = json_files.wrapped_at(source, LENIENT.raw_decode(text, at)[0])
    if path is None:
        return None
    for name in path:
        at = {member.name: member.start for member in _members(text, at)}[name]
    items, end = [], 0
    for number, member in enumerate(_members(text, at), 1):
        items.append(Item(number, None, text[end : member.start], text[member.start : member.end]))
        end = member.end
    return "".join(_joined(items, staying, codec)) + text[end:]


def _joined(items: Iterable[Item], staying: Staying | None, codec: str) -> Iterator[str]:
    """The first item's gap opens the list, and each later one's holds a comma."""
    is_empty = True
    for position, item in enumerate(items):
        if not position:
            yield item.gap
        if (changes := staying.take(item.number) if staying else {}) is not None:
            yield ("" if is_empty else item.gap) + _patched(item.text, changes, codec)
            is_empty = False


def extended(raw: bytes, changes: Record) -> bytes:
    """A line in UTF-8 with new or further values."""
    start, brace, end = raw.rpartition(b"}")
    is_object = brace and not end.strip() and not start.rstrip().endswith(b"{")
    if is_object and _MARKS.encode() not in raw and list(more := _nested(changes)) == [_MARKS]:
        return b"%s,%s%s" % (start, to_json(more)[1:], end)  # no need to parse it
    text = _patched(raw.decode("utf-8", "surrogateescape"), changes, "utf-8")
    return text.encode("utf-8", "surrogateescape")


def changed(record: Record, changes: Record) -> Record:
    """The record that `extended` writes."""
    own, more = record.get(_MARKS, {}), _nested(changes)
    if more.keys() == changes.keys() or not isinstance(own, Mapping):
        return {**record, **changes}
    return {**record, **more, _MARKS: {**own, **more[_MARKS]}}


def _nested(changes: Record) -> dict[str, Any]:
    more: dict[str, Any] = {}
    for name, value in changes.items():
        if name.startswith(f"{_MARKS}."):
            more.setdefault(_MARKS, {})[name.removeprefix(f"{_MARKS}.")] = value
        else:
            more[name] = value
    return more


def _patched(text: str, changes: Record, codec: str) -> str:
    """One record's text, with any space around it."""
    if not changes:
        return text
    old, end = LENIENT.raw_decode(text, start := _skipped(text))
    new: Any = changed({"text": old} if type(old) is str else old, changes)
    if type(old) is str and len(new) == 1:
        new = new["text"]
    return text[:start] + _respelled(text[start:end], old, new, codec) + text[end:]


def _respelled(text: str, old: Any, new: Any, codec: str) -> str:
    """`new` as JSON, in the words of `text` wherever it agrees with `old`."""
    if new is old or (type(new) is type(old) and _spelled(new, codec) == _spelled(old, codec)):
        return text
    if not (old and type(old) is dict and isinstance(new, Mapping) and old.keys() <= new.keys()):
        return _spelled(new, codec)
    pieces, at = [], 0
    for name, value, start, end in _members(text, 0):
        own = text[start:end]
        is_same = new[name] is old[name]
        pieces += [text[at:start], own if is_same else _respelled(own, value, new[name], codec)]
        at = end
    further = {name: value for name, value in new.items() if name not in old}
    return "".join([*pieces, text[at:-1], "," + _spelled(further, codec)[1:] if further else "}"])


def _spelled(value: Any, codec: str) -> str:
    text = to_json(value).decode()
    try:
        text.encode(codec, AS_GIVEN)
    except UnicodeEncodeError:
        return "".join(json.dumps(each)[1:-1] if each > "~" else each for each in text)
    return text


def _members(text: str, at: int) -> Iterator[_Member]:
    """Of the valid object or list that starts at `at`."""
    is_object, at = text[at] == "{", _skipped(text, at + 1)
    while text[at] not in "}]":
        name = ""
        if is_object:
            name, at = LENIENT.raw_decode(text, at)
            at = _skipped(text, at, _BETWEEN)
        value, end = LENIENT.raw_decode(text, at)
        yield _Member(name, value, at, end)
        at = _skipped(text, end, _BETWEEN)


def _skipped(text: str, at: int = 0, space: re.Pattern[str] = SPACE) -> int:
    return found.end() if (found := space.match(text, at)) else at
