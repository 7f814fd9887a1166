"""From workbook to workbook: the user's own, less the removed rows."""

import io
import struct
import zipfile
from datetime import date, time

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from es_dedup import DedupError, Settings, deduplicate, read_documents
from es_dedup.files import KeptOutput
from es_dedup.files.office.references import BROKEN, Shift, shifted
from es_dedup.files.office.xlsx import MAIN
from tests.corpus import article
from tests.files.support import command, records, save, save_workbook
from tests.helpers import run

A, B, C = map(article, "abc")


def cleaned(path, name="out.xlsx", **options):
    kept = KeptOutput(path.with_name(name), [path], **options)
    kept.write(deduplicate(read_documents([path])))
    return path.with_name(name)


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changed):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changed).items():
            new.writestr(name, content)


def picture(width):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 1) + bytes(200)
    return {"image_data": io.BytesIO(header)}


def rich_workbook(path):
    """Row 4 copies row 3, and row 7 copies row 5."""
    with xlsxwriter.Workbook(path) as book:
        sheet, totals = book.add_worksheet("稿 件"), book.add_worksheet("合计")
        percent = book.add_format({"num_format": "0.0%"})
        sheet.write(0, 0, "稿件汇总")
        sheet.write_row(1, 0, ["编号", "栏目", "正文", "原文", "比例", "字数", "上一行"])
        for row, (text, width) in enumerate([(A, 1), (A, 1), (B, 2), (C, 3), (B, 2)], 2):
            sheet.write_row(row, 0, [row + 1, None, text])
            sheet.write_url(row, 3, f"https://news.example/{row + 1}", string="查看")
            sheet.write(row, 4, row / 8, percent)
            sheet.write_formula(row, 5, f"=LEN(C{row + 1})", None, len(text))
            sheet.write_formula(row, 6, f"=A{row}", None, row)
            sheet.write_comment(row, 2, f"note {row + 1}")
            sheet.insert_image(row, 8, "figure.png", picture(width))
            sheet.set_row(row, 6 * (row + 1))
        sheet.merge_range(3, 1, 5, 1, "社会")
        sheet.autofilter(1, 0, 6, 6)
        sheet.conditional_format("F4:F7", {"type": "formula", "criteria": "=F4>$A$6"})
        sheet.data_validation("B7", {"validate": "list", "source": ["甲", "乙"]})
        totals.write_formula(0, 0, "=SUM('稿 件'!F3:F7)&\"F7\"&A9")
        totals.write_url(1, 0, "internal:'稿 件'!C6")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "='稿 件'!$F$3:$F$7"})
        totals.insert_chart("C9", chart)
        book.add_worksheet("隐藏").hide()
        book.define_name("字数", "='稿 件'!$F$3:$F$7")
    return path


def test_all_but_the_removed_rows_stays(tmp_path, caplog):
    source = rich_workbook(tmp_path / "a.xlsx")
    out = cleaned(source)
    book = openpyxl.load_workbook(out)
    sheet = book["稿 件"]
    assert list(sheet.values)[2:] == [
        (3, None, A, "查看", 0.25, "=LEN(C3)", "=A2"),
        (5, "社会", B, "查看", 0.5, "=LEN(C4)", 4),
        (6, None, C, "查看", 0.625, "=LEN(C5)", "=A4"),
    ]
    assert "1 formulas referred to a removed row" in caplog.text
    for row, was in ((3, 3), (4, 5), (5, 6)):
        assert sheet.cell(row, 4).hyperlink.target == f"https://news.example/{was}"
        assert sheet.cell(row, 3).comment.text == f"note {was}"
        assert sheet.cell(row, 5).number_format == "0.0%"
        assert sheet.row_dimensions[row].height == 6 * was
    assert (sheet["A1"].value, str(sheet.merged_cells)) == ("稿件汇总", "B4:B5")
    assert (sheet.auto_filter.ref, sheet.data_validations.count) == ("A2:G5", 0)
    [rule] = sheet.conditional_formatting
    assert (str(rule.sqref), rule.rules[0].formula) == ("F4:F5", ["F4>$A$5"])
    assert book["合计"]["A1"].value == "=SUM('稿 件'!F3:F5)&\"F7\"&A9"
    assert book["合计"]["A2"].hyperlink.location == "'稿 件'!C5"
    assert book.defined_names["字数"].value == "'稿 件'!$F$3:$F$5"
    assert book["隐藏"].sheet_state == "hidden"

    before, after = parts(source), parts(out)
    assert list(after) == list(before)
    assert after["xl/styles.xml"] == before["xl/styles.xml"]
    assert b"$F$3:$F$5" in after["xl/charts/chart1.xml"]
    assert after["xl/drawings/vmlDrawing1.vml"].count(b"<x:Row>") == 3
    pictures = [[each.pictures for each in read_documents([path])] for path in (source, out)]
    assert pictures[1] == [pictures[0][position] for position in (0, 2, 3)]


