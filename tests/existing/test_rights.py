"""The manual's role, missing rights and hidden fields, on the real security plugin."""

import json

import pytest
from opensearchpy import helpers

from es_dedup import DedupError, DedupIndex, attach, connect, with_groups
from tests.helpers import run, write_jsonl
from tests.secured import manuals_role
from tests.service.support import serving
from tests.sources import OTHER, STORY

OWN, READ, WRITE = range(3)  # the role's entries


def index_for(secured, role):
    return DedupIndex(connect(secured.user(role)), secured.index_name)


def test_the_role_is_enough_for_every_command(secured, tmp_path):
    url, source = secured.user(manuals_role()), secured.source.create(1).put(a=STORY, b=STORY)
    source.put_raw("c", '{\n"text": "丙"}')  # which is written back by a request of its own
    file = write_jsonl(tmp_path / "a.jsonl", [{"id": name, "text": OTHER} for name in "xy"])
    decided = write_jsonl(tmp_path / "d.jsonl", [{"id": "y", "decision": "keep"}])

    def command(*arguments):
        return run(*arguments, "--index", secured.index_name, "--url", url).stdout

    command("attach", source.name, "--write-back")
    assert source.groups() == [["a", "b"], ["c"]]
    command("index", file)
    assert len(json.loads(command("query", OTHER, "--json"))["matches"]) == 2
    assert len(command("groups", "--json").splitlines()) == 2
    command("check", file)
    command("decisions", decided)
    command("regroup", "--threshold", 0.9)
    command("delete", "x")
    assert len(command("export", "-o", "-").splitlines()) == 4
    with serving(url, secured.index_name) as service:
        assert service.add({"id": "z", "text": STORY})["duplicate"]
        service.ok("GET", "/health")
    assert json.loads(command("stats", "--json"))["documents"] == 5
    command("drop", "--yes")
    assert not secured.admin.indices.exists(index=secured.index_name)


def test_the_role_is_enough_for_with_groups(secured):
    source, index = secured.source.create(1), index_for(secured, manuals_role())
    for actions in ([{"_id": n, "text": STORY} for n in "abc"], [{"_op_type": "delete", "_id": "a"}]):  # fmt: skip
        helpers.bulk(index.client, with_groups(actions, index, source.name), refresh=True)
    assert source.groups() == [["b", "c"]]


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
    desks = {"a": "city", "b": "city", "c": "courts"}
    source = secured.source.create(1).put(**{n: {"text": STORY, "desk": d} for n, d in desks.items()})  # fmt: skip
    role, before = manuals_role(), source.state()
    for entry in entries:
        role["index_permissions"][entry].update(limit)
    index = index_for(secured, role)
    with pytest.raises(DedupError, match="under document- or field-level security"):
        attach(index, source.name, write_back=True)
    with pytest.raises(DedupError, match="under document- or field-level security"):
        list(with_groups([{"_id": "d", "text": STORY}], index, source.name))
    assert attach(index, source.name).indexed == visible
    assert source.state() == before
