"""An HTTP or TLS proxy on loopback, to put credentials or faults in front of the real server.

    def overloaded(request, forward):
        return Response.of(429, {...}) if "_bulk" in request.path else forward(request)

    with Proxy(url, overloaded) as proxy:
        connect(proxy.url)

A hook may change the request before `forward`, change the response after it, answer by itself, or
return None to drop the connection. `proxy.hook` may be replaced while the proxy runs.
"""

import json
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Request:
    method: str
    path: str  # With its query string.
    headers: dict  # Names in lower case.
    body: bytes


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=lambda: {"content-type": "application/json"})

    @classmethod
    def of(cls, status, value):
        return cls(status, json.dumps(value).encode())

    def json(self):
        return json.loads(self.body)


def pass_on(request, forward):
    return forward(request)


class Proxy(ThreadingHTTPServer):
    """Serves inside `with`. `tls` is a server's SSLContext; `requests` lists all that arrived."""

    request_queue_size = 64

    def __init__(self, upstream, hook=pass_on, *, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream).netloc
        self.hook = hook
        self.tls = tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.connections = 0
        self._hook_errors = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        if self._hook_errors:  # Else a broken hook would pass for a dropped connection.
            raise self._hook_errors[0]

    def process_request(self, request, client_address):
        self.connections += 1
        super().process_request(request, client_address)

    def finish_request(self, request, client_address):
        with suppress(OSError):  # A refused handshake, or a client that gave up.
            if self.tls:
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, client_address)

    def answer(self, request):
        self.requests.append(request)
        try:
            return self.hook(request, self.forward)
        except Exception as error:
            self._hook_errors.append(error)
            return None

    def forward(self, request):
        """The real server's response."""
        headers = {
            name: value
            for name, value in request.headers.items()
            if name not in ("host", "content-length", "accept-encoding")
        }
        with closing(HTTPConnection(self.upstream, timeout=120)) as connection:
            connection.request(request.method, request.path, request.body or None, headers)
            answer = connection.getresponse()
            content_type = answer.getheader("content-type", "application/json")
            return Response(answer.status, answer.read(), {"content-type": content_type})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        response = self.server.answer(Request(self.command, self.path, headers, body))
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in {"content-length": len(response.body), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *message):
        pass
