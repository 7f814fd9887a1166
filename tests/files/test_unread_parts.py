"""What a reader does not understand must be equal too. Each input is: one, another, the first."""

import io
import json
import struct
import zipfile

import docx
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from es_dedup import DedupError, deduplicate, read_documents
from tests.corpus import article
from tests.files.support import read, save
from tests.files.test_faithful_reading import printed, scanned
from tests.files.test_workbook_copy import parts, picture, rewrite
from tests.helpers import write_jsonl

TEXT, OTHER = article("text"), article("other")
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
CLAIM = printed(*[b"Expense claim form. Please fill in your name and the amount."] * 3)


def removed(records, **settings):
    return [pair.document.arrival for pair in deduplicate(records, **settings).duplicates]


def links(kind, target):
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="r" Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>'


def pdf(page=CLAIM, note=b"", further=b"<<>>", catalog=b""):
    """Object 5 is its annotation, and 6 the `further` one."""
    font = b"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>/MediaBox[0 0 600 800]"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog,
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R%s/Contents 4 0 R/Annots[%s]>>" % (font, b"5 0 R" * bool(note)),
        stream(page),
        b"<</Type/Annot/F 4/Rect[50 300 500 400]%s>>" % note,
        further,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.7\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def stream(content):
    return b"<</Length %d>>stream\n%s\nendstream" % (len(content), content)


def word(body="", kind="image", target="none", content=""):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        names = f'xmlns:w="urn:word" xmlns:r="{RELATIONS}"'
        text = f"<w:p><w:r><w:t>{TEXT}</w:t></w:r></w:p>"
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{text}{body}</w:body></w:document>")  # fmt: skip
        archive.writestr("word/_rels/document.xml.rels", links(kind, target))
        archive.writestr(f"word/{target}", content)
    return file.getvalue()


def with_header(n):
    document = docx.Document()
    document.add_paragraph(TEXT)
    document.sections[0].header.paragraphs[0].text = f"第{n}号"
    document.save(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "form value.pdf": lambda n: pdf(note=b"/Subtype/Widget/FT/Tx/T(who)/V(%d)" % n, catalog=b"/AcroForm<</Fields[5 0 R]>>"),
    "parent's value.pdf": lambda n: pdf(note=b"/Subtype/Widget/Parent 6 0 R", further=b"<</FT/Tx/T(who)/V(%d)/Kids[5 0 R]>>" % n, catalog=b"/AcroForm<</Fields[6 0 R]>>"),
    "note.pdf": lambda n: pdf(note=b"/Subtype/Text/Contents(%d)" % n),
    "signature.pdf": lambda n: pdf(note=b"/Subtype/Ink/C[0 0 0]/InkList[[60 310 %d00 390]]" % n),
    "figure.pdf": lambda n: pdf(CLAIM + b" " + scanned(b"%d" % n)),
    "drawing.pdf": lambda n: pdf(printed(b"Floor plan") + b" 0 0 m %d00 400 l S" % n),
    "attachment.pdf": lambda n: pdf(further=stream(b"%d" % n), catalog=b"/Names<</EmbeddedFiles<</Names[(a)<</F(a)/EF<</F 6 0 R>>>>]>>>>"),
    "xfa.pdf": lambda n: pdf(further=stream(b"<who>%d</who>" % n), catalog=b"/AcroForm<</Fields[]/XFA 6 0 R>>"),
    "imported.docx": lambda n: word('<w:altChunk r:id="r"/>', "aFChunk", "a.html", f"<p>{n}</p>"),
    "chart.docx": lambda n: word('<w:p><chart r:id="r"/></w:p>', "chart", "a.xml", f"<a><v>{'12'[:n]}</v><v>{'123'[n:]}</v></a>"),
    "comment.docx": lambda n: word("", "comments", "a.xml", f"<a><t>{n}</t></a>"),
    "ticked.docx": lambda n: word(f'<w:p><w:checkBox><w:checked w:val="{n - 1}"/></w:checkBox></w:p>'),
    "header.docx": with_header,
    "picture.html": lambda n: f'<p>{TEXT}</p><img src="//a.cn/{n}.png">',
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_files_that_differ_by_an_unread_part_both_stay(tmp_path, name):
    for position, n in enumerate((1, 2, 1)):
        save(tmp_path / f"{position} {name}", FILES[name](n))
    assert removed(read_documents(tmp_path)) == [2]


def test_a_file_with_a_further_part_is_no_copy_of_one_without(tmp_path):
    save(tmp_path / "a.docx", word())
    save(tmp_path / "b.docx", FILES["imported.docx"](1))
    assert removed(read_documents(tmp_path)) == []
    assert removed(read_documents([tmp_path / "b.docx", tmp_path / "a.docx"])) == [1]


def bank(path, put):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["题干", *["如图，求阴影部分的面积。"] * 3])
        for row, n in enumerate((1, 2, 1), 1):
            put(sheet, row, n)
    return path


