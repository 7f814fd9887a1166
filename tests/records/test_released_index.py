"""An index that the first release wrote with `--text-field a,b`, which it joined."""

from es_dedup import DedupIndex
from tests.helpers import keepers_of, stored_duplicates
from tests.index.test_format import restored


def test_it_opens_and_regroup_restores_what_joining_hid(client, index_name):
    restored(client, index_name, "two_fields")
    index = DedupIndex(client, index_name, text_field="a,b")
    assert stored_duplicates(client, index_name) == {"shifted": "first", "copy": "first"}
    record = {"id": "first", "a": "good morning", "b": "everyone"}
    assert index.add([record]).summary.unchanged == 1
    assert keepers_of(index.add([record | {"id": "new"}])) == {"new": "first"}
    assert "first" in [match.id for match in index.query("good morning everyone")]
    index.regroup()
    assert stored_duplicates(client, index_name) == {"copy": "first", "new": "first"}
