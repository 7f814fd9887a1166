"""Every method's cases, on both stores and through `compare`. The verdicts are model-labelled."""

from pathlib import Path

import pytest

from es_dedup import DedupIndex, compare, deduplicate
from tests.helpers import keepers_of, read_jsonl

CASES = [
    pytest.param(case.get("method", path.stem), case, id=f"{path.stem}-{number}-{case['why']}")
    for path in sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))
    for number, case in enumerate(read_jsonl(path))
]


def records_and_answer(case):
    records = [{"id": "first", **case["first"]}, {"id": "second", **case["second"]}]
    return records, {"second": "first"} if case["duplicate"] else {}


@pytest.mark.parametrize(("method", "case"), CASES)
def test_in_memory(method, case):
    records, expected = records_and_answer(case)
    assert keepers_of(deduplicate(records, method=method)) == expected
    assert compare(*records, method=method).verdict.duplicate == case["duplicate"]


@pytest.mark.parametrize(("method", "case"), CASES)
def test_on_opensearch(method, case, client, index_name):
    (first, second), expected = records_and_answer(case)
    index = DedupIndex(client, index_name, method=method)
    index.add([first])
    assert keepers_of(index.add([second])) == expected
