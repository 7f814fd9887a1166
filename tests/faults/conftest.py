from contextlib import ExitStack

import pytest

from es_dedup import DedupIndex
from es_dedup.connection import connect
from es_dedup.stores.opensearch import lease, transport
from tests.proxy import Proxy


@pytest.fixture
def index(client, index_name):
    return DedupIndex(client, index_name)


@pytest.fixture
def through(url, index_name):
    """Makes an index whose requests pass a hook, and which does not pause between tries."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(transport, "BACK_OFF", (0,) * len(transport.BACK_OFF))

        def make(hook, name=index_name, client=connect, **settings):
            proxy = stack.enter_context(Proxy(url, hook))
            return DedupIndex(stack.enter_context(client(proxy.url)), name, **settings)

        yield make


@pytest.fixture
def short_leases(monkeypatch):
    """This process takes another's lease for dead almost at once."""
    monkeypatch.setattr(lease, "EXPIRY", 0.3)
