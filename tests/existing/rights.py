"""What must hold on any server that demands a login. `url` has that of the user under test."""

import json

import pytest
from opensearchpy import helpers

from es_dedup import DedupError, DedupIndex, attach, connect, with_groups
from tests.helpers import run, write_jsonl
from tests.service.support import serving
from tests.sources import OTHER, STORY

OWN, READ, WRITE = range(3)  # the entries of the manual's roles


def runs_every_command(secured, url, tmp_path):
    source = secured.source.create(1).put(a=STORY, b=STORY)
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
    command("stories")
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


def groups_bulk_actions(secured, url):
    source, index = secured.source.create(1), DedupIndex(connect(url), secured.index_name)
    deletion = {"_op_type": "delete", "_id": "a"}
    for actions in ([{"_id": name, "text": STORY} for name in "abc"], [deletion]):
        helpers.bulk(index.client, with_groups(actions, index, source.name), refresh=True)
    assert source.groups() == [["b", "c"]]


def with_desks(secured):
    desks = {"a": "city", "b": "city", "c": "courts"}
    return secured.source.create(1).put(**{n: {"text": STORY, "desk": d} for n, d in desks.items()})


def reads_and_cannot_write_back(source, index, visible):
    before = source.state()
    with pytest.raises(DedupError, match="under document- or field-level security"):
        attach(index, source.name, write_back=True)
    with pytest.raises(DedupError, match="under document- or field-level security"):
        list(with_groups([{"_id": "d", "text": STORY}], index, source.name))
    assert attach(index, source.name).indexed == visible
    assert source.state() == before
