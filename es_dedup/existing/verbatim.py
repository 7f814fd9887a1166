"""Source documents as the text that the server stores. Parsed, `1.10` would come back as `1.1`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from opensearchpy.exceptions import SerializationError

_SOURCE = '"_source":'
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class VerbatimSources:
    """Stands in for the client's deserializer, and leaves each `_source` as a string."""

    def loads(self, answer: str, mimetype: str | None = None) -> Any:
        # Inside a string the second quote would be escaped, so each find is the server's own key.
        parts, at = [], 0
        try:
            while (found := answer.find(_SOURCE, at)) >= 0:
                start = found + len(_SOURCE)
                end = _skip(answer, _value(answer, start)[1])
                parts += [answer[at:start], json.dumps(answer[start:end], ensure_ascii=False)]
                at = end
            return json.loads("".join([*parts, answer[at:]]))
        except ValueError as error:
            raise SerializationError(error) from None

    def dumps(self, answer: Any, indent: int | None = None) -> str:
        """The way back from `loads`."""
        separators = (",", ": ") if indent else (",", ":")
        text = json.dumps(answer, ensure_ascii=False, indent=indent, separators=separators)
        parts, at = [], 0
        while (found := text.find(_SOURCE, at)) >= 0:
            start = found + len(_SOURCE)
            source, end = _value(text, start)
            parts += [text[at:start], source]
            at = end
        return "".join([*parts, text[at:]])


def merged(text: str, members: Mapping[str, Any]) -> str:
    """The JSON object `text` with these members laid over it, and every other character kept."""
    for name, value in members.items():
        spans, end = _members(text)
        written = json.dumps(value, separators=(",", ":"))
        if name in spans:
            start, end = spans[name]
            if isinstance(value, Mapping) and text[start] == "{":
                written = merged(text[start:end], value)
        else:
            start, written = end, f"{',' if spans else ''}{json.dumps(name)}:{written}"
        text = text[:start] + written + text[end:]
    return text


def _members(text: str) -> tuple[dict[str, tuple[int, int]], int]:
    """Where each value of an object starts and ends, and where a new member would go."""
    spans = {}
    at = end = _skip(text, 0) + 1
    while text[at := _skip(text, at)] != "}":
        name, at = _value(text, at + (text[at] == ","))
        start = _skip(text, _skip(text, at) + 1)
        at = end = _value(text, start)[1]
        spans[name] = (start, end)
    return spans, end


def _value(text: str, at: int) -> tuple[Any, int]:
    return _DECODER.raw_decode(text, _skip(text, at))


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    assert space
    return space.end()
