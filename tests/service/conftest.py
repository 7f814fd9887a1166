import uuid

import pytest

from es_dedup import DedupIndex
from tests.service.support import serving


@pytest.fixture(scope="package")
def shared_service(url, client):
    name = f"test-{uuid.uuid4().hex[:12]}"
    with serving(url, name, "--filter-field", "site", "--max-body", 1) as service:
        yield service
    client.indices.delete(index=name)


@pytest.fixture
def service(shared_service, client):
    """With no document in its index."""
    index = DedupIndex(client, shared_service.index)
    index.delete([document.id for document in index.documents()])
    return shared_service
