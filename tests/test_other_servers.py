"""The quick tests that use a server, again on each version that this run does not use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from es_dedup.server import VERSIONS
from tests import servers

OTHERS = [each for each in (*VERSIONS, *servers.ELASTICSEARCH) if each != servers.SHARED_VERSION]


@pytest.mark.slow
@pytest.mark.own_server
@pytest.mark.parametrize("version", OTHERS)
def test_the_server_tests_pass(version):
    env = {**os.environ, "ES_DEDUP_TEST_VERSION": version, "ES_DEDUP_TEST_URL": ""}
    command = [sys.executable, "-m", "pytest", "-qm", "server and not own_server and not slow"]
    assert subprocess.run(command, env=env, cwd=Path(__file__).parents[1]).returncode == 0
