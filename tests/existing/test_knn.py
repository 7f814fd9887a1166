"""Write-back keeps the vectors of OpenSearch's k-NN plugin, or is refused."""

import random

import pytest

from es_dedup import DedupError, DedupIndex, attach, connect, with_groups
from tests import servers
from tests.sources import STORY, Source

RANDOM = random.Random(0)
VECTORS = {name: [RANDOM.uniform(-1, 1) for _ in range(8)] for name in "abc"}
# Lucene's engine, as Maven's copy of the plugin lacks the native libraries of the others.
FIELD = {"type": "knn_vector", "dimension": 8, "method": {"name": "hnsw", "engine": "lucene"}}
# Not `index.derived_source`, under which the server maps no vectors.
SETTINGS = {
    "default": {},
    "stored vectors": {"knn.derived_source.enabled": False},
    "derived vectors": {"knn.derived_source.enabled": True},  # the default from 3.0
}


@pytest.fixture(scope="module")
def version_3():
    with servers.started("3.5.0", servers.KNN) as url, connect(url) as client:
        yield client


def with_vectors(source, settings, **mappings):
    properties = {"text": {"type": "text"}, "meaning": {"properties": {"of": FIELD}}}
    source.create(1, {"knn": True, **settings}, mappings={"properties": properties, **mappings})
    source.put(**{name: {"text": STORY, "meaning": {"of": of}} for name, of in VECTORS.items()})
    source.client.indices.flush(index=source.name)
    return source


def scores(source):
    """They show each document's vector as search has it."""
    near = {"knn": {"meaning.of": {"vector": [1, 2, 3, 4, 5, 6, 7, 8], "k": 10}}}
    return {hit["_id"]: hit["_score"] for hit in source.search(query=near)}


def keeps_vectors(source, index):
    before = scores(source), source.bodies()
    assert len(before[0]) == 3
    assert attach(index, source.name, write_back=True).marked == 3
    assert (scores(source), source.bodies()) == before
    source.bulk(with_groups([{"_op_type": "delete", "_id": "a"}], index, source.name))
    assert source.groups() == [["b", "c"]]
    assert scores(source) == {name: before[0][name] for name in "bc"}


@pytest.mark.parametrize("kind", ["default", "derived vectors"])
def test_vectors_stay(secured, kind):
    index = DedupIndex(secured.admin, secured.index_name)
    keeps_vectors(with_vectors(secured.source, SETTINGS[kind]), index)


@pytest.mark.slow
@pytest.mark.own_server
@pytest.mark.parametrize("kind", SETTINGS)
def test_vectors_stay_on_version_3(version_3, kind):
    name = kind.replace(" ", "-")
    source = with_vectors(Source(version_3, name), SETTINGS[kind])
    keeps_vectors(source, DedupIndex(version_3, f"dedup-{name}"))


def test_vectors_that_are_left_out_of_the_source_are_not_erased(secured):
    source = with_vectors(secured.source, {}, _source={"excludes": ["meaning.of"]})
    before = scores(source)
    with pytest.raises(DedupError, match=r"leaves meaning\.of out of _source"):
        attach(DedupIndex(secured.admin, secured.index_name), source.name, write_back=True)
    assert scores(source) == before and len(before) == 3
