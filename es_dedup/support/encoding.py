"""Records as JSON bytes, for requests and for telling whether one has changed."""

import json
from collections.abc import Mapping
from typing import Any

import mmh3
from pydantic_core import PydanticSerializationError, to_json

from es_dedup.errors import InputError


def encode(value: Any) -> bytes:
    """Strict JSON: NaN becomes null, and dates and decimals become strings.

    Stored ids are digests of these bytes. msgspec, which writes files, spells large floats,
    durations and bytes otherwise.
    """
    try:
        return to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=_plain)
    except (PydanticSerializationError, UnicodeEncodeError):
        pass
    try:
        # Lone surrogates have no UTF-8 form, but JSON can escape them.
        strict = json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)
        return json.dumps(strict).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"cannot be written as JSON: {error}") from None


def canonical(value: Any) -> str:
    """One text for equal values, whichever format has held them, the index's JSON among them."""
    if type(value) is not str:
        value = _bare(json.loads(encode(value)))
    if value in (None, [], {}):
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _bare(value: Any) -> Any:
    """Without what formats disagree on: the order of keys, nulls, 1.0, and lists of one."""
    if isinstance(value, dict):
        return {name: _bare(value[name]) for name in sorted(value) if value[name] is not None}
    if isinstance(value, list):
        return _bare(value[0]) if len(value) == 1 else list(map(_bare, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def digest(data: bytes) -> str:
    return mmh3.mmh3_x64_128_digest(data)[:10].hex()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
