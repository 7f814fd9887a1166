"""What an index makes of records: ids that last, and the fields that it reads."""

import shutil
from contextlib import closing

import pytest

from es_dedup import DedupError, Settings, attach, read_documents, with_groups, without_duplicates
from es_dedup.documents import Document
from es_dedup.files import write_export
from es_dedup.records import lasting
from es_dedup.records.intake import Intake
from tests.corpus import article
from tests.helpers import parse_jsonl, run, stored_duplicates, write_jsonl

STORY, OTHER = article("story"), article("other")


def folder(path, text):
    (path / "docs").mkdir(parents=True, exist_ok=True)
    (path / "docs" / "1.txt").write_text(text, "utf-8")
    return path


def test_a_file_takes_its_short_id_unless_another_has_it(tmp_path, monkeypatch):
    held = {}

    def add(place):
        monkeypatch.chdir(place)
        intake = Intake(Settings(), Settings().build_method(), stored=lambda _: held)
        [document] = intake.lasting(read_documents("docs"))
        held[document.id] = document
        return document.id

    one, two = folder(tmp_path / "one", STORY), folder(tmp_path / "two", STORY)
    assert [add(one), add(two), add(one)] == ["docs/1.txt", f"{two}/docs/1.txt", "docs/1.txt"]
    assert add(folder(one, OTHER)) == "docs/1.txt"
    assert add(shutil.move(one, tmp_path / "moved")) == "docs/1.txt"
    del held["docs/1.txt"]
    assert add(two) == f"{two}/docs/1.txt"
    for text, name in (OTHER + "又及。", "docs/1.txt"), (STORY, f"{one}/docs/1.txt"):
        held = {"docs/1.txt": Document({}, text=OTHER)}  # stored with no path
        assert add(folder(one, text)) == name


def test_one_path_from_two_folders_and_through_an_export(tmp_path, monkeypatch, index):
    for name, text in ("one", STORY), ("two", OTHER), ("one", STORY):
        monkeypatch.chdir(folder(tmp_path / name, text))
        index.add(read_documents("docs"))
    stored = [(each.id, each.text) for each in index.documents()]
    assert stored == [("docs/1.txt", STORY), (f"{tmp_path}/two/docs/1.txt", OTHER)]
    write_export(tmp_path / "all.jsonl", index.documents())
    index.drop()
    index.add(read_documents(tmp_path / "all.jsonl"))
    assert [(each.id, each.text) for each in index.documents()] == stored


def test_the_summary_tells_of_fields_and_of_a_replaced_text(index):
    index.add([{"id": "a", "text": STORY}, {"id": "b", "text": OTHER}])
    again = [{"id": "a", "body": article("new"), "url": "x"}, {"id": "b", "body": OTHER + "完"}]
    summary = index.add(again).summary
    assert (summary.replaced, summary.compared, summary.passed_over) == (1, ["body"], ["url"])


def test_ids_that_restart_are_scoped_on_request(tmp_path, index, url):
    for name in "ab":
        write_jsonl(tmp_path / f"{name}.jsonl", [{"id": 0, "text": STORY}])
    command = ["index", "a.jsonl", "b.jsonl", "--index", index.name, "--url", url]
    assert "--scope-ids" in run(*command, "--rejects", "bad.jsonl", ok=False, cwd=tmp_path).stderr
    assert not (tmp_path / "bad.jsonl").exists()
    run(*command, "--scope-ids", cwd=tmp_path)
    assert index.add(read_documents(tmp_path / "a.jsonl")).summary.unchanged == 1
    expected = {f"{tmp_path}/b.jsonl:0": f"{tmp_path}/a.jsonl:0"}
    assert stored_duplicates(index.client, index.name) == expected


def test_a_misspelt_field_is_noticed_past_the_first_batch(tmp_path, index):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": f"第{n}条"} for n in range(5100)])
    index = type(index)(index.client, index.name, title_field="titel")
    with pytest.raises(DedupError, match="'titel', but no record"):
        index.add(read_documents(path, index.settings))
    assert not index.client.indices.exists(index=index.name)


