"""Real servers for tests: a container where Docker answers, else a local node."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from opensearchpy import OpenSearch, TransportError

from es_dedup.connection import explain
from es_dedup.server import DEFAULT_VERSION, LocalNode
from es_dedup.server.node import claim_port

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
def elasticsearch(version):
    """Elastic's bare server from Maven Central, which has few modules and no Java of its own."""
    releases = {path.parent: path.read_text() for path in Path("/usr/lib/jvm").glob("*/release")}
    homes = [home for home, said in releases.items() if re.search('JAVA_VERSION="2[1-9]', said)]
    if not (homes and shutil.which("mvn")):
        pytest.skip("Elasticsearch needs Maven, and a JDK of 21 or later in /usr/lib/jvm")
    with open_home() as folder, open(folder / "log", "w") as log:
        artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}:zip"
        copy = ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={artifact}"]
        subprocess.run([*copy, f"-DoutputDirectory={folder}"], check=True, cwd=folder)
        home = folder / f"elasticsearch-{version}"
        shutil.unpack_archive(f"{home}.zip", folder)
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        for path in (home, *home.rglob("*")):
            path.chmod(0o755)
            if user:
                shutil.chown(path, user)
        with claim_port() as held:
            port = held.getsockname()[1]
        settings = {
            "http.port": port,
            "transport.port": 0,
            "network.host": "127.0.0.1",
            "xpack.security.enabled": "false",
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        command = [home / "bin/elasticsearch", *(f"-E{k}={v}" for k, v in settings.items())]
        env = {"PATH": os.defpath, "ES_JAVA_HOME": homes[0], "ES_JAVA_OPTS": "-Xms512m -Xmx512m"}
        options = {"env": env, "user": user, "cwd": home, "start_new_session": True}
        with subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
            try:
                url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
                while "] started {" not in (said := (folder / "log").read_text()):
                    assert process.poll() is None and time.monotonic() < deadline, said
                    time.sleep(0.2)
                OpenSearch(url, timeout=60).cluster.health(wait_for_status="yellow")
                yield url
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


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
