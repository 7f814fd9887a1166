import random

import pytest

from es_dedup import DedupError, DedupIndex, attach, deduplicate
from es_dedup.methods.overlap import Overlap
from tests.decisions.support import (
    BAD,
    BEES,
    CASES,
    EDITED,
    LATER,
    LIBRARY,
    RECORDS,
    TEXTS,
    USUAL,
    keep,
    remove,
    replace,
    undo,
    usual,
)
from tests.helpers import keepers_of, parse_jsonl, run, stored_duplicates, write_jsonl


def duplicates(index):
    return stored_duplicates(index.client, index.name)


@pytest.mark.parametrize("case", CASES)
def test_an_index_remembers_a_decision_until_it_is_taken_back(index, case, monkeypatch):
    decisions, expected = CASES[case]
    index.add(RECORDS)
    moved = index.decide(decisions)
    assert duplicates(index) == expected
    assert moved == {n: expected.get(n, n) for n in TEXTS if expected.get(n) != USUAL.get(n)}
    monkeypatch.setattr(Overlap, "batch_size", 2)  # so that a pair is decided in two turns
    other = DedupIndex(index.client, index.name)
    assert keepers_of(other.add(RECORDS)) == expected
    assert other.regroup().summary.regrouped == 0
    assert duplicates(index) == expected
    other.decide([undo(row["id"]) for row in decisions])
    assert (duplicates(index), index.decisions()) == (USUAL, [])