@pytest.mark.parametrize("method", ["overlap", "questions"])
@pytest.mark.parametrize(
    "put",
    [
        lambda sheet, row, n: sheet.embed_image(row, 1, "a.png", picture(n)),
        lambda sheet, row, n: sheet.write_formula(row, 1, f'=_xlfn.DISPIMG("ID_{n}",1)'),
        lambda sheet, row, n: sheet.write_formula(row, 1, f'=_xlfn.IMAGE("https://a.cn/{n}")'),
        lambda sheet, row, n: sheet.insert_textbox(row, 1, f"r={n}"),
    ],
)
def test_rows_that_differ_by_what_a_cell_shows_both_stay(tmp_path, put, method):
    assert removed(read_documents(bank(tmp_path / "a.xlsx", put)), method=method) == [2]


def test_wps_may_give_one_picture_two_names(tmp_path):
    path = bank(
        tmp_path / "a.xlsx", lambda s, row, _: s.write(row, 1, f'=_xlfn.DISPIMG("{row}",1)')
    )
    listed = "".join(f'<pic><cNvPr name="{row}"/><blip r:embed="r"/></pic>' for row in (1, 3))
    further = {
        "xl/cellimages.xml": f'<a xmlns="urn:wps" xmlns:r="{RELATIONS}">{listed}</a>',
        "xl/_rels/cellimages.xml.rels": links("image", "a.png"),
        "xl/a.png": struct.pack("i", 1),
    }
    rewrite(path, further)
    assert removed(read_documents(path)) == [2]


def test_a_rich_value_of_an_unknown_kind_is_equal_only_to_itself(tmp_path):
    path = bank(tmp_path / "a.xlsx", lambda s, row, n: s.embed_image(row, 1, "a.png", picture(n)))
    name = "xl/richData/rdrichvaluestructure.xml"
    rewrite(path, {name: parts(path)[name].replace(b"LocalImage", b"WebImage")})
    assert removed(read_documents(path)) == [2]


def chat(*turns):
    return {"messages": [{"role": "user", "content": TEXT}, *turns]}


def request(**body):
    return {"custom_id": "", "url": "/v1/chat/completions", "body": chat() | body}


RECORDS = {
    "refusal": lambda n: chat({"role": "assistant", "content": None, "refusal": article(n)}),
    "tool's id": lambda n: chat({"role": "tool", "content": {"type": "rain", "id": n}}),
    "tool's type": lambda n: chat({"role": "tool", "content": [{"type": f"{n}", "text": "Done"}]}),
    "beside a text": lambda n: chat({"role": "user", "content": [{"type": "image", "text": "", "image": f"{n}"}]}),
    "citations": lambda n: chat({"role": "assistant", "content": [{"text": "Yes.", "citations": [n]}]}),
    "unknown key": lambda n: chat({"role": "assistant", "content": "Yes.", "weight": n - 1}),
    "second speaker": lambda n: chat({"role": "assistant", "speaker": f"{n}", "content": "Yes."}),
    "label": lambda n: {"prompt": TEXT, "completion": OTHER, "label": n == 1},
    "signed label": lambda n: chat() | {"label": (1, -1)[n - 1]},
    "preference": lambda n: {"input": chat(), "preferred_output": [{"role": "assistant", "content": article(n)}], "non_preferred_output": [{"role": "assistant", "content": article(3 - n)}]},
    "batch": lambda n: request(messages=[{"role": "user", "content": article(n)}], model="m"),
    "batch's model": lambda n: request(model=("large-mini", "large")[n - 1]),
    "embeddings": lambda n: {"custom_id": "", "body": {"model": "m", "input": article(n)}},
    "hit": lambda n: {"_index": "a", "_score": 1.0, "_source": {"title": "题", "content": article(n)}},
    "hit's picture": lambda n: {"_source": {"content": TEXT, "image": f"{n}"}},
}  # fmt: skip


