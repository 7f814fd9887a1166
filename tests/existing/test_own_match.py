"""A document of an attached index is stored under another id, and is still itself."""

import pytest

from es_dedup import attach, check
from tests.sources import OTHER, STORY


@pytest.mark.parametrize("routing", [{}, {"_routing": "r"}])
def test_it_is_neither_its_own_match_nor_its_own_source(source, index, routing):
    source.create().put(**{"7": {"text": STORY, "id": 70, **routing}, "b": OTHER})
    attach(index, source.name)

    def found(record):
        [checked] = check([record], index=index)
        return len(index.query(record)), len(checked.passages)

    [hit] = source.search(query={"ids": {"values": ["7"]}})
    for own in (
        {"id": 7},
        {"id": 70},
        {"_id": "7"},
        {"_id": "7", "_index": source.name, "id": "mine"},
    ):
        assert found({**own, "text": STORY}) == (0, 0)
    assert found(hit) == (0, 0)
    for another in ({}, {"id": "b"}, {"_id": "7", "_index": "elsewhere"}):
        assert found({**another, "text": STORY}) == (1, 1)