def test_sources_with_other_field_names_go_through_an_export(tmp_path, index):
    write_jsonl(tmp_path / "a.jsonl", [{"id": "a", "one": STORY, "two": "甲"}])
    write_jsonl(tmp_path / "b.jsonl", [{"id": "b", "one": "乙", "two": STORY}])
    for name, field in ("a", "one"), ("b", "two"):
        index.add(read_documents(tmp_path / f"{name}.jsonl", Settings(text_field=field)))
    write_export(tmp_path / "all.jsonl", index.documents())
    index.drop()
    index.add(read_documents(tmp_path / "all.jsonl"))
    assert stored_duplicates(index.client, index.name) == {"b": "a"}


def test_a_bare_query_takes_its_tenant_from_a_filter(index, url):
    index = type(index)(index.client, index.name, same="tenant")
    index.add([{"id": n, "tenant": n, "text": STORY} for n in range(3)])
    command = ["query", STORY, "--index", index.name, "--url", url, "--json"]
    assert "--filter tenant=VALUE" in run(*command, ok=False).stderr
    [answer] = parse_jsonl(run(*command, "--filter", "tenant=2").stdout)
    assert [match["id"] for match in answer["matches"]] == ["2"]


SHAPES = {
    "content": {"Content": STORY, "link": "one"},
    "body": {"body": STORY, "link": "two"},
    "cat": {"caption": OTHER, "image": "cat.jpg"},
    "dog": {"caption": OTHER, "image": "dog.jpg"},
    "chat": {"messages": [{"role": "user", "content": "几点开门"}]},
    "again": {"conversations": [{"from": "human", "value": "几点开门"}]},
    "split": {"instruction": "几点", "output": "开门"},
    "none": {"views": 3},
}


def test_attach_finds_the_usual_fields(source, index):
    report = attach(index, source.create(shards=1).put(**SHAPES).name)
    assert {frozenset(n.split("/")[1] for n in pair) for pair in duplicates(index)} == {
        frozenset({"content", "body"}),
        frozenset({"chat", "again"}),
    }
    assert {"Content", "body", "image", "messages", "output"} <= set(report.compared)
    assert report.passed_over == ["link"]
    assert attach(index, source.name).idle


def test_attach_keeps_tenants_apart(source, index):
    rows = {str(n): {"body": STORY, "Tenant": tenant} for n, tenant in enumerate([1, 2, None, 1])}
    source.create(shards=1).put(**rows)
    with pytest.raises(DedupError, match=r"no field 'owner'.*same="):
        attach(type(index)(index.client, f"{index.name}-2", same="owner"), source.name)
    attach(type(index)(index.client, index.name, same="tenant"), source.name)
    assert duplicates(index) == [(f"{source.name}/3", f"{source.name}/0")]


def test_the_applications_helpers_find_the_usual_fields(source, index):
    hits = [{"_id": name, "_source": body} for name, body in SHAPES.items()]
    assert {hit["_id"] for hit in without_duplicates(hits)} == set(SHAPES) - {"body", "again"}
    source.create(shards=1)
    actions = [{"_index": source.name, **hit} for hit in hits]
    source.bulk(with_groups(actions, index, source.name))
    change = {"_op_type": "update", "_index": source.name, "_id": "dog"}
    source.bulk(with_groups([change | {"doc": {"image": "cat.jpg"}}], index, source.name))
    removed = {hit["_id"] for hit in source.search() if not hit["_source"]["dedup"]["keeper"]}
    assert removed == {"body", "again", "dog"}


def duplicates(index):
    return list(stored_duplicates(index.client, index.name).items())


@pytest.mark.parametrize("held", [2, 1000])
def test_a_repeat_is_known_whether_ids_are_in_memory_or_on_disk(monkeypatch, held):
    monkeypatch.setattr(lasting, "_HELD_IDS", held)
    with closing(lasting.Seen()) as seen:
        found = [
            seen.earlier(name, Document({}, source="甲\udcff", line=line))
            for line, name in enumerate("abcdaefgab")
        ]
    assert [each and each[1:] for each in found] == [*[None] * 4, (0, 1), *[None] * 3, (0, 2), (1, 1)]  # fmt: skip
    assert found[4][0] == "甲\udcff"
