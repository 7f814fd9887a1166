"""Answers as JSON, and the status that each kind of error gets."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from es_dedup.errors import DedupError, InputError, SettingsError
from es_dedup.index.reading import UnknownId
from es_dedup.stores.opensearch.transport import Refused
from es_dedup.support.encoding import encode

_RETRY = {"retry-after": "1"}
_log = logging.getLogger("es_dedup.service")


def answer(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """With our own encoder, as a record may hold NaN or half a surrogate pair."""
    return Response(encode(value), status, headers, "application/json")


def problem(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    headers = _RETRY if status in (429, 503) else headers
    return answer({"error": message, **({"field": field} if field else {})}, status, headers)


async def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return _invalid(error.errors()[0])
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, UnknownId):
        return problem(404, str(error), "id")
    if isinstance(error, InputError | SettingsError | Refused):
        return problem(422, str(error))
    if isinstance(error, DedupError):
        _log.warning("%s", error)
        # The health check needs no token, so it does not say where the cluster is.
        is_open = request.url.path == "/health"
        return problem(503, "the index cannot be reached" if is_open else str(error))
    return problem(500, "an unexpected error; the service's log has the details")


def _invalid(error: Mapping[str, Any]) -> Response:
    if error["type"] == "json_invalid":
        cause = f"{error['ctx']['error']} at character {error['loc'][-1]}"
        return problem(400, f"the body is not JSON: {cause}", "body")
    # The place also names the alternatives of a union, which mean nothing to the caller.
    where, *path = map(str, error["loc"])
    path = [step for step in path if "[" not in step and step not in ("str", "int")]
    field = ".".join(path) or where
    return problem(422, f"{field}: {error['msg']}", field)
