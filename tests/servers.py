"""Real servers for tests: containers where Docker answers, else processes of our own.

As a program it starts one and prints its URL, for ES_DEDUP_TEST_URL or a benchmark:

    python -m tests.servers VERSION [PLUGIN...]
"""

import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from opensearchpy import OpenSearch, TransportError

from es_dedup.connection import explain
from es_dedup.server import DEFAULT_VERSION, VERSIONS, LocalNode
from tests import bare, secured

ELASTICSEARCH = "7.17.29", "8.19.21", "9.2.0"
SECURITY, KNN = "security", "knn"  # plugins; Elasticsearch has the first built in

SHARED_VERSION = os.environ.get("ES_DEDUP_TEST_VERSION") or DEFAULT_VERSION
# Of a test's own `LocalNode`, which is always OpenSearch.
VERSION = SHARED_VERSION if SHARED_VERSION in VERSIONS else DEFAULT_VERSION
ELASTICSEARCH_VERSION = SHARED_VERSION if SHARED_VERSION in ELASTICSEARCH else ELASTICSEARCH[-1]

_HEAP = "-Xms1g -Xmx1g"  # as the local node has
_QUICK_START = "-XX:TieredStopAtLevel=1"  # a test is over before the second compiler pays off
_SETTINGS = {
    "discovery.type": "single-node",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}


@contextmanager
def started(version, *plugins, settings=None, files=None, java_options=f"{_HEAP} {_QUICK_START}"):
    """The URL of a new server. Versions from 7 on are Elasticsearch's, which takes config `files`."""
    settings = {**_SETTINGS, **(settings or {})}
    if is_elasticsearch(version):
        settings["xpack.security.enabled"] = str(SECURITY in plugins).lower()
        if SECURITY in plugins:  # the basic licence has no document- or field-level security
            settings["xpack.license.self_generated.type"] = "trial"
    start = _container if _docker_answers() else _process
    with start(version, plugins, settings, files or {}, java_options) as url:
        _wait_until_ready(secured.logged_in(url) if SECURITY in plugins else url)
        yield url


def is_elasticsearch(version):
    return int(version.partition(".")[0]) >= 7


def version_of(client):
    """Not from `GET /`, which the bare Elasticsearch lacks."""
    [node] = client.nodes.info(node_id="_local", metric="process")["nodes"].values()
    return node["version"]


@contextmanager
def open_home():
    """A temporary home that root's unprivileged node can enter, as it cannot enter `tmp_path`."""
    with tempfile.TemporaryDirectory(prefix="es-dedup-test-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def _docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _process(version, plugins, settings, files, java_options):
    with open_home() as folder, ExitStack() as stack:
        if is_elasticsearch(version):
            script = bare.elasticsearch(folder, version)
            for name, text in files.items():
                (script.parents[1] / "config" / name).write_text(text)
        elif plugins:
            script = bare.opensearch(folder, version, plugins)
            if SECURITY in plugins:
                settings = {**settings, **secured.configure_opensearch(script.parents[1])}
        else:
            node = LocalNode(folder, version=version, port=0, settings=settings)
            stack.callback(node.kill)
            yield node.start().url
            return
        yield stack.enter_context(bare.running(script, folder, settings, java_options))


@contextmanager
def _container(version, plugins, settings, files, java_options):
    """The images have every plugin and module."""
    from testcontainers.core.container import DockerContainer

    if is_elasticsearch(version):
        image = f"docker.elastic.co/elasticsearch/elasticsearch:{version}"
        env = {"ES_JAVA_OPTS": java_options}
    else:
        image = f"opensearchproject/opensearch:{version}"
        env = {"OPENSEARCH_JAVA_OPTS": java_options, "http.cors.enabled": "true"}
        if SECURITY in plugins:
            env["OPENSEARCH_INITIAL_ADMIN_PASSWORD"] = secured.PASSWORD
            env["plugins.security.ssl.http.enabled"] = "false"
        else:
            env["DISABLE_SECURITY_PLUGIN"] = env["DISABLE_INSTALL_DEMO_CONFIG"] = "true"
    container = DockerContainer(image, env={**env, **settings})
    for name, text in files.items():
        container.with_copy_into_container(text.encode(), f"/usr/share/elasticsearch/config/{name}")
    # `with_bind_ports` cannot name an address, and a test's server belongs on loopback.
    container.ports = {"9200/tcp": ("127.0.0.1", None)}
    with container:
        yield f"http://127.0.0.1:{container.get_exposed_port(9200)}"


def _wait_until_ready(url):
    deadline = time.monotonic() + 300
    with OpenSearch(url, timeout=60) as client:
        while True:
            try:
                client.cluster.health(wait_for_status="yellow")
                return
            except TransportError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)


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


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), started(*sys.argv[1:], java_options=_HEAP) as url:
        print(url, flush=True)
        signal.pause()