@pytest.mark.parametrize("case", CASES)
def test_decisions_may_come_with_their_documents(index, case, monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", 3)
    decisions, expected = CASES[case]
    outcome = index.add(iter(RECORDS), decisions=decisions)
    assert keepers_of(outcome) == duplicates(index) == expected
    assert (outcome.summary.documents, outcome.summary.duplicates) == (8, len(expected))


def test_none_is_no_decisions(index):
    assert keepers_of(index.add(RECORDS, decisions=None)) == USUAL
    assert keepers_of(deduplicate(RECORDS, decisions=None)) == USUAL
    assert index.decide(None) == {}


def test_a_copy_stays_if_the_chosen_keeper_was_deleted_by_other_means(index):
    index.add(RECORDS, decisions=[remove("variant", "blank")])
    index.client.delete(index=index.name, id="blank", refresh=True)
    assert keepers_of(index.add([{"id": "new", "text": LATER}])) == {}


def test_later_copies_follow_the_decision(index):
    index.add(RECORDS, decisions=[keep("edited"), remove("variant", "library")])
    new = [{"id": "a", "text": EDITED}, {"id": "b", "text": f"【转载】{LATER}"}]
    assert keepers_of(index.add(new)) == {"a": "edited", "b": "library"}
    index.delete("variant")
    assert {n: duplicates(index).get(n) for n in ("variant-copy", "b")} == {
        "variant-copy": None,
        "b": "variant-copy",
    }


def test_a_kept_document_is_stored_where_duplicates_are_skipped(index):
    index.add(RECORDS, skip_duplicates=True, decisions=[keep("edited")])
    assert [d.id for d in index.documents()] == ["library", "edited", "variant", "lake", "blank"]


@pytest.mark.parametrize("changed", ["library", "variant"])
def test_a_removal_lapses_when_either_text_changes(index, changed, caplog):
    decisions = [remove("variant", "library")]
    index.add(RECORDS, decisions=decisions)
    index.add([{"id": changed, "text": TEXTS[changed], "views": 7}])
    assert duplicates(index)["variant"] == "library"
    index.add([{"id": changed, "text": TEXTS[changed] + "（完）"}], decisions=decisions)
    assert duplicates(index) == USUAL
    assert "decision 1: not applied" in caplog.text
    index.decide(decisions)
    assert duplicates(index)["variant"] == "library"


def test_keeping_lapses_when_either_text_changes(index):
    index.add(RECORDS, decisions=[keep("edited", "library")])
    index.add([{"id": "library", "text": LIBRARY + BEES}])
    assert duplicates(index)["edited"] == "library"
    index.decide([keep("edited")])
    index.add([{"id": "edited", "text": LIBRARY}])
    assert duplicates(index)["edited"] == "library"


def test_a_removed_document_returns_when_its_keeper_is_deleted(index):
    index.add(RECORDS, decisions=[remove("variant", "blank")])
    index.delete("blank")
    assert (duplicates(index), index.decisions()) == (USUAL, [])
    index.add(RECORDS)
    assert duplicates(index)["variant"] == "blank"
    index.delete("variant")
    index.decide([undo("variant")])
    index.add(RECORDS)
    assert duplicates(index) == USUAL


def test_a_removal_waits_until_the_decision_that_keeps_its_document_is_undone(index, caplog):
    index.add(RECORDS, decisions=[keep("variant", "library")])
    assert index.decide([remove("library", "lake")]) == {}
    assert "keeps that document (the index's decision on 'variant')" in caplog.text
    index.decide([undo("variant")])
    assert duplicates(index) == usual(library="lake", edited="lake", edited_copy="lake")
    index.decide([keep("variant", "library")])
    assert duplicates(index) == USUAL


def test_a_replaced_document_returns_when_the_other_changes(index):
    decisions = [replace("variant", "library")]
    index.add(RECORDS, decisions=decisions)
    assert keepers_of(index.add([{"id": "new", "text": LIBRARY}])) == {"new": "variant"}
    assert [row["decision"] for row in index.decisions()] == ["replace"]
    index.add([{"id": "variant", "text": LATER + "（完）"}], decisions=decisions)
    assert duplicates(index) == usual(new="library")


def test_bad_decisions_change_nothing(index):
    with pytest.raises(DedupError, match="no document 'nobody' in the input"):
        index.add(RECORDS, decisions=[keep("nobody")])
    assert not index.client.indices.exists(index=index.name)
    index.add(RECORDS)
    for message, rows in BAD.items():
        with pytest.raises(DedupError, match=message):
            index.add([{"id": "new", "text": BEES}], decisions=rows)
    assert (duplicates(index), index.decisions(), index.stats().documents) == (USUAL, [], 8)
    index.decide([remove("lake", "library")])
    with pytest.raises(DedupError, match=r"the index's decision on 'lake'; decision 1: .* cycle"):
        index.decide([remove("library", "lake")])


def test_any_decisions_give_the_groups_that_files_give(index):
    index.add(RECORDS)
    rng, standing = random.Random(0), {}
    for _ in range(20):
        name, other = rng.sample(list(TEXTS), 2)
        row = rng.choice([keep(name), undo(name), remove(name, other), remove(name, other)])
        try:
            index.decide([row])
        except DedupError as error:
            assert "cycle" in str(error)
            continue
        standing[name] = row
        found = duplicates(index)
        for name, decision, *other in (row.values() for row in standing.values()):
            if decision != "undo":
                assert found.get(name) == (found.get(*other, *other) if other[0] else None)
    index.regroup()
    assert duplicates(index) == keepers_of(deduplicate(RECORDS, decisions=standing.values()))


def test_the_commands(index, url, tmp_path):
    where = "--index", index.name, "--url", url
    path = write_jsonl(tmp_path / "decisions.jsonl", [keep("edited")])
    run("index", write_jsonl(tmp_path / "in.jsonl", RECORDS), "--decisions", path, *where)
    listed = parse_jsonl(run("decisions", *where).stdout)
    assert [(row["id"], row["decision"]) for row in listed] == [("edited", "keep")]
    done = run("decisions", write_jsonl(path, [undo("edited")]), *where)
    assert "another group: 2" in done.stderr
    assert index.decide(listed) == {"edited": "edited", "edited-copy": "edited"}


def test_attach_writes_decisions_back(client, index, index_name):
    source = f"{index_name}-source"
    for record in RECORDS[:-1]:
        client.index(index=source, id=record["id"], body={"text": record["text"]})
    client.indices.refresh(index=source)

    def marks():
        hits = client.search(index=source)["hits"]["hits"]
        marked = {hit["_id"]: hit["_source"]["dedup"] for hit in hits}
        return {n: m["group"].partition("/")[2] for n, m in marked.items() if not m["keeper"]}

    attach(index, source, write_back=True)
    with pytest.raises(DedupError, match="no document 'nobody'"):
        attach(index, source, write_back=True, decisions=[keep("edited"), keep("nobody")])
    assert marks() == USUAL
    assert attach(index, source, write_back=True, decisions=[keep("edited")]).marked == 2
    assert marks() == usual(edited=None, edited_copy="edited")
    index.decide([undo(f"{source}/edited")])
    attach(index, source, write_back=True)
    assert marks() == USUAL