def test_shared_formulas_tables_and_the_order_of_calculation(tmp_path):
    path = tmp_path / "a.xlsm"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        columns = [{"header": "text"}, {"header": "length"}]
        sheet.add_table("A1:B5", {"columns": columns, "data": [[A], [A], [B], [C]]})
        for row in range(1, 5):
            sheet.write_formula(row, 1, f"=X{row}")
        book.add_vba_project(io.BytesIO(b"macros"), True)
    held = parts(path)
    xml = held["xl/worksheets/sheet1.xml"].replace(b"<f>X1</f>", b"<f>LEN(A2)</f>")
    xml = xml.replace(b"<f>X2</f>", b'<f t="shared" si="0" ref="B3:B5">LEN(A3)</f>')
    for old in (b"<f>X3</f>", b"<f>X4</f>"):
        xml = xml.replace(old, b'<f t="shared" si="0"/>')
    kind = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships/calcChain"
    link = b'<Relationship Id="c" Type="%s" Target="calcChain.xml"/></Relationships>' % kind
    links = held["xl/_rels/workbook.xml.rels"].replace(b"</Relationships>", link)
    rewrite(
        path,
        {
            "xl/worksheets/sheet1.xml": xml.replace(b' r="A4"', b""),
            "xl/calcChain.xml": b"<calcChain/>",
            "xl/_rels/workbook.xml.rels": links,
        },
    )
    sheet = openpyxl.load_workbook(out := cleaned(path)).active
    assert list(sheet.values)[1:] == [(A, "=LEN(A2)"), (B, "=LEN(A3)"), (C, "=LEN(A4)")]
    assert sheet.tables["Table1"].ref == "A1:B4"
    everything = b"".join([*parts(out).values(), *map(str.encode, parts(out))])
    assert [name in everything for name in (b"calcChain", b"macroEnabled", b"macros")] == [
        False
    ] * 3
    assert parts(cleaned(path, "out.xlsm"))["xl/vbaProject.bin"] == b"macros"


