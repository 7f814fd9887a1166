"""Gives tests a real server, and keeps them away from the user's own node and settings."""

import logging
import os
import signal
import uuid
from contextlib import nullcontext

import pytest
from hypothesis import settings
from opensearchpy import OpenSearch

from es_dedup import DedupIndex
from tests import servers
from tests.secured import Secured
from tests.sources import Source

# The same examples on every run, and no time limit for a busy machine to break.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# Whichever test comes first would find this among its warnings.
logging.getLogger("es_dedup.support.compiled").disabled = True

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    config.addinivalue_line("markers", "server: uses the shared server; set by its fixtures")
    config.addinivalue_line("markers", "own_server: starts another server; set by its fixtures")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "url" in item.fixturenames:
            item.add_marker("server")
        if {"secured_url", "node_home"} & set(item.fixturenames):
            item.add_marker("own_server")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Of the user's variables only the download cache and the tests' own are left."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("ES_DEDUP_") and not name.startswith(
                ("ES_DEDUP_TEST_", "ES_DEDUP_CACHE")
            ):
                patch.delenv(name)
        patch.setenv("ES_DEDUP_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


def given_or_started(variable, version, *plugins):
    given = os.environ.get(variable)
    return nullcontext(given) if given else servers.started(version, *plugins)


@pytest.fixture(scope="session")
def url():
    """The URL of the real server that all tests share: OpenSearch, or Elasticsearch."""
    with given_or_started("ES_DEDUP_TEST_URL", servers.SHARED_VERSION) as url:
        yield url


@pytest.fixture(scope="session")
def secured_url():
    """Of OpenSearch with the security and k-NN plugins."""
    plugins = servers.SECURITY, servers.KNN
    with given_or_started("ES_DEDUP_TEST_SECURED_URL", "2.19.1", *plugins) as url:
        yield url


@pytest.fixture
def secured(secured_url):
    """That server's administrator, new users, and names for the test's indices."""
    with Secured(secured_url) as secured:
        yield secured


@pytest.fixture
def on_opensearch(client):
    """For a test of what Elasticsearch does not have."""
    if servers.is_elasticsearch(servers.version_of(client)):
        pytest.skip("the shared server is not OpenSearch")


@pytest.fixture
def on_elasticsearch(client):
    if not servers.is_elasticsearch(servers.version_of(client)):
        pytest.skip("the shared server is not Elasticsearch")


@pytest.fixture
def with_modules(client):
    """For a test that needs reindex, ingest processors, scripts or data streams."""
    if "reindex" not in str(client.nodes.info(metric="plugins", filter_path="**.modules.name")):
        pytest.skip("the bare Elasticsearch lacks the module")


@pytest.fixture(scope="session")
def client(url):
    with OpenSearch(url, timeout=120, pool_maxsize=16) as client:
        yield client


@pytest.fixture
def index_name(client):
    """A name that no index has. Indices that start with it are deleted afterwards."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    yield name
    # By name, since a cluster may refuse to delete by wildcard.
    for index in client.indices.get_alias(index=f"{name}*", expand_wildcards="all"):
        client.indices.delete(index=index, ignore=404)


@pytest.fixture
def source(client, index_name):
    return Source(client, f"{index_name}-news")


@pytest.fixture
def index(client, index_name):
    return DedupIndex(client, f"{index_name}-dedup")


@pytest.fixture
def node_home():
    """A home for a test's own `LocalNode` or `LocalCluster`."""
    with servers.open_home() as home:
        yield home
