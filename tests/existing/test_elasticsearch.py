"""Write-back on a real Elasticsearch, whose `_source` may not be all that a document holds."""

import pytest

from es_dedup import DedupError, attach, follow, with_groups
from tests import servers
from tests.sources import OTHER, STORY

pytestmark = pytest.mark.usefixtures("on_elasticsearch")

VECTOR = [0.25, 0.5]
KINDS = {
    "dense": ({"type": "dense_vector", "dims": 2}, VECTOR),
    "sparse": ({"type": "sparse_vector"}, {"word": 0.5}),
}


@pytest.fixture
def version_9(client):
    if not servers.version_of(client).startswith("9."):
        pytest.skip("only Elasticsearch 9 leaves vectors out by default")


@pytest.fixture
def from_version_8(client):
    if servers.version_of(client).startswith("7."):
        pytest.skip("the bare Elasticsearch 7 has no vectors, and none has a synthetic source")


def with_vectors(source, kind="dense", settings=None):
    mapping, value = KINDS[kind]
    source.create(
        1, settings, mappings={"properties": {"meaning": {"properties": {"of": mapping}}}}
    )
    return source.put(**{name: {"text": STORY, "meaning": {"of": value}} for name in "ab"})


def having(source, field):
    return sorted(hit["_id"] for hit in source.search(query={"exists": {"field": field}}))


def test_plain_documents_are_marked(source, index):
    before = source.create().put(a=STORY, b=STORY, c=OTHER).stored()
    attach(index, source.name, write_back=True)
    assert source.stored() == before
    assert sorted(map(sorted, source.groups())) == [["a", "b"], ["c"]]
    assert len(index.query(STORY)) == 2


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_that_are_left_out_of_the_source_are_not_erased(source, index, kind, version_9):
    with_vectors(source, kind)
    with pytest.raises(DedupError, match=r"leaves meaning\.of out of _source"):
        attach(index, source.name, write_back=True)
    with pytest.raises(DedupError, match="on_regroup"):
        list(with_groups([{"_id": "c", "text": STORY}], index, source.name))
    assert attach(index, source.name).indexed == 2
    assert having(source, "meaning.of") == ["a", "b"]


def test_vectors_that_are_in_the_source_stay(source, index, client, from_version_8):
    is_9 = servers.version_of(client).startswith("9.")
    with_vectors(source, settings={"mapping.exclude_source_vectors": False} if is_9 else {})
    assert attach(index, source.name, write_back=True).marked == 2
    assert having(source, "meaning.of") == ["a", "b"]
    assert [body["meaning"]["of"] for body in source.bodies().values()] == [VECTOR] * 2


def test_a_vector_that_is_mapped_later_is_noticed(source, index, version_9):
    """The server takes any long list of floats for one."""
    passes = follow(index, source.create(1).put(a=STORY).name, write_back=True, interval=0)
    assert next(passes).marked == 1
    source.put(b={"text": STORY, "embedding": VECTOR * 64})
    with pytest.raises(DedupError, match="leaves embedding out of _source"):
        next(passes)
    assert having(source, "embedding") == ["b"]


@pytest.mark.parametrize("setting", [{"mapping.source.mode": "synthetic"}, {"mode": "logsdb"}])
def test_a_synthetic_source_is_refused(source, index, setting, from_version_8):
    source.create(1, setting).put(a={"text": STORY, "@timestamp": "2024-05-04"})
    with pytest.raises(DedupError, match="synthetic _source"):
        attach(index, source.name, write_back=True)