def test_marks_are_further_columns_and_are_written_over(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", 稿件=[["汇总"], ["id", "text"], ["=a", A], ["b", A]])
    rewrite(path, {"xl/worksheets/sheet1.xml": parts(path)["xl/worksheets/sheet1.xml"].replace(b"<f>a</f><v></v>", b"<v>1</v>")})  # fmt: skip
    twice = cleaned(cleaned(path, mark=True), "again.xlsx", mark=True)
    assert list(openpyxl.load_workbook(twice).active.values)[1:] == [
        ("id", "text", "dedup.group", "dedup.keeper"),
        (1, A, "1", True),
        ("b", A, "1", False),
    ]


def test_rejected_rows_and_whole_sheets_of_copies_go(tmp_path):
    sheets = {"一": [["id", "text"], [1, A], [1, B], [2, C]], "二": [["id", "text"], [3, A]]}
    path = save_workbook(tmp_path / "a.xlsx", **sheets)
    run("dedup", path, "-o", tmp_path / "b.xlsx", "--rejects", tmp_path / "bad.jsonl")
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert [list(sheet.values)[1:] for sheet in book] == [[(1, A), (2, C)], []]


def test_a_workbook_that_changed_meanwhile_is_not_copied(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", 稿件=[["text"], [A], [A]])
    kept, result = KeptOutput(tmp_path / "b.xlsx", [path]), deduplicate(read_documents([path]))
    save_workbook(path, 稿件=[["text"], [B], [C], [A]])
    with pytest.raises(DedupError, match="changed during the run"):
        kept.write(result)
    assert not (tmp_path / "b.xlsx").exists()


def test_merged_values_reach_each_row_that_has_a_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["栏目", "正文", "备注"])
        sheet.merge_range("A2:A4", "社会")
        sheet.write("B2", A)
        sheet.merge_range("B3:B4", B)
        sheet.write("C4", "续")
    found = [tuple(record.values()) for record in records(tmp_path / "a.xlsx")]
    assert found == [("社会", A, None), ("社会", B, None), (None, None, "续")]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A5+$B$5+A2", "A3+$B$3+A2"),
        ("SUM(A3:A9,4:5,A:B,A1:A1048576)", "SUM(A3:A7,3:3,A:B,A1:A1048576)"),
        ("A3+SUM(A3:B4)", "#REF!+SUM(#REF!)"),
        ('LOG10(A5)&"A5""A5"&1E5&ABCD5', 'LOG10(A3)&"A5""A5"&1E5&ABCD5'),
        ("Other!A5+'It''s'!A5+[1]Own!A5+Own!A5", "Other!A5+'It''s'!A4+[1]Own!A5+Own!A3"),
        ("T1[[#This Row],[A5]]+Q5!A5", "T1[[#This Row],[A5]]+Q5!A5"),
    ],
)
def test_references_move_as_in_excel(formula, expected):
    own = Shift({3, 4})
    assert shifted(formula, own, {"own": own, "it's": Shift({1})}) == expected


@given(st.sets(st.integers(1, 12)), st.integers(1, 12), st.integers(0, 6))
def test_a_range_holds_the_same_rows_afterwards(removed, top, length):
    staying = [row for row in range(1, 20) if row not in removed]
    inside = [new for new, row in enumerate(staying, 1) if top <= row <= top + length]
    expected = f"A{inside[0]}:B{inside[-1]}" if inside else BROKEN
    assert shifted(f"A{top}:B{top + length}", Shift(removed), {}) == expected


def test_references_that_break_are_named(tmp_path, caplog):
    book = openpyxl.load_workbook(save_workbook(tmp_path / "a.xlsx", 稿件=[["text"], [A], [A], [B, "=A3"]]))  # fmt: skip
    book.defined_names["转载"] = openpyxl.workbook.defined_name.DefinedName("转载", attr_text="稿件!$A$3")  # fmt: skip
    book.save(tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(cleaned(tmp_path / "a.xlsx")).active["B3"].value == f"={BROKEN}"
    assert "are #REF! in the output: 稿件!B3, the name 转载" in caplog.text


def test_a_string_stays_if_another_sheet_has_it(tmp_path):
    excerpt = A.rpartition("\n")[0]
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", A, excerpt, B])
        book.add_worksheet("说明").write(0, 0, excerpt)
    assert [list(sheet.values) for sheet in openpyxl.load_workbook(cleaned(path))] == [
        *([("text",), (A,), (B,)], [(excerpt,)])
    ]


@pytest.mark.parametrize(("number", "value", "shown"), [(31, 44317, date(2021, 5, 1)), (57, 44317, date(2021, 5, 1)), (32, 0.5, time(12))])  # fmt: skip
def test_built_in_chinese_dates_are_dates(tmp_path, number, value, shown):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["正文", "日期"])
        sheet.write_row(1, 0, [A, value], book.add_format({"num_format": number}))
    assert records(tmp_path / "a.xlsx") == [{"正文": A, "日期": shown}]


