"""Chats, in the shapes of the usual APIs and data sets, as pieces that can be compared."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal, NamedTuple

Kind = Literal["text", "data", "media"]

_SPEAKERS = ("role", "from", "speaker")
_ROLES = {
    **dict.fromkeys(["human", "prompter"], "user"),
    **dict.fromkeys(["gpt", "bot", "model", "ai", "function_call", "tool_call"], "assistant"),
    **dict.fromkeys(["observation", "function", "function_response", "tool_response"], "tool"),
    "developer": "system",
}
# What a turn may hold. The rest, such as times and call ids, differs between true copies.
_SAID = ("reasoning_content", "reasoning", "thinking", "content", "value", "text", "parts")
_CALLS = ("tool_calls", "function_call")
_SHOWN = ("image", "images", "audio", "video", "attachments")
_IDS = frozenset({"id", "call_id", "tool_call_id", "tool_use_id", "index", "type"})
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


def media_of(chat: Any) -> list[Any]:
    turns = filter(_may_show, _turns(chat))
    return [value for turn in turns for _, kind, value in _pieces(turn) if kind == "media"]


def _turns(chat: Any) -> Any:
    return [chat] if isinstance(chat, Mapping) else chat


def _may_show(turn: Any) -> bool:
    if not _is_mapping(turn):
        return False
    _, said, calls, shown = _keys(tuple(turn))
    if len(said) == 1 and not shown:
        return type(turn[said[0]]) is not str
    return bool(said or shown or not calls)


def _pieces(turn: Any) -> list[tuple[str, Kind, Any]]:
    if not _is_mapping(turn):
        return [("", "data", turn)]
    speakers, names, calls, shown = _keys(tuple(turn))
    role, is_data = _role(str(next(filter(None, map(turn.get, speakers)), "")))
    if len(turn) == 2 and names and not is_data and type(text := turn[names[0]]) is str and text:
        return [(role, "text", text)]  # by far the commonest turn
    if role == "user" and turn.get("name"):  # one of several people
        role = f"user {turn['name']}"
    said = [part for name in names if turn[name] != "" for part in _listed(turn[name])]
    if not (names or calls):
        said = [{name: value for name, value in turn.items() if name not in _SPEAKERS}]
    found: list[tuple[str, Kind, Any]] = [
        (role, "data", parsed(value)) if is_data else (role, kind, value)
        for kind, value in _parts(said)
    ]
    for name in calls:
        found += [(role, "data", _call(call)) for call in _listed(turn[name])]
    return found + [(role, "media", turn[name]) for name in shown if turn[name]]


def parsed(value: Any) -> Any:
    """Tables, and many data sets, hold structures as JSON in a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


@lru_cache(256)
def _keys(keys: tuple[Any, ...]) -> _Keys:
    kinds = _SPEAKERS, _SAID, _CALLS, _SHOWN
    return _Keys._make([name for name in names if name in keys] for names in kinds)


@lru_cache(256)
def _role(given: str) -> tuple[str, bool]:
    """Its usual name, and whether what it says is data."""
    given = unicodedata.normalize("NFKC", given).lower().strip(" \t.:")
    role = _ROLES.get(given, given)
    return role, role == "tool" or given.endswith("_call")


def _is_mapping(value: Any) -> bool:
    return type(value) is dict or (type(value) is not str and isinstance(value, Mapping))


def _parts(parts: list[Any]) -> Iterator[tuple[Kind, Any]]:
    """Texts that follow each other are one."""
    texts: list[str] = []
    for part in parts:
        text = part.get("text") if _is_mapping(part) else part
        if isinstance(text, str):
            texts.append(text)
            continue
        if texts:
            yield "text", "\n".join(texts)
            texts = []
        names = [part.get("type"), *part] if isinstance(part, Mapping) else []
        is_media = any(word in str(name) for name in names for word in _MEDIA_WORDS)
        yield ("media", part) if is_media else ("data", _call(part))
    if texts:
        yield "text", "\n".join(texts)


def _call(call: Any) -> Any:
    if not _is_mapping(call):
        return parsed(call)
    inner = call["function"] if _is_mapping(call.get("function")) else call
    return {name: parsed(value) for name, value in inner.items() if name not in _IDS}


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