@pytest.mark.parametrize("name", RECORDS)
def test_records_that_differ_by_any_part_both_stay(tmp_path, name):
    records = [RECORDS[name](n) for n in (1, 2, 1)]
    assert removed(records) == [2]
    assert removed(read_documents(write_jsonl(tmp_path / "a.jsonl", records))) == [2]


def test_times_ids_and_empty_keys_of_a_turn_do_not_count():
    turns = [
        {"role": "assistant", "content": "Yes."},
        {"role": "assistant", "content": "Yes.", "id": 7, "created_at": 8, "refusal": None, "annotations": []},
        {"role": "assistant", "content": [{"type": "text", "text": "Yes.", "image": ""}]},
    ]  # fmt: skip
    assert removed(list(map(chat, turns))) == [1, 2]


def test_search_hits_in_a_response_or_a_table(tmp_path):
    hits = [{"_id": name, "_source": {"id": 0, "正文": TEXT}} for name in "ab"]
    save(tmp_path / "a.json", json.dumps({"took": 3, "hits": {"total": 2, "hits": hits}}))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(hits), tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        [pair] = deduplicate(read_documents(path)).duplicates
        assert (pair.id, pair.duplicate_of) == ("b", "a")


def test_a_data_sets_description_is_no_record(tmp_path):
    save(tmp_path / "dataset_infos.json", '{"default": {"description": "x"}}')
    write_jsonl(tmp_path / "train.jsonl", [{"text": TEXT}] * 2)
    assert removed(read_documents(tmp_path)) == [1]


@pytest.mark.parametrize(
    "record",
    [
        "TY  - JOUR\nAU  - Ito, K.\nAU  - Roe, P.\nTI  - Naps {}\nER  - \n\n",
        "PT J\nAU Ito, K\n   Roe, P\nTI Naps {}\nER\n",
        "%0 Journal Article\n%A 王明\n%T 午睡{}\n",
        "SrcDatabase-来源库: 期刊\nTitle-题名: 午睡{}\nYear-年: 2021\n\n",
        "@article{{key{},\n  title = {{Naps}},\n  year = 2021\n}}\n",
        "{}. 下列哪项正确\nA. 水\nB. 火\n答案：A\n",
        "问：第{}个问题\n答：不知道\n",
    ],
)
def test_lines_that_are_fields_are_refused(tmp_path, record):
    path = save(tmp_path / "savedrecs.txt", "".join(map(record.format, range(3))))
    with pytest.raises(DedupError, match="lines are the fields of records"):
        read(path)
    assert len(read(path, format="lines")) >= 6


@pytest.mark.parametrize(
    "lines",
    [
        ["快讯：股市上涨", "组图：春天来了", "快讯：油价下跌", "快讯：比赛延期", "视频：进球"],
        ["INFO started", "INFO ready", "WARN slow", "INFO done", "ERROR lost", "INFO started"],
        ["https://a.cn/1", "http://b.cn/2"] * 5,
        [*TEXT.split("。"), *["US stocks rose.", "EU leaders met."] * 3],
    ],
)
def test_lines_that_only_start_alike_are_read(tmp_path, lines):
    assert read(save(tmp_path / "a.txt", "\n".join(lines)))