def test_no_link_picture_or_chart_value_of_a_removed_row_stays(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("It's")
        sheet.write_row(0, 0, ["text", "link", "n"])
        for row, text in enumerate([A, B, C], 1):
            sheet.write_row(row, 0, [text, None, 987_650 + row])
            sheet.write_url(row, 1, f"https://news.example/cell{row}", string="查看")
            sheet.insert_image(row, 4, "a.png", picture(row) | {"url": f"https://news.example/picture{row}"})  # fmt: skip
            sheet.embed_image(row, 3, "a.png", picture(10 + row))
        (chart := book.add_chart({"type": "bar"})).add_series({"categories": ["It's", 1, 0, 3, 0], "values": ["It's", 1, 2, 3, 2]})  # fmt: skip
        book.add_worksheet().insert_chart("A1", chart)
    command("decontaminate", path, "--against", save(tmp_path / "test.md", B), "-o", out := tmp_path / "b.xlsx")  # fmt: skip

    def traces(path, row):
        images = [picture(width)["image_data"].read() for width in (row, 10 + row)]
        own = [b"cell%d" % row, b"picture%d" % row, b"98765%d" % row, [A, B, C][row - 1][:20].encode()]  # fmt: skip
        return {each in b"".join(parts(path).values()) for each in [*images, *own]}

    assert [traces(path, 2), traces(out, 1), traces(out, 2), traces(out, 3)] == [{True}, {True}, {False}, {True}]  # fmt: skip
    tags = [[each.pictures for each in read_documents(own)] for own in (path, out)]
    assert tags[1] == tags[0][::2]


def test_a_pivot_table_loses_its_copy_of_the_rows(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", 稿件=[["text"], [A], [A], [B]])
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    added = {
        "pivotCacheDefinition1.xml": f'<pivotCacheDefinition xmlns="{MAIN[1:-1]}" xmlns:r="{kinds}" r:id="r" recordCount="3"><cacheSource><worksheetSource ref="A1:A4" sheet="稿件"/></cacheSource></pivotCacheDefinition>',
        "_rels/pivotCacheDefinition1.xml.rels": f'<Relationships><Relationship Id="r" Type="{kinds}/pivotCacheRecords" Target="pivotCacheRecords1.xml"/></Relationships>',
        "pivotCacheRecords1.xml": "<pivotCacheRecords/>",
    }  # fmt: skip
    rewrite(path, {f"xl/pivotCache/{name}": xml for name, xml in added.items()})
    after = parts(cleaned(path))
    assert b"pivotCacheRecords" not in b"".join([*after.values(), *map(str.encode, after)])
    cache = after["xl/pivotCache/pivotCacheDefinition1.xml"]
    assert all(each in cache for each in (b'refreshOnLoad="1"', b'ref="A1:A3"'))
    assert b"r:id" not in cache


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter"])
@pytest.mark.parametrize(
    ("column", "settings", "removed"),
    [("选项A", {}, 0), ("标题", {}, 0), ("site", {"same": ["site"]}, 0), ("image", {}, 0), ("序号", {}, 1), ("字数", {}, 1)],
)  # fmt: skip
def test_a_formula_with_no_stored_value_may_be_anything(tmp_path, caplog, writer, column, settings, removed):  # fmt: skip
    rows, path = [["题干", column, "选项B"], [A, "=ROW()", "无"], [A, "=ROW()", "无"]], tmp_path / "a.xlsx"  # fmt: skip
    save_workbook(path, 题库=rows)
    if writer == "xlsxwriter":  # which stores 0
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    for method in ("overlap", "exact", "questions", "news"):
        own = Settings(method=method, **settings)
        assert len(deduplicate(read_documents(path, own), own).duplicates) == removed, method
    assert ("2 rows have a formula with no stored value" in caplog.text) == (not removed)
