"""The same tasks on a Ray cluster of two nodes, on loopback."""

import os
import socket
import subprocess

import psutil
import pytest

from es_dedup.support.cluster import on_this_machine_only
from tests.engine.support import halted, with_plugin
from tests.helpers import COMMAND, run


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    variables = with_plugin(tmp_path / "plugin")
    # Set here, so that they are put back.
    quiet = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    for name, value in (variables | quiet | {"RAY_AUTH_MODE": "disabled"}).items():
        monkeypatch.setenv(name, value)
    with on_this_machine_only():
        from ray.cluster_utils import Cluster

        started, node = Cluster(), {"object_store_memory": 100 << 20, "num_cpus": 1}
        try:
            started.add_node(**node | {"num_cpus": 0}, include_dashboard=False)
            started.add_node(**node)
            assert started.address.startswith("127.0.0.1:")
            started.variables, started.node = variables, node
            yield started
        finally:
            started.shutdown()


def test_a_cluster_gives_the_same_result_and_plain_errors(cluster, large, expected, tmp_path):
    ray = ["--ray", cluster.address, "--work-dir", tmp_path / "work"]
    done = run("dedup", large, *ray, "--duplicates", "-", "-o", f"{tmp_path}/kept/")
    assert done.stdout == expected
    assert (tmp_path / "kept" / large.name).read_text("utf-8") == run("dedup", large).stdout
    (bad := tmp_path / "bad.jsonl.gz").write_bytes(b"\x1f\x8b broken")
    assert f"Error: {bad}: not a readable" in run("dedup", bad, *ray, ok=False).stderr


def test_a_cluster_needs_a_shared_folder_and_must_answer(large, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        command = ["dedup", large, "--ray", f"127.0.0.1:{silent.getsockname()[1]}"]
        assert "needs --work-dir" in run(*command, ok=False).stderr
        done = run(*command, "--work-dir", tmp_path, ok=False, timeout=30)
    assert "cannot use Ray at 127.0.0.1" in done.stderr


@pytest.mark.slow
def test_local_starts_a_cluster(large, expected):
    assert run("dedup", large, "--ray", "local", "--duplicates", "-").stdout == expected


@pytest.mark.slow
def test_the_tasks_of_a_killed_node_run_again(cluster, large, expected, tmp_path):
    [doomed] = cluster.worker_nodes
    ray = ["--ray", cluster.address, "--work-dir", tmp_path / "work", "--duplicates", "-"]
    command = [*COMMAND, "dedup", large, "--method", "halting", *ray]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ) as running:
        try:
            worker = psutil.Process(halted(cluster.variables))
            cluster.add_node(**cluster.node)
            cluster.remove_node(doomed, allow_graceful=False)
            assert running.communicate(timeout=100)[0] == expected
        finally:
            running.kill()
    assert running.returncode == 0
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
