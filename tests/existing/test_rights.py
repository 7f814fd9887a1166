"""The manual's role, missing rights and hidden fields, on OpenSearch's security plugin."""

import pytest

from es_dedup import DedupError, DedupIndex, attach, connect
from tests.existing import rights
from tests.existing.rights import OWN, READ, WRITE
from tests.secured import manuals_role
from tests.sources import STORY


def index_for(secured, role):
    return DedupIndex(connect(secured.user(role)), secured.index_name)


def test_the_role_is_enough_for_every_command(secured, tmp_path):
    rights.runs_every_command(secured, secured.user(manuals_role()), tmp_path)


def test_the_role_is_enough_for_with_groups(secured):
    rights.groups_bulk_actions(secured, secured.user(manuals_role()))


def test_attach_needs_only_the_rights_to_read(secured):
    source, role = secured.source.create(1).put(a=STORY, b=STORY), manuals_role()
    del role["index_permissions"][WRITE]
    index, before = index_for(secured, role), source.state()
    assert attach(index, source.name).indexed == 2
    with pytest.raises(DedupError, match="lacks the right indices:data/write/"):
        attach(index, source.name, write_back=True)
    assert source.state() == before


@pytest.mark.parametrize(
    ("entry", "right"),
    [
        (None, "indices:data/read/mget"),
        (None, "indices:data/write/bulk"),
        (OWN, "indices:admin/create"),
        (OWN, "indices:admin/refresh*"),
        (OWN, "indices:data/read/mget*"),
        (OWN, "indices:data/write/index"),
        (READ, "indices:data/read/search*"),
        (WRITE, "indices:admin/mapping/put"),
        (WRITE, "indices:data/write/delete"),
    ],
)
def test_a_missing_right_is_named(secured, entry, right):
    source, role = secured.source.create(1).put(a=STORY, b=STORY), manuals_role()
    if entry is None:
        role["cluster_permissions"].remove(right)
    else:
        role["index_permissions"][entry]["allowed_actions"].remove(right)
    index = "(articles|dedup)" if entry is None else "dedup" if entry == OWN else "articles"
    with pytest.raises(DedupError, match=rf"lacks the right {right.rstrip('*')}\S* for '{index}-"):
        attach(index_for(secured, role), source.name, write_back=True)


@pytest.mark.parametrize(
    ("limit", "visible"),
    [
        ({"dls": '{"term": {"desk": "city"}}'}, 2),
        ({"fls": ["~desk"]}, 3),
        ({"masked_fields": ["desk"]}, 3),
    ],
)
@pytest.mark.parametrize("entries", [[READ], [READ, WRITE]])
def test_a_user_who_sees_only_a_part_may_read_and_not_write_back(secured, limit, visible, entries):
    role = manuals_role()
    for entry in entries:
        role["index_permissions"][entry].update(limit)
    rights.reads_and_cannot_write_back(
        rights.with_desks(secured), index_for(secured, role), visible
    )
