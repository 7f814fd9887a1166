"""Workbooks, Word files, Parquet, folders, and tables in memory."""

import gzip
import io
import struct
import subprocess
import sys
import zipfile
from datetime import date, datetime

import docx
import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from es_dedup import DedupIndex, deduplicate, read_documents
from es_dedup.errors import InputError
from es_dedup.files import from_table, take_rows, write_records
from tests.files.support import (
    HEADER,
    RECORDS,
    ROWS,
    by_role,
    read,
    records,
    save,
    save_workbook,
    sorted_out,
)


def edit_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))


def test_a_workbook_with_a_title_a_margin_and_chinese_headers(tmp_path):
    rows = [
        ["稿件汇总"],
        [],
        [None, "编号", "标题", "正文"],
        *([None, *row] for row in ROWS),
        [],
        [" "],
    ]
    path = save_workbook(tmp_path / "a.xlsx", 稿件=rows)
    assert by_role(path) == RECORDS
    assert [document.origin for document in read(path)] == [f"{path}, line {n}" for n in (4, 5, 6)]
    assert by_role(save(tmp_path / "a.xlsx.gz", gzip.compress(path.read_bytes()))) == RECORDS


def test_cells_are_read_as_excel_shows_them(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "text", "long", "rounded", "day", "moment", "sum", "error"])
        sheet.write(1, 0, 7, book.add_format({"num_format": "000"}))
        sheet.write_row(1, 1, ["甲\r\n乙", 4242, 1.23456789012345e18])
        sheet.write(1, 4, date(2024, 3, 1), book.add_format({"num_format": "yyyy/m/d"}))
        sheet.write(1, 5, datetime(2024, 3, 1), book.add_format({"num_format": "yyyy/m/d h:mm"}))
        sheet.write_formula(1, 6, "=1+1", None, 2)
        sheet.write_formula(1, 7, "=NA()", None, "#N/A")
        sheet.write(1, 9, "note")
    edit_sheet(path, b"<v>4242</v>", b"<v>1234567890123456789</v>")
    edit_sheet(path, b'<dimension ref="A1:J2"/>', b'<dimension ref="A1"/>')
    assert list(records(path)[0].values()) == [
        *("007", "甲\r\n乙", 1234567890123456789, 1234567890123450000),
        *(date(2024, 3, 1), datetime(2024, 3, 1), 2, "#N/A", "note"),
    ]


def test_every_sheet_of_documents_is_read_and_written_back(tmp_path, caplog):
    sheets = {"历史": [HEADER, ROWS[0]], "地理": [["正文"], ["乙"]]}
    path = save_workbook(tmp_path / "a.xlsx", 说明=[["请勿改动表头"], ["谢谢"]], **sheets, 空=[])
    write_records(tmp_path / "b.xlsx", read(path))
    written = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert {sheet.title: list(map(list, sheet.values)) for sheet in written} == sheets
    assert caplog.messages == [f"{path}[说明]: not read, as it has no text column"]
    assert records(path, sheet="地理") == [{"正文": "乙"}]
    with pytest.raises(InputError, match="Its sheets: 说明, 历史, 地理, 空"):
        read(path, sheet="政治")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: (damaged|not a readable)"):
        read(save(tmp_path / name, "id,text\n"))


def test_a_workbook_named_csv_is_not_read_as_text(tmp_path):
    path = save_workbook(tmp_path / "a.csv", 稿件=[HEADER, *ROWS])
    with pytest.raises(InputError, match="not a text file"):
        read(path)
    assert records(path, format="xlsx") == RECORDS


