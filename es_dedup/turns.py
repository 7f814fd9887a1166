"""Chats, in the shapes of the usual APIs and data sets, as pieces that can be compared."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

Kind = Literal["text", "data", "media"]

_SPEAKERS = ("role", "from", "speaker")
_ROLES = {
    **dict.fromkeys(["human", "prompter"], "user"),
    **dict.fromkeys(["gpt", "bot", "model", "ai", "function_call", "tool_call"], "assistant"),
    **dict.fromkeys(["observation", "function", "function_response", "tool_response"], "tool"),
    "developer": "system",
}
_SAID = (
    *("reasoning_content", "reasoning", "thinking"),
    *("content", "value", "text", "parts", "refusal"),
)
_CALLS = ("tool_calls", "function_call")
_SHOWN = ("image", "images", "audio", "video", "attachments")
# These differ between true copies. Whatever else a turn holds must be equal.
_IDS = frozenset({"id", "call_id", "tool_call_id", "tool_use_id", "index", "type"})
_INCIDENTAL = re.compile(
    r"(?:message|msg|turn|parent|conversation)_?(?:id|identifier|index)|uuid|idx|cache_control"
    r"|(?:creat|updat)ed?_?(?:at|time|date)?|time(?:stamp)?|date(?:time)?",
    re.IGNORECASE,
)
_CALL_TYPE = re.compile(r"tool_(?:use|call|result)$|^function(?:_call(?:_output)?)?$")
_TEXT_TYPES = (None, "text", "input_text", "output_text")
_MEDIA_WORDS = ("image", "audio", "video", "file", "document", "inline")
_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Piece(NamedTuple):
    role: str
    kind: Kind  # data and media must be equal, and only text is judged
    value: Any


class _Keys(NamedTuple):
    """A turn's keys by what they hold. Most turns of a file have the same."""

    speakers: list[str]
    said: list[str]
    calls: list[str]
    shown: list[str]
    others: list[str]  # which we do not understand


def is_chat(value: Any) -> bool:
    """A list of turns, or one turn."""
    first = value[0] if isinstance(value, list | tuple) and value else value
    return _is_mapping(first) and any(map(first.__contains__, _SPEAKERS))


def pieces(chat: Any) -> Iterator[Piece]:
    return (Piece(*piece) for turn in _turns(chat) for piece in _pieces(turn))


def text_of(chat: Any) -> list[str]:
    return [
        value if isinstance(value, str) else _json(value)
        for turn in _turns(chat)
        for _, kind, value in _pieces(turn)
        if kind != "media"
    ]


def differ_in_key_order(text: str, other: str) -> bool:
    """Do two chats' texts differ only in that, in their lines of data?

    `text_of` may not sort the keys, as stored signatures and decisions are made from its text.
    """
    lines = zip_longest(text.split("\n"), other.split("\n"))
    return text != other and all(a == b or parsed(a) == parsed(b) for a, b in lines)


def media_of(chat: Any) -> list[Any]:
    turns = filter(_may_show, _turns(chat))
    return [value for turn in turns for _, kind, value in _pieces(turn) if kind == "media"]


def _turns(chat: Any) -> Any:
    return [chat] if isinstance(chat, Mapping) else chat


def _may_show(turn: Any) -> bool:
    if not _is_mapping(turn):
        return False
    _, said, calls, shown, _ = _keys(tuple(turn))
    if len(said) == 1 and not shown:
        return type(turn[said[0]]) is not str
    return bool(said or shown or not calls)


def _pieces(turn: Any) -> list[tuple[str, Kind, Any]]:
    if not _is_mapping(turn):
        return [("", "data", turn)]
    speakers, names, calls, shown, others = _keys(tuple(turn))
    speaker = next(filter(turn.get, speakers), "")
    role, is_data = _role(str(turn.get(speaker, "")))
    if len(turn) == 2 and names and not is_data and type(text := turn[names[0]]) is str and text:
        return [(role, "text", text)]  # by far the commonest turn
    rest = _filled({name: turn[name] for name in (*speakers, *others) if name != speaker})
    if role == "user" and "name" in rest:  # one of several people
        role = f"user {rest.pop('name')}"
    said = [part for name in names if turn[name] != "" for part in _listed(turn[name])]
    if not (names or calls):
        said, rest = [{name: value for name, value in turn.items() if name != speaker}], {}
    found: list[tuple[str, Kind, Any]] = [
        (role, "data", parsed(value)) if is_data else (role, kind, value)
        for kind, value in _parts(said)
    ]
    for name in calls:
        found += [(role, "data", _call(call)) for call in _listed(turn[name])]
    found += [(role, "media", turn[name]) for name in shown if turn[name]]
    return [*found, (role, "data", rest)] if rest else found


def parsed(value: Any) -> Any:
    """Tables, and many data sets, hold structures as JSON in a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


@lru_cache(256)
def _keys(keys: tuple[Any, ...]) -> _Keys:
    kinds = _SPEAKERS, _SAID, _CALLS, _SHOWN
    known = [[name for name in names if name in keys] for names in kinds]
    aside = _IDS.union(*known)
    others = [key for key in keys if key not in aside and not _INCIDENTAL.fullmatch(str(key))]
    return _Keys._make([*known, others])


@lru_cache(256)
def _role(given: str) -> tuple[str, bool]:
    """Its usual name, and whether what it says is data."""
    given = unicodedata.normalize("NFKC", given).lower().strip(" \t.:")
    role = _ROLES.get(given, given)
    return role, role == "tool" or given.endswith("_call")


def _is_mapping(value: Any) -> bool:
    return type(value) is dict or (type(value) is not str and isinstance(value, Mapping))


def _parts(parts: list[Any]) -> Iterator[tuple[Kind, Any]]:
    """Texts that follow each other are one. A part may hold more than its text."""
    texts: list[str] = []
    for part in parts:
        text, rest = _split(part)
        texts += [text] * bool(text)
        if rest is None:
            continue
        if texts:
            yield "text", "\n".join(texts)
            texts = []
        names = [str(each) for each in (rest.get("type"), *rest)] if _is_mapping(rest) else [""]
        if any(word in name for name in names for word in _MEDIA_WORDS):
            yield "media", rest
        else:
            yield "data", _call(rest) if _CALL_TYPE.search(names[0]) else parsed(rest)
    if texts:
        yield "text", "\n".join(texts)


def _split(part: Any) -> tuple[str, Any]:
    """Its text, and the rest or None."""
    if isinstance(part, str):
        return part, None
    if not (_is_mapping(part) and isinstance(text := part.get("text"), str)):
        return "", part
    aside = ("text", "cache_control", *["type"] * (part.get("type") in _TEXT_TYPES))
    return text, _filled({name: part[name] for name in part if name not in aside}) or None


def _filled(values: dict[Any, Any]) -> dict[Any, Any]:
    """Tables give every turn every key, and leave most of them empty."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and (not isinstance(value, str | list | dict) or value)
    }


def _call(call: Any) -> Any:
    if not _is_mapping(call):
        return parsed(call)
    inner = call["function"] if _is_mapping(call.get("function")) else {}
    whole = (
        {**_filled({n: v for n, v in call.items() if v is not inner}), **inner} if inner else call
    )
    return {name: parsed(value) for name, value in whole.items() if name not in _IDS}


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
