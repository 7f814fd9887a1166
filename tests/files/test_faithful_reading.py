"""What a file says reaches the comparison: exponents, equations, pictures, rare encodings."""

import io
import struct
import subprocess
import sys
import zipfile
from datetime import date

import docx
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from es_dedup import DedupError, DedupIndex, deduplicate, read_documents
from es_dedup.files import KeptOutput
from es_dedup.files.streams import zstd_module
from es_dedup.support.encoding import digest, encode
from tests.files.support import read, records, save, sorted_out

ASKS = "+1的值，并写出完整的计算过程。"


def exponents(path, **options):
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        up, down, bold = (book.add_format(each) for each in ({"font_script": 1}, {"font_script": 2}, {"bold": 1}))  # fmt: skip
        sheet.write_column(0, 0, ["题干", f"计算23{ASKS}"])
        sheet.write_rich_string(2, 0, "计算2", up, "3", ASKS)
        sheet.write_rich_string(3, 0, "计算2", up, "n", up, "+1", ASKS)
        sheet.write_rich_string(4, 0, "1", up, "st", bold, " H", down, "2", "O")
    return path


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("method", ["overlap", "questions"])
def test_superscripts_are_compared_and_written_back(tmp_path, inline, method):
    path = exponents(tmp_path / "a.xlsx", constant_memory=inline)
    kept = KeptOutput(tmp_path / "b.xlsx", [path])
    kept.write(result := deduplicate(read_documents([path]), method=method))
    expected = [f"计算23{ASKS}", f"计算2³{ASKS}", f"计算2^{{n+1}}{ASKS}", "1st H₂O"]
    assert [record["题干"] for record in result.kept] == expected
    cell = openpyxl.load_workbook(tmp_path / "b.xlsx", rich_text=True).active["A3"]
    assert (cell.value[1].text, cell.value[1].font.vertAlign) == ("3", "superscript")


def test_a_rows_made_id_does_not_rest_on_its_formatting(tmp_path, client, index_name):
    path, index = exponents(tmp_path / "a.xlsx"), DedupIndex(client, index_name)
    index.add(read_documents([path]))
    flat = digest(bytes(path.resolve()) + encode({"题干": f"计算23{ASKS}"}))
    assert [each.id for each in index.documents()][:2] == [flat, f"{flat}-2"]
    assert index.stats().duplicates == 0


def word(path, xml):
    document = docx.Document()
    paragraph = document.add_paragraph("已知函数 f(x)=")
    paragraph._p.append(parse_xml(xml.replace(">", f" {nsdecls('m', 'w')}>", 1)))
    document.save(path)
    return path


def math(name, **parts):
    inside = (f"<m:{key}><m:r><m:t>{text}</m:t></m:r></m:{key}>" for key, text in parts.items())
    return f"<m:oMath><m:{name}>{''.join(inside)}</m:{name}></m:oMath>"


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (math("f", num="x", den="2"), r"\frac{x}{2}"),
        (math("sSup", e="x", sup="2"), "x²"),
        (math("sSubSup", e="x", sub="i", sup="-1"), "x_{i}⁻¹"),
        (math("rad", deg="", e="x2"), r"\sqrt{x2}"),
        (math("rad", deg="3", e="x"), r"\sqrt[3]{x}"),
        (math("nary", sub="0", sup="1", e="x"), "∫_{0}^{1}x"),
        (math("d", e="x").replace("<m:e>", '<m:dPr><m:begChr m:val="["/></m:dPr><m:e>'), "[x)"),
        ('<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>', "²"),
    ],
)
def test_equations_keep_their_structure(tmp_path, xml, expected):
    assert records(word(tmp_path / "a.docx", xml))[0]["text"] == f"已知函数 f(x)={expected}"


def test_word_files_that_differ_by_a_picture_both_stay(tmp_path):
    for name, width in zip("abc", (1, 2, 1), strict=True):
        document = docx.Document()
        document.add_paragraph("如图，求阴影部分的面积。")
        document.add_picture(io.BytesIO(b"GIF89a" + struct.pack("<HH", width, 1) + bytes(40)))
        document.save(tmp_path / f"{name}.docx")
    [pair] = deduplicate(read_documents([tmp_path])).duplicates
    assert (pair.id[-6:], pair.duplicate_of[-6:]) == ("c.docx", "a.docx")


def test_the_euro_sign_in_gbk(tmp_path):
    text = "本市将于下周举办招聘会，门票五€，预计有三百家企业参加。"
    content = b"\x80".join(part.encode("gbk") for part in f"正文\n{text}\n".split("€"))
    for encoding in (None, "gbk"):
        assert records(save(tmp_path / "a.csv", content), encoding=encoding) == [{"正文": text}]


def test_zstd_with_a_long_window(tmp_path):
    zstd = zstd_module()
    packed = bytearray(zstd.compress(b'{"text": "a"}\n', options={zstd.CompressionParameter.content_size_flag: 0}))  # fmt: skip
    packed[5] = (31 - 10) << 3  # the frame's window, as `zstd --long=31` states it
    assert records(save(tmp_path / "a.jsonl.zst", bytes(packed))) == [{"text": "a"}]


