import csv
import json
import random
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from es_dedup import DedupError, deduplicate, evaluate
from es_dedup.files import read_documents, write_pairs
from tests.decisions.support import (
    BAD,
    BEES,
    CASES,
    LAKE,
    RECORDS,
    TEXTS,
    keep,
    remove,
    replace,
    undo,
    usual,
)
from tests.helpers import keepers_of, read_jsonl, run, write_jsonl


def filled_in(path, decisions):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["decision"] for row in rows} == {""}
    with path.open("w", encoding="gb18030", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows({**row, "decision": decisions.get(row["id"], "")} for row in rows)
    return path


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize("case", CASES)
def test_decisions_overrule_the_method(case, method):
    decisions, expected = CASES[case]
    result = deduplicate(RECORDS, decisions=decisions, method=method)
    assert keepers_of(result) == expected
    assert [record["id"] for record in result.kept] == [n for n in TEXTS if n not in expected]
    assert result.summary.duplicates == len(expected)


def test_the_verdicts_say_who_decided():
    decisions = [keep("edited"), remove("variant", "library"), remove("lake-copy", "lake")]
    result = deduplicate(RECORDS, decisions=decisions)
    pairs = {pair.id: pair.as_json() for pair in [*result.duplicates, *result.close_calls]}
    assert (pairs["edited"]["reason"], result.summary.overruled) == ("kept_by_decision", 1)
    assert (pairs["variant"]["reason"], pairs["variant"]["overruled"]) == ("decision", "figures")
    assert pairs["lake-copy"]["reason"] == "equal"


def test_a_kept_variant_stays_when_variants_are_removed():
    for name, expected in (("variant", None), ("lake-copy", "library")):
        result = deduplicate(RECORDS, decisions=[keep(name)], remove_variants=True)
        assert keepers_of(result).get("variant") == expected


@pytest.mark.parametrize("message", BAD)
def test_bad_decisions_name_their_row(message):
    with pytest.raises(DedupError, match=message):
        deduplicate(RECORDS, decisions=BAD[message])


def test_any_decisions_leave_each_duplicate_a_keeper():
    applied = 0
    for seed in range(150):
        rng = random.Random(seed)
        chosen = rng.sample(list(TEXTS), rng.randint(1, 5))
        rows = [rng.choice([keep(n), *[remove(n, rng.choice(list(TEXTS)))] * 3]) for n in chosen]
        try:
            keepers = keepers_of(deduplicate(rng.sample(RECORDS, len(RECORDS)), decisions=rows))
        except DedupError as error:
            assert "no document would be kept" in str(error)
            continue
        applied += 1
        assert not keepers.keys() & keepers.values(), rows
        for name, decision, other in (row.values() for row in rows):
            assert keepers.get(name) == (keepers.get(other, other) if decision != "keep" else None)
    assert applied > 50


def test_no_decision_removes_what_another_keeps():
    for seed in range(150):
        rng = random.Random(seed)
        chosen = rng.sample(list(TEXTS), rng.randint(2, 6))
        others = [rng.choice([other for other in TEXTS if other != name]) for name in chosen]
        rows = [
            rng.choice([keep, remove, replace])(*two) for two in zip(chosen, others, strict=True)
        ]
        try:
            keepers = keepers_of(deduplicate(rng.sample(RECORDS, len(RECORDS)), decisions=rows))
        except DedupError as error:
            assert "no document would be kept" in str(error)
            continue
        assert not keepers.keys() & keepers.values(), rows
        for name, decision, other in (row.values() for row in rows):
            assert decision == "duplicate" or name not in keepers, rows
            is_swap = remove(other, name) in rows
            assert decision != "keep" or is_swap or other not in keepers, rows


def test_a_conflict_and_an_idle_undo_are_told_and_stop_nothing(caplog):
    rows = [keep("variant", "library"), remove("library", "lake"), undo("gone")]
    assert keepers_of(deduplicate(RECORDS, decisions=rows)) == usual()
    assert caplog.messages == [
        "decision 3: nothing to undo, as there is no such document in the input",
        "decision 2: not applied, as another decision keeps that document (decision 1)",
    ]


def test_a_file_that_version_0_2_saved():
    saved = Path(__file__).with_name("saved-by-0.2.jsonl")
    result = deduplicate(RECORDS, decisions=saved)
    assert len(result.summary.decisions) == 3
    assert keepers_of(result) == usual(
        edited=None, edited_copy="edited", variant="library", variant_copy="library"
    )


def test_a_reference_cannot_be_replaced():
    with pytest.raises(DedupError, match="'r' is a reference, and is never removed"):
        deduplicate([LAKE], against=[{"id": "r", "text": LAKE}], decisions=[replace("0", "r")])


def test_the_command_applies_a_table_that_was_filled_in(tmp_path):
    source, table, kept = (tmp_path / name for name in ("in.jsonl", "pairs.csv", "kept.jsonl"))
    run("dedup", write_jsonl(source, RECORDS), "--duplicates", table)
    filled_in(table, {"edited": "保留", "lake-copy": "删除"})
    done = run("dedup", source, "--decisions", table, "-o", kept)
    assert [r["id"] for r in read_jsonl(kept)] == ["library", "edited", "variant", "lake", "blank"]
    assert "Kept by a decision: 1" in done.stderr
    error = run("dedup", source, "--decisions", table, "--duplicates", table, ok=False).stderr
    assert "is also an input" in error

    kept.unlink()
    bad = tmp_path / "bad.csv"
    bad.write_text("id,decision\nedited,keep\nedit,keep\n")
    error = run("dedup", source, "--decisions", bad, "-o", kept, ok=False).stderr
    assert "bad.csv, line 3: there is no document 'edit'" in error
    assert not kept.exists()


def test_a_workbook_of_variants_and_a_data_frame(tmp_path):
    write_pairs(path := tmp_path / "variants.xlsx", deduplicate(RECORDS).variants)
    book = openpyxl.load_workbook(path)
    column = [cell.value for cell in book.active[1]].index("decision") + 1
    book.active.cell(2, column, " Remove ")
    book.save(path)
    expected = usual(variant="library", variant_copy="library")
    assert keepers_of(deduplicate(RECORDS, decisions=path)) == expected
    frame = pd.DataFrame({"id": [1.0, 2], "decision": ["keep", None], "duplicate_of": None})
    assert keepers_of(deduplicate([LAKE] * 3, decisions=frame)) == {"2": "0"}


def test_ids_that_a_spreadsheet_guards(tmp_path):
    records = [{"id": name, "text": LAKE} for name in ("=a", "-1", "007")]
    write_pairs(path := tmp_path / "pairs.csv", deduplicate(records).duplicates)
    filled_in(path, {"'-1": "keep", "007": "keep"})
    assert keepers_of(deduplicate(records, decisions=path)) == {}


def test_a_decision_lapses_when_its_line_holds_another_text(tmp_path, caplog):
    write_pairs(path := tmp_path / "pairs.csv", deduplicate([LAKE, LAKE]).duplicates)
    filled_in(path, {"1": "duplicate"})
    for texts in ([LAKE, BEES], [BEES, LAKE]):
        assert keepers_of(deduplicate(texts, decisions=path)) == {}
    assert caplog.messages == [f"{path}, line 2: not applied, as a text has changed since"] * 2


def test_files_that_use_the_same_ids(tmp_path):
    paths = [str(write_jsonl(tmp_path / f"{n}.jsonl", [{"id": 1, "text": LAKE}])) for n in "abc"]
    with pytest.raises(DedupError, match="Write it behind its file"):
        deduplicate(read_documents(paths), decisions=[keep(1)])
    write_pairs(table := tmp_path / "pairs.csv", deduplicate(read_documents(paths)).duplicates[1:])
    for decisions in ([keep(f"{paths[2]}:1")], filled_in(table, {"1": "keep"})):
        result = deduplicate(read_documents(paths), decisions=decisions)
        assert [document.source for document in result.keepers()] == [paths[0], paths[2]]


def test_a_reference_set_with_the_same_ids():
    decisions = [keep("0", "0"), {**remove("1", "0"), "against": True}, undo("2")]
    result = deduplicate([LAKE, BEES, LAKE], against=[LAKE], decisions=decisions)
    assert result.kept == [LAKE]
    assert [pair.verdict.details.get("against") for pair in result.duplicates] == [True, True]


def test_decisions_are_labels(tmp_path):
    source, table = write_jsonl(tmp_path / "in.jsonl", RECORDS), tmp_path / "pairs.csv"
    rows = [keep("edited"), remove("variant", "library"), remove("lake-copy", "lake"), undo("lake")]
    path = write_jsonl(tmp_path / "decisions.jsonl", rows)
    found = json.loads(run("evaluate", source, "--decisions", path, "--json").stdout)
    assert [found[name] for name in ("found", "wrongly_removed", "missed")] == [1, 1, 1]
    with pytest.raises(DedupError, match="line 1: this row does not hold both texts"):
        evaluate(path)

    write_pairs(table, deduplicate(RECORDS).duplicates)
    filled_in(table, {"edited": "keep", "lake-copy": "duplicate"})
    assert (
        evaluate(table).current[1:] == evaluate(table, documents=RECORDS).current[1:] == (1, 1, 0)
    )
    write_pairs(table, deduplicate([LAKE * 9] * 2).duplicates)
    with pytest.raises(DedupError, match="does not hold both texts whole"):
        evaluate(filled_in(table, {"1": "keep"}))
