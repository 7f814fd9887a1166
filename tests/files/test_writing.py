"""Kept records, pairs and rejected records, in each format."""

import csv
import gzip
import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from es_dedup.documents import Document, Rejected
from es_dedup.errors import InputError
from es_dedup.files import check_outputs, columnar, write_pairs, write_records, write_rejected
from es_dedup.methods.base import Verdict
from es_dedup.results import Pair
from tests.files.support import RECORDS, read, records, save

TABLES = ["jsonl", "json", "csv", "tsv", "xlsx", "parquet"]
AWKWARD = [
    "=1+1",
    "<r><t>x</t></r>",
    "<r>&</r>",
    "a\x00b\x1b",
    "_x000D_",
    " 甲\r\n",
    '"',
    "007",
    "#N/A",
    "\uffff",
    "http://a.b",
]


def write(path, rows):
    write_records(path, map(Document, rows))
    return path


def cells(path):
    if path.suffix == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert not any(cell.data_type == "f" for row in sheet for cell in row)
        return [list(row) for row in sheet.values]
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("extension", [*TABLES, "jsonl.gz", "csv.zst"])
def test_records_come_back_whole(tmp_path, extension):
    rows = [*RECORDS, *({"id": "x", "title": "t", "text": text} for text in AWKWARD)]
    assert records(write(tmp_path / f"a.{extension}", rows)) == rows
    assert records(write(tmp_path / f"none.{extension}", [])) == []


@pytest.mark.parametrize("extension", TABLES)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.text(st.sampled_from('甲a ,;|\t\n\r"\\\x00_x0{['), min_size=1), min_size=1, max_size=5
    )
)
def test_any_text_comes_back(tmp_path_factory, extension, texts):
    rows = [{"id": str(n), "text": text, "note": text[::-1]} for n, text in enumerate(texts)]
    assert records(write(tmp_path_factory.mktemp("any") / f"a.{extension}", rows)) == rows


def test_json_lines_keep_what_strict_parsers_refuse(tmp_path):
    lines = '{"id":123456789012345678901234567890,"text":"甲\\u0000"}\n{"text":"乙\\ud83d","n":NaN}\n{"text":"","n":-Infinity}\n'
    write_records(tmp_path / "b.jsonl.gz", read(save(tmp_path / "a.jsonl", lines)))
    assert gzip.decompress((tmp_path / "b.jsonl.gz").read_bytes()).decode() == lines


def test_standard_output_is_json_lines(capsysbinary):
    write("-", [{"text": "甲", "day": date(2024, 3, 1), "price": Decimal("1.10")}])
    assert (
        capsysbinary.readouterr().out.decode() == '{"text":"甲","day":"2024-03-01","price":1.10}\n'
    )


def test_metadata_may_change_type_and_appear_late(tmp_path):
    rows = [
        {"text": "a", "m": 1},
        {"text": "b", "m": {"k": ["中"]}},
        {"text": "c", "m": True, "late": 0.5},
    ]
    as_text = ["1", '{"k":["中"]}', "true"]
    assert records(write(tmp_path / "a.jsonl", rows)) == rows
    assert cells(write(tmp_path / "a.csv", rows)) == [
        ["text", "m", "late"],
        *map(list, zip("abc", as_text, ["", "", "0.5"], strict=True)),
    ]
    assert [row[1] for row in cells(write(tmp_path / "a.xlsx", rows))] == ["m", 1, as_text[1], True]
    table = pyarrow.parquet.read_table(write(tmp_path / "a.parquet", rows)).to_pydict()
    assert table == {"text": list("abc"), "m": as_text, "late": [None, None, 0.5]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, True], ["1.5", "true"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([date(2024, 3, 1), datetime(2024, 3, 1, 8)], ["2024-03-01", "2024-03-01 08:00:00"]),
        ([[1.5], [True]], ["[1.5]", "[true]"]),
        ([{}, None], ["{}", None]),
        ([{"a": [1]}, {"a": []}], [{"a": [1]}, {"a": []}]),
    ],
)
def test_parquet_converts_no_value_silently(tmp_path, values, expected):
    path = write(tmp_path / "a.parquet", [{"m": value} for value in values])
    assert pyarrow.parquet.read_table(path)["m"].to_pylist() == expected


def test_a_workbook_holds_as_text_what_excel_would_change(tmp_path):
    row = [
        1234567890123456789,
        12,
        0.25,
        datetime(2024, 3, 1, 8),
        datetime(2024, 3, 1, tzinfo=UTC),
        date(1800, 1, 1),
    ]
    path = write(tmp_path / "a.xlsx", [dict(zip("uvwxyz", row, strict=True))])
    assert cells(path)[1] == [
        "1234567890123456789",
        *row[1:4],
        "2024-03-01 00:00:00+00:00",
        "1800-01-01",
    ]