def test_a_folder_of_documents(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "in"
    save(folder / "a.txt", "第一行\n第二行".encode("utf-16"))
    save(folder / "sub" / "b.md", "# 标题\n\n正文")
    save(folder / "c.html", "<html><script>x()</script><p>甲 &amp; <b>乙</b></p><p>丙</p></html>")
    word = docx.Document()
    paragraph = word.add_paragraph("已知\t")
    for xml in [
        f"<m:oMath {nsdecls('m')}><m:r><m:t>x=2</m:t></m:r></m:oMath>",
        f"<w:del {nsdecls('w')}><w:r><w:delText>删去</w:delText></w:r></w:del>",
        f"<w:ins {nsdecls('w')}><w:r><w:t>，求值</w:t></w:r></w:ins>",
    ]:
        paragraph._p.append(parse_xml(xml))
    word.add_table(1, 1).cell(0, 0).text = "表格"
    word.save(folder / "d.docx")
    for name in [".DS_Store", "~$d.docx", "photo.png", "broken.docx"]:
        save(folder / name, b"\x89\x00")
    (folder / "sub" / "loop").symlink_to(folder)

    good, bad = sorted_out("in")
    assert {record["id"]: record["text"] for record in good} == {
        "in/a.txt": "第一行\n第二行",
        "in/c.html": "甲 & 乙\n丙",
        "in/d.docx": "已知\tx=2，求值\n表格",
        "in/sub/b.md": "# 标题\n\n正文",
    }
    assert [item.content for item in bad] == [{"id": "in/broken.docx"}]
    assert "photo.png" in caplog.text
    assert records("in", format="lines") == [{"text": "第一行"}, {"text": "第二行"}]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_utf8_still_gives_an_id(tmp_path):
    save(tmp_path / "\udcc4\udce3.txt", "甲")
    assert records(tmp_path) == [{"id": f"{tmp_path}/\\xc4\\xe3.txt", "text": "甲"}]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no file to read"):
        read(tmp_path)


def test_a_folder_of_parquet_keeps_its_partitions(tmp_path):
    rows = [{**record, "栏目": "甲" if n else "乙"} for n, record in enumerate(RECORDS)]
    pyarrow.parquet.write_to_dataset(pyarrow.Table.from_pylist(rows), tmp_path, ["栏目"])
    save(tmp_path / "_SUCCESS", "")
    assert sorted(records(tmp_path), key=rows.index) == rows


def test_parquet_keeps_its_column_types(tmp_path):
    columns = {
        "id": pyarrow.array([2**64 - 1, 7], pyarrow.uint64()),
        "text": pyarrow.array(["甲", None], pyarrow.large_string()),
        "vector": pyarrow.array([[0.1], []], pyarrow.list_(pyarrow.float32())),
        "at": pyarrow.array([1, None], pyarrow.timestamp("ms", "Asia/Shanghai")),
        "tags": pyarrow.array([[("a", 1)], None], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        "kind": pyarrow.array(["x", "x"]).dictionary_encode(),
        "unset": pyarrow.array([None, None], pyarrow.int16()),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    write_records(tmp_path / "b.parquet", read(tmp_path / "a.parquet"))
    before, after = (
        pyarrow.parquet.read_table(tmp_path / name) for name in ("a.parquet", "b.parquet")
    )
    assert after.equals(before)


@pytest.mark.parametrize(
    "make", [pandas.DataFrame, polars.DataFrame, pyarrow.table, pyarrow.record_batch]
)
def test_tables(make):
    table = make(
        {
            "编号": [1234567890123456789, 2, 3],
            "正文": ["甲", None, "丙"],
            "选项": [["a"], [], ["b"]],
        }
    )
    documents = list(from_table(table))
    assert documents[0].record == {"编号": 1234567890123456789, "正文": "甲", "选项": ["a"]}
    assert [document.text_at(document.fields.text) for document in documents] == ["甲", "", "丙"]
    kept = take_rows(table, [0, 2])
    assert type(kept) is type(table)
    assert [document.record["正文"] for document in from_table(kept)] == ["甲", "丙"]
    assert len(take_rows(table, [])) == 0


def test_pandas_index_arrays_and_missing_values():
    frame = pyarrow.table({"id": ["x"], "text": ["甲"], "options": [["a", "b"]]}).to_pandas()
    frame[0] = pandas.array([pandas.NA], "Int64")
    [document] = from_table(frame.set_index("id"))
    assert document.record == {"id": "x", "text": "甲", "options": ["a", "b"], "0": None}
    assert from_table(frame["text"]) is None


def test_json_lines_import_no_other_format_library(tmp_path):
    script = (
        "import sys; from es_dedup import DedupIndex, files; assert files.from_table([]) is None;"
        "files.write_records(sys.argv[2], files.read_documents(sys.argv[1]));"
        "print({'pandas', 'polars', 'pyarrow', 'openpyxl', 'xlsxwriter', 'chardetng_py'} & set(sys.modules))"
    )
    paths = [save(tmp_path / "a.jsonl", '{"text": "甲"}'), tmp_path / "b.jsonl"]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "set()\n"


def with_pictures(path, widths):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["题干", *["如图，求阴影部分的面积。"] * len(widths)])
        for row, width in enumerate(widths, 1):
            header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 1) + bytes(200)
            sheet.insert_image(row, 1, "figure.png", {"image_data": io.BytesIO(header)})
    return read_documents([path])


def test_an_index_sees_that_only_a_picture_has_changed(tmp_path, client, index_name):
    index = DedupIndex(client, index_name, method="questions")
    assert index.add(with_pictures(tmp_path / "bank.xlsx", (1, 1))).summary.duplicates == 1
    summary = index.add(with_pictures(tmp_path / "bank.xlsx", (1, 2))).summary
    assert (summary.unchanged, summary.duplicates, index.stats().groups) == (1, 0, 2)


@pytest.mark.parametrize("method", ["overlap", "questions"])
def test_rows_that_differ_by_a_floating_picture_both_stay(tmp_path, caplog, method):
    result = deduplicate(with_pictures(tmp_path / "bank.xlsx", (1, 2, 1)), method=method)
    assert [(pair.document.line, pair.keeper.line) for pair in result.duplicates] == [(4, 2)]
    write_records(tmp_path / "kept.jsonl", result.keepers())
    assert "does not hold the pictures" in caplog.text
