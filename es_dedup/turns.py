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


class Piece(NamedTuple):
    role: str
    kind: Kind  # data and media must be equal, and only text is judged
    value: Any


def is_chat(value: Any) -> bool:
    """A list of turns, or one turn."""
    first = value[0] if isinstance(value, list | tuple) and value else value
    return isinstance(first, Mapping) and any(name in first for name in _SPEAKERS)


def pieces(chat: Any) -> Iterator[Piece]:
    for turn in [chat] if isinstance(chat, Mapping) else chat:
        if not isinstance(turn, Mapping):
            yield Piece("", "data", turn)
            continue
        given = next((_spelled(str(turn[name])) for name in _SPEAKERS if turn.get(name)), "")
        role = _ROLES.get(given, given)
        is_data = role == "tool" or given.endswith("_call")
        said = [turn[name] for name in _SAID if turn.get(name) not in (None, "")]
        if len(said) == 1 and len(turn) == 2 and type(said[0]) is str and not is_data:
            yield Piece(role, "text", said[0])  # by far the commonest turn
            continue
        if role == "user" and turn.get("name"):  # one of several people
            role = f"user {turn['name']}"
        if not any(name in turn for name in (*_SAID, *_CALLS)):
            said = [{name: value for name, value in turn.items() if name not in _SPEAKERS}]
        for kind, value in _parts([part for each in said for part in _listed(each)]):
            yield Piece(role, *(("data", parsed(value)) if is_data else (kind, value)))
        for call in (call for name in _CALLS for call in _listed(turn.get(name))):
            yield Piece(role, "data", _call(call))
        yield from (Piece(role, "media", turn[name]) for name in _SHOWN if turn.get(name))


def text_of(chat: Any) -> Iterator[str]:
    for _, kind, value in pieces(chat):
        if kind != "media":
            yield value if isinstance(value, str) else _json(value)


def parsed(value: Any) -> Any:
    """Tables, and many data sets, hold structures as JSON in a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


@lru_cache(256)
def _spelled(role: str) -> str:
    return unicodedata.normalize("NFKC", role).lower().strip(" \t.:")


def _parts(parts: list[Any]) -> Iterator[tuple[Kind, Any]]:
    """Texts that follow each other are one."""
    texts: list[str] = []
    for part in parts:
        text = part.get("text") if isinstance(part, Mapping) else part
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
    if not isinstance(call, Mapping):
        return parsed(call)
    inner = call["function"] if isinstance(call.get("function"), Mapping) else call
    return {name: parsed(value) for name, value in inner.items() if name not in _IDS}


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
