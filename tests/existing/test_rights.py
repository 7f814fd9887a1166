"""The manual's role, on the real security plugin."""

from es_dedup import DedupIndex, attach, connect
from tests.secured import manuals_role
from tests.sources import STORY


def test_the_role_is_enough_to_write_back(secured):
    source = secured.source.create(1).put(a=STORY, b=STORY)
    index = DedupIndex(connect(secured.user(manuals_role())), secured.index_name)
    attach(index, source.name, write_back=True)
    assert source.groups() == [["a", "b"]]
