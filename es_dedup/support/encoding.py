"""Records as JSON bytes, for requests and for telling whether one has changed."""

import json
from collections.abc import Mapping
from typing import Any

import mmh3
from pydantic_core import PydanticSerializationError, to_json

from es_dedup.errors import InputError


def encode(value: Any) -> bytes:
    """Strict JSON: NaN becomes null, and dates and decimals become strings."""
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


def digest(data: bytes) -> str:
    return mmh3.mmh3_x64_128_digest(data)[:10].hex()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