def test_nanoseconds_are_read_and_written_back_without_pandas(tmp_path):
    moment, fine = 1_700_000_000_123_456_789, pyarrow.timestamp("ns")
    columns = {
        "text": ["甲", "乙"],
        "at": pyarrow.array([moment, None], fine),
        "took": pyarrow.array([1, 2], pyarrow.duration("ns")),
        "seen": pyarrow.array([[{"at": moment}], []], pyarrow.list_(pyarrow.struct({"at": fine}))),
    }
    pyarrow.parquet.write_table(table := pyarrow.table(columns), tmp_path / "a.parquet")
    script = """if True:
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name == "pandas":
                    raise ModuleNotFoundError(name)
        sys.meta_path.insert(0, Absent())
        from es_dedup.files import read_documents, write_records
        for name in ("b.parquet", "b.jsonl"):
            write_records(name, read_documents("a.parquet"))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert pyarrow.parquet.read_table(tmp_path / "b.parquet").equals(table)
    assert records(tmp_path / "b.jsonl")[0]["at"] == "2023-11-14 22:13:20.123456789"


def test_a_readme_hides_no_file(tmp_path, caplog):
    for name in ("README.md", "a.rst", "b.rst"):
        save(tmp_path / name, name)
    assert [each["text"] for each in records(tmp_path, format="text")] == [
        *("README.md", "a.rst", "b.rst")
    ]
    save(tmp_path / "c.md", "c")
    assert [each["text"] for each in records(tmp_path, format="text")] == ["README.md", "c"]
    assert "2 not read" in caplog.text


def data_set(folder, texts):
    """As `save_to_disk` lays one out."""
    table = pyarrow.table({"text": texts}, metadata={"huggingface": "{}"})
    for name in ("data-00000-of-00001.arrow", "cache-1f2e.arrow"):
        with pyarrow.ipc.new_stream(save(folder / "train" / name, b""), table.schema) as writer:
            writer.write_table(table)
    for name in ("README.md", "dataset_dict.json", "train/state.json", "train/dataset_info.json"):
        save(folder / name, "{}")
    return folder


def test_a_data_set_folder_holds_only_its_rows_and_is_mirrored(tmp_path, caplog):
    folder = data_set(tmp_path / "in", ["甲", "乙", "甲"])
    kept = KeptOutput(f"{tmp_path}/out/", [folder])
    kept.write(deduplicate(read_documents([folder])))
    assert records(tmp_path / "out") == [{"text": "甲"}, {"text": "乙"}]
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.*")) == [
        *("data-00000-of-00001.arrow", "dataset_dict.json", "dataset_info.json", "state.json")
    ]
    written = pyarrow.ipc.open_stream(tmp_path / "out/train/data-00000-of-00001.arrow")
    assert (written.schema.metadata, caplog.text) == ({b"huggingface": b"{}"}, "")


def test_an_arrow_file_with_a_footer(tmp_path):
    table = pyarrow.table({"text": ["甲"]})
    with pyarrow.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    assert records(tmp_path / "a.arrow") == [{"text": "甲"}]


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("题库")
    for column, name in enumerate(["编号", "题干", "学科", "日期"]):
        sheet.write(1, column, name)
    sheet.write(2, 0, 7, xlwt.easyxf(num_format_str="000"))
    sheet.write_rich_text(2, 1, ["计算2", ("3", xlwt.easyfont("escapement superscript")), ASKS])
    sheet.write_merge(2, 3, 2, 2, "数学")
    sheet.write(2, 3, date(2024, 3, 1), xlwt.easyxf(num_format_str="yyyy/m/d"))
    sheet.write(3, 0, 8)
    sheet.write(3, 1, "甲")
    book.save(path := tmp_path / "a.xls")
    expected = [("007", f"计算2³{ASKS}", "数学", date(2024, 3, 1)), (8, "甲", "数学", None)]
    assert [tuple(record.values()) for record in records(path)] == expected
    KeptOutput(f"{tmp_path}/out/", [path]).write(deduplicate(read_documents([path])))
    assert records(tmp_path / "out/a.xlsx") == records(path)
    with pytest.raises(DedupError, match=r"b\.xls: not a readable workbook"):
        read(save(tmp_path / "b.xls", "<table></table>"))


def pdf(path, *pages, trailer=b""):
    """Each page is its drawing commands. PDFium rebuilds the table of objects."""
    font = b"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>/MediaBox[0 0 600 800]"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages))]  # fmt: skip
    for page in pages:
        objects.append(b"<</Type/Page/Parent 2 0 R%s/Contents %d 0 R>>" % (font, len(objects) + 2))
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(page), page))
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return save(path, b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R%s>>\n%%%%EOF" % trailer)


def printed(*lines):
    return b"BT /F 12 Tf 14 TL 50 700 Td %s ET" % b" ".join(b"(%s) '" % line for line in lines)


def scanned(shade):
    return b"q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID %s EI Q" % shade


def test_pdf_files_with_text_scans_and_locks(tmp_path):
    cover = printed(b"The ferry runs through-", b"out the night.")
    pdf(tmp_path / "a.pdf", cover, printed(b"Tickets are sold on board."))
    for name, shade in zip("bcd", (b"x", b"y", b"x"), strict=True):
        pdf(tmp_path / f"{name}.pdf", printed(b"Signed contract"), scanned(shade))
    pdf(tmp_path / "e.pdf", scanned(b"x"))
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/ID[(a)(a)]" % (b"o" * 32, b"u" * 32)  # fmt: skip
    pdf(tmp_path / "f.pdf", cover, trailer=lock)
    with zipfile.ZipFile(tmp_path / "g.pdf", "w"):
        pass
    good, bad = sorted_out(tmp_path)
    assert good[0]["text"] == "The ferry runs throughout the night.\nTickets are sold on board."
    for item, cause in zip(bad, ("no text layer", "password", "not a readable PDF"), strict=True):
        assert cause in item.message
    [pair] = deduplicate(read_documents([tmp_path]), on_reject=lambda _: None).duplicates
    assert (pair.id[-5:], pair.duplicate_of[-5:]) == ("d.pdf", "b.pdf")