@pytest.mark.parametrize(
    ("extension", "record", "message"),
    [
        ("xlsx", {"text": "长" * 32_768}, "row 2, column 1 would have 32,768 characters"),
        ("xlsx", {"text": "𠮷" * 20_000}, "40,000 characters"),
        ("txt", {"id": 1, "text": "a"}, "the records have id, text"),
        ("txt", {"text": "a\nb"}, "has several"),
        *(
            (extension, {"text": "a\ud83d"}, "lone surrogate")
            for extension in ["csv", "tsv.gz", "xlsx", "parquet", "txt"]
        ),
    ],
    ids=range(9),
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, extension, record, message):
    path = save(tmp_path / f"a.{extension}", "old")
    with pytest.raises(InputError, match=message):
        write(path, [record])
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == [path.name]


def pair(text, keeper_text, id="007"):
    document = Document({}, source="a.csv", line=3, id=id, text=text)
    keeper = Document({}, source="a.csv", line=2, id="1", text=keeper_text)
    return Pair(document, keeper, Verdict(0.91234, True, "overlap", {"shared": [1, 2]}))


def test_pairs_as_json_lines(tmp_path):
    write_pairs(tmp_path / "a.jsonl", [pair("甲", "乙")])
    assert json.loads((tmp_path / "a.jsonl").read_bytes()) == pair("甲", "乙").as_json()


@pytest.mark.parametrize(("extension", "guard"), [("csv", "'"), ("xlsx", "")])
def test_pairs_in_spreadsheets_show_both_texts_and_run_no_formula(tmp_path, extension, guard):
    path = tmp_path / f"a.{extension}"
    write_pairs(
        path,
        [pair("=1+1", " @甲\ud83d", id="-2+3"), pair("同" * 900 + "甲" * 900, "同" * 900 + "乙")],
    )
    first, second = (dict(zip(cells(path)[0], row, strict=True)) for row in cells(path)[1:])
    assert [first[name] for name in ("id", "text", "keeper_text")] == [
        guard + text for text in ("-2+3", "=1+1", " @甲\\ud83d")
    ]
    assert (float(first["score"]), first["source"], second["id"]) == (
        0.9123,
        "a.csv, line 3",
        "007",
    )
    assert (second["text"], second["keeper_text"]) == (
        "…" + "同" * 100 + "甲" * 200 + "…",
        "…" + "同" * 100 + "乙",
    )
    assert extension == "xlsx" or path.read_bytes().startswith(b"\xef\xbb\xbf")


def test_no_pairs_still_make_a_file(tmp_path):
    for extension in ("jsonl", "csv", "xlsx"):
        write_pairs(tmp_path / f"a.{extension}", [])
    assert (tmp_path / "a.jsonl").read_bytes() == b""
    header = ["id", "duplicate_of", "score", "reason", "text", "keeper_text", "decision"]
    assert cells(tmp_path / "a.csv") == cells(tmp_path / "a.xlsx") == [header]


def test_rejected_records_stand_beside_their_errors(tmp_path):
    rejected = [Rejected("line 1", {"id": 1}), Rejected("line 2", "=cut")]
    write_rejected(tmp_path / "a.jsonl", rejected)
    assert records(tmp_path / "a.jsonl") == [
        {"error": "line 1", "record": {"id": 1}},
        {"error": "line 2", "record": "=cut"},
    ]
    write_rejected(tmp_path / "a.csv", rejected)
    assert cells(tmp_path / "a.csv")[1:] == [["line 1", '{"id":1}'], ["line 2", "'=cut"]]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["./a.csv"], "also an input"),
        (["soft.csv"], "also an input"),
        (["hard.csv"], "also an input"),
        (["in/new.csv"], "inside the input folder"),
        (["b.csv", "in/../b.csv"], "two outputs"),
        (["-", "-"], "two outputs"),
        (["report.html"], "extension must be"),
        (["b.xlsx.gz"], "compressed already"),
        (["missing/b.csv"], "no folder missing"),
        (["folder.csv"], "is a folder"),
        (["b.parquet"], "the extra `parquet`"),
    ],
)
def test_outputs_are_checked_before_any_work(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(columnar, "find_spec", lambda name: None)
    save(tmp_path / "a.csv", "text")
    os.symlink("a.csv", "soft.csv")
    os.link("a.csv", "hard.csv")
    os.mkdir("in")
    os.mkdir("folder.csv")
    check_outputs(["a.csv", "in", "-"], ["b.csv", None, "-"], others=["report.html"])
    with pytest.raises(InputError, match=message):
        check_outputs(["a.csv", "in"], outputs)
