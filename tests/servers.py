"""Real servers for tests: a container where Docker answers, else a local node."""

import os
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from opensearchpy import TransportError

from es_dedup.connection import explain
from es_dedup.server import DEFAULT_VERSION, LocalNode

VERSION = os.environ.get("ES_DEDUP_TEST_VERSION") or DEFAULT_VERSION


@contextmanager
def open_home():
    """A temporary home that root's unprivileged node can enter, as it cannot enter `tmp_path`."""
    with tempfile.TemporaryDirectory(prefix="es-dedup-test-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def local_server():
    with open_home() as home:
        node = LocalNode(home, version=VERSION, port=0)
        try:
            yield node.start().url
        finally:
            node.kill()


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container_server():
    from testcontainers.community.opensearch import OpenSearchContainer

    container = OpenSearchContainer(f"opensearchproject/opensearch:{VERSION}")
    container.with_env("DISABLE_INSTALL_DEMO_CONFIG", "true")
    container.with_env("http.cors.enabled", "true")
    container.with_env("cluster.routing.allocation.disk.threshold_enabled", "false")
    # `with_bind_ports` cannot name an address, and an unsecured node belongs on loopback.
    container.ports = {f"{container.port}/tcp": ("127.0.0.1", None)}
    with container:
        yield f"http://127.0.0.1:{container.get_exposed_port(container.port)}"


@contextmanager
def closed_port():
    """The URL of a server that is down: a port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def failure(client, request=lambda client: client.info()):
    """The explanation of a request that must fail."""
    with pytest.raises(TransportError) as caught:
        request(client)
    return explain(caught.value, client)
