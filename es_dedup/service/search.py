"""The cluster's own protocol, as far as a folded search needs it."""

import json
import logging
import re
import zlib
from collections import ChainMap
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from opensearchpy import ConnectionError as NoAnswerError
from opensearchpy import ConnectionTimeout, OpenSearch
from starlette.concurrency import run_in_threadpool

from es_dedup.connection import explain
from es_dedup.errors import DedupError, InputError, ServerError
from es_dedup.existing import foldable
from es_dedup.existing.folding import StorySearch
from es_dedup.existing.verbatim import VerbatimSources
from es_dedup.service.answers import answer
from es_dedup.service.guard import Limits, has_token

# Who the caller is, or acts for, and which version of the protocol she speaks. The headers of a
# proxy's login are not among them: the cluster would believe them for coming from here.
_ASKED = (
    "authorization",
    "es-security-runas-user",
    "opendistro_security_impersonate_as",
    "traceparent",
    "x-opaque-id",
)
_ANSWERED = "content-type", "warning", "www-authenticate", "x-elastic-product", "x-opaque-id"
_JSON = re.compile(r"application/(vnd\.\w+\+)?json(\s*;[^,]*)?", re.IGNORECASE)
# These shape the answer's text, which has to be read here. An answer is never trimmed.
_SHAPING = "pretty", "filter_path"
_ANY_STATUS = range(600)
_AS_CALLER = "(A caller's search goes without the service's login or client certificate.)"

_log = logging.getLogger("es_dedup.service")


class _Refused(Exception):
    """The cluster's own error, for the caller to have as it is."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Relay:
    """Answers as the cluster would. `client` has no login: each caller brings her own."""

    def __init__(self, search: StorySearch, client: OpenSearch, limits: Limits) -> None:
        self._search, self._client, self._limits = search, client, limits
        self.path = f"/{search.source}/_search"
        self._target = quote(self.path, safe="/,*")
        body = b'{"size":0,"track_total_hits":false}'
        status = self._send("POST", self._target, {}, body, {})[0]
        if status not in (200, 401, 403):
            raise ServerError(f"a search of {search.source!r} was answered with {status}")
        self.needs_login = status != 200

    def takes(self, path: str) -> bool:
        """Is this path one of the cluster's? Its operations begin with `_`, as an id may."""
        is_own = path.startswith(("/documents/", "/groups/"))
        return path in ("/", self.path) or ("/_" in path and not is_own)

    async def answer(self, request: Request) -> Response:
        try:
            return await run_in_threadpool(self._answer, request, await request.body())
        except _Refused as refused:
            return refused.response
        except InputError as error:
            return _error(400, "illegal_argument_exception", str(error))
        except DedupError as error:
            _log.warning("%s", error)  # it may name any document
            reason = "the search cannot be folded now; the service's log has the cause"
            return _error(503, "status_exception", reason)

    def _answer(self, request: Request, data: bytes) -> Response:
        method, path, params = request.method, request.scope["path"], dict(request.query_params)
        headers = {name: request.headers[name] for name in _ASKED if name in request.headers}
        if has_token(request.headers, self._limits):
            del headers["authorization"]
        elif headers.get("authorization", "").startswith("AWS4-"):
            raise InputError("an AWS signature covers one request, and cannot be passed on")
        # Elastic's clients name their version in both, and the server wants both or neither.
        kind = request.headers.get("accept", "").partition(",")[0]
        if "compatible-with" in kind and _JSON.fullmatch(kind):
            headers |= {"accept": kind, "content-type": kind}
        if path == "/" and method in ("GET", "HEAD"):  # clients ask which server this is
            return _response(*self._send(method, path, params, None, headers))
        if path != self.path or method not in ("GET", "POST"):
            raise InputError(
                f"[{method} {path}] is not served here, only [{self.path}]. Send it to the cluster"
            )
        answered: list[Any] = []  # each answer's headers

        def send(search: foldable.Request) -> foldable.Json:
            body = json.dumps(search.body).encode()
            status, own, text = self._send("POST", self._target, search.params, body, headers)
            if status != 200:
                raise _Refused(_response(status, own, text))
            answered.append(own)
            return dict(VerbatimSources().loads(text))

        wanted = {name: value for name, value in params.items() if name not in _SHAPING}
        folded = self._search.fold(send, self._body(request, data), wanted, workers=2)
        indent = None if params.get("pretty", "false") == "false" else 2
        return _response(200, ChainMap(*answered), VerbatimSources().dumps(folded, indent))

    def _body(self, request: Request, data: bytes) -> foldable.Json:
        if data and not _JSON.fullmatch(request.headers.get("content-type", "")):
            raise InputError("send the body with Content-Type: application/json")
        try:
            if data and request.headers.get("content-encoding") in ("gzip", "deflate"):
                unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either of them
                data = unpacker.decompress(data, self._limits.body_bytes)
                if unpacker.unconsumed_tail:
                    raise ValueError("unpacked, it is over --max-body")
            body = json.loads(data.strip() or b"{}")
        except (ValueError, RecursionError, zlib.error) as error:
            raise InputError(f"the body cannot be read as JSON: {error}") from None
        if not isinstance(body, dict):
            raise InputError("the body must be a JSON object")
        return body

    def _send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        body: bytes | None,
        headers: Mapping[str, str],
    ) -> tuple[int, Mapping[str, str], str]:
        """Below the client's transport, which would drop an answer's headers."""
        wire, tries = self._client.transport, 0
        while True:
            connection = wire.get_connection()
            try:
                status, own, text = connection.perform_request(
                    method, path, params, body, headers=headers, ignore=_ANY_STATUS
                )
            except NoAnswerError as error:
                if (tries := tries + 1) > wire.max_retries or isinstance(error, ConnectionTimeout):
                    cause = explain(error, self._client)
                    raise ServerError(f"{cause} {_AS_CALLER}") from None
                wire.mark_dead(connection)
            else:
                return status, own, text


def _response(status: int, headers: Mapping[str, str], text: str) -> Response:
    passed = {name: headers[name] for name in _ANSWERED if name in headers}
    return Response(text.encode(errors="backslashreplace"), status, passed)  # half a surrogate pair


def _error(status: int, kind: str, reason: str) -> Response:
    cause = {"type": kind, "reason": reason}
    return answer({"error": {"root_cause": [cause], **cause}, "status": status}, status)
