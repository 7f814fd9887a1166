"""Reading every keeper's bands gives the holders that the aggregation gives."""

import numpy as np
import pytest

from es_dedup import DedupIndex
from es_dedup.engine.batch import sign
from es_dedup.engine.judge import Judge
from es_dedup.keys import distinct
from es_dedup.records.intake import Intake
from es_dedup.stores.opensearch import key_scan
from tests.methods.test_semantic_method import settings


@pytest.mark.parametrize(("common", "hidden"), [(2000, []), (2, ["3", "40"])])
def test_the_holders_are_those_of_the_keys(client, index_name, monkeypatch, common, hidden):
    own = settings()
    records = [{"id": str(n), "text": f"a{n % 20}@0.{50 + n}"} for n in range(45)]
    index = DedupIndex(client, index_name, own)
    assert index.add([*records, {"id": "copy", "text": records[0]["text"]}]).summary.duplicates == 1
    judge = Judge(own)
    keys = sign(judge, Intake(own, judge.method).numbered(records)).keys("bands")
    expected = {}
    for n, record in enumerate(records):
        if record["id"] not in hidden:
            for key in keys[n].tolist():
                expected.setdefault(key, set()).add(record["id"])
    expected = {key: ids if len(ids) <= common else None for key, ids in expected.items()}

    monkeypatch.setattr(key_scan, "_PAGE", 20)
    pages, search = [], index.store.transport.search

    def counted(body, **params):
        pages.extend(body.get("sort", ()))
        return search(body, **params)

    monkeypatch.setattr(index.store.transport, "search", counted)
    found = index.store.holders("bands", distinct(np.array(keys.values)), common, hidden)
    assert {key: own and {each.id for each in own} for key, own in found.items()} == expected
    assert len(pages) == 3
