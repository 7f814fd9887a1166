"""The real command, serving on a free port."""

import json
import os
from contextlib import contextmanager

import urllib3

from tests.faults.support import start


class Service:
    def __init__(self, process, index):
        self.process, self.index = process, index
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        self.port = int(self.url.rpartition(":")[2])
        self.pool = urllib3.HTTPConnectionPool("127.0.0.1", self.port, maxsize=32, retries=False, timeout=120)  # fmt: skip

    def ask(self, method, path, body=None, **headers):
        """The status and the JSON. Bytes are sent as they are."""
        if body is not None:
            headers = {"content-type": "application/json", **headers}
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        response = self.pool.request(method, path, body=body, headers=headers)
        assert b"Traceback" not in response.data
        return response.status, json.loads(response.data)

    def ok(self, method, path, body=None, **headers):
        status, answer = self.ask(method, path, body, **headers)
        assert status == 200, answer
        return answer

    def add(self, body):
        return self.ok("POST", "/documents", body)


@contextmanager
def serving(url, index, *options, prelude="", **variables):
    arguments = "http", "--index", index, "--url", url, "--port", 0, *options
    with start(*arguments, prelude=prelude, env=os.environ | variables) as process:
        try:
            yield Service(process, index)
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
