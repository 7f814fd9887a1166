"""JSON, CSV and plain text, in every encoding and compression."""

import gzip
import io
import json
import sys

import pytest

from es_dedup.errors import InputError, SettingsError
from es_dedup.files import read_documents
from es_dedup.files.streams import zstd_module
from tests.files.support import HEADER, RECORDS, ROWS, csv_text, read, records, save, sorted_out

LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
JSONL = "\n".join(LINES) + "\n"
CSV = csv_text([HEADER, *ROWS])
PRETTY = json.dumps(RECORDS, ensure_ascii=False, indent=2)
detects = pytest.mark.skipif(sys.version_info >= (3, 14), reason="chardetng-py has no wheels")


@pytest.mark.parametrize("name", ["a.jsonl", "a.JSON"])
@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        JSONL.strip(),
        "\r\n\r\n".join(LINES),
        "\r".join(LINES),
        "".join(f"\ufeff{line}\n" for line in LINES),
        PRETTY,
        json.dumps(RECORDS),
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"total": 3, "data": RECORDS}),
        json.dumps({"code": 0, "data": {"tags": ["x"], "list": RECORDS}}, indent=2),
        '{"RECORDS": [\n' + ",\n".join(LINES) + "\n]}",
    ],
    ids=range(11),
)
def test_json_layouts(tmp_path, name, content):
    documents = read(save(tmp_path / name, content))
    assert [document.record for document in documents] == RECORDS
    assert len({document.line for document in documents}) == 3


def test_one_record_is_not_taken_for_a_wrapper_of_its_comments(tmp_path):
    record = {"text": "正文", "comments": [{"text": "好"}]}
    assert records(save(tmp_path / "a.json", json.dumps(record))) == [record]


def test_strings_are_records(tmp_path):
    assert records(save(tmp_path / "a.json", '["甲", "乙"]')) == [{"text": "甲"}, {"text": "乙"}]


def test_a_json_list_is_read_across_blocks(tmp_path):
    many = [{"id": 10**20 + n, "text": "文\\" * (n % 700), "ok": True} for n in range(3000)]
    many[5]["text"] = "长" * 3_000_000
    documents = read(save(tmp_path / "a.json", json.dumps(many, indent=0)))
    assert [document.record for document in documents] == many
    assert documents[-1].line == 2 + 5 * 2999


@pytest.mark.parametrize(
    "cut",
    [PRETTY[:-1], PRETTY[:-30], '["1", "a"]\n["2", "b"]', PRETTY.replace("},", "}", 1)],
    ids=range(4),
)
def test_a_broken_json_list_stops_with_its_line(tmp_path, cut):
    with pytest.raises(InputError, match=r"a\.json, line \d+: not valid JSON"):
        read(save(tmp_path / "a.json", cut))


def test_bad_json_lines_are_rejected_one_by_one(tmp_path):
    content = b'{"text": "cut",\n{"text": "a"}\n\n42\n{"text": "\xff"}\n' + JSONL.encode()
    good, bad = sorted_out(save(tmp_path / "a.jsonl", content))
    assert good == [{"text": "a"}, *RECORDS]
    assert [item.content for item in bad] == ['{"text": "cut",', 42, '{"text": "\\xff"}']
    for item, start in zip(
        bad, ["1: not valid JSON", "4: expected", "5: not valid utf-8"], strict=True
    ):
        assert f"a.jsonl, line {start}" in item.message


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize(
    "content",
    [
        *(csv_text([HEADER, *ROWS], delimiter=delimiter) for delimiter in ",;\t|"),
        csv_text([HEADER, *ROWS], lineterminator="\n"),
        csv_text([HEADER, *ROWS], lineterminator="\r", quoting=1),
        "sep=;\r\n" + csv_text([HEADER, *ROWS], delimiter=";"),
        csv_text([[], HEADER, ["", "", ""], ROWS[0], [], [" "], *ROWS[1:], []]),
        csv_text([["稿件汇总，2024, 春"], [], HEADER, *ROWS], delimiter=";"),
        csv_text([["稿件汇总", "", ""], ["导出人", "张三", "三月"], HEADER, *ROWS]),
        csv_text([[*row, ""] for row in [HEADER, *ROWS]]),
        csv_text([HEADER, ROWS[0]]) + "\ufeff" + csv_text([HEADER, *ROWS[1:]]),
        "".join(
            ", ".join(csv_text([[cell]]).strip() for cell in row) + "\n" for row in [HEADER, *ROWS]
        ),
    ],
    ids=range(13),
)
def test_csv_layouts(tmp_path, name, content):
    assert records(save(tmp_path / name, content)) == RECORDS


def test_csv_lines_count_from_the_top_of_the_file(tmp_path):
    path = save(tmp_path / "a.csv", csv_text([["汇总"], [], HEADER, ROWS[2], ROWS[0]]))
    assert [document.line for document in read(path)] == [4, 6]


def test_a_very_long_cell(tmp_path):
    text = "很长，\n" * 500_000
    assert records(save(tmp_path / "a.csv", csv_text([["id", "text"], ["1", text]]))) == [
        {"id": "1", "text": text}
    ]


def test_one_column_keeps_its_other_delimiters(tmp_path):
    path = save(tmp_path / "a.csv", "text\na;b\nc;d\ntext\n")
    assert records(path) == [{"text": "a;b"}, {"text": "c;d"}, {"text": "text"}]


def test_blank_and_repeated_headers_lose_no_column(tmp_path):
    path = save(tmp_path / "a.csv", ",text,note,note\n0,甲,x,y\n")
    assert records(path) == [{"column 1": "0", "text": "甲", "note": "x", "note (2)": "y"}]


def test_a_value_that_looks_like_a_header_drops_no_rows(tmp_path):
    path = save(tmp_path / "a.csv", "foo,bar\n1,甲\n2,内容\n3,乙\n")
    assert [record["foo"] for record in records(path)] == ["1", "2", "3"]


@pytest.mark.parametrize(
    "texts",
    [['"Go," he said', "next"], ['"Open', "middle", 'closed"'], ['"Never closed', "b", "c"]],
)
def test_tsv_without_quoting_keeps_its_quotes(tmp_path, texts):
    content = "id\ttext\tn\n" + "".join(f"{n}\t{text}\tx\n" for n, text in enumerate(texts))
    assert [record["text"] for record in records(save(tmp_path / "a.tsv", content))] == texts


def test_tsv_with_quoting_keeps_a_line_break_in_the_middle_column(tmp_path):
    path = save(tmp_path / "a.tsv", 'id\ttext\tn\n1\t"a\nb"\tx\n')
    assert records(path) == [{"id": "1", "text": "a\nb", "n": "x"}]


def test_bad_csv_rows_are_rejected_whole(tmp_path):
    good, bad = sorted_out(save(tmp_path / "a.csv", 'id,text\n1,a, b\n2,fine\n3,"open\n4,more\n'))
    assert good == [{"id": "2", "text": "fine"}]
    assert [item.content for item in bad] == ["1,a, b", '3,"open\n4,more']
    assert "line 2: 3 cells under 2 headers" in bad[0].message
    assert "line 4: a double quote" in bad[1].message


def test_one_text_a_line(tmp_path):
    documents = read(save(tmp_path / "a.txt", '\ufeff甲,"乙\r\n\r\n 丙\u2028丁\x00\n戊'))
    assert [(d.line, d.record["text"]) for d in documents] == [
        (1, '甲,"乙'),
        (3, " 丙\u2028丁\x00"),
        (4, "戊"),
    ]


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", CSV), ("a.jsonl", JSONL), ("a.json", PRETTY)], ids=range(3)
)
@pytest.mark.parametrize(
    "encoding",
    [
        "utf-8-sig",
        "utf-16",
        "utf-16-le",
        "utf-16-be",
        "utf-32",
        pytest.param("gb18030", marks=detects),
    ],
)
def test_encodings(tmp_path, name, content, encoding):
    assert records(save(tmp_path / name, content.encode(encoding))) == RECORDS


@detects
@pytest.mark.parametrize(
    ("encoding", "header", "text"),
    [
        ("gb18030", "编号,正文", "你好"),
        ("gb18030", "id,text", "今天天气很好"),
        ("gb18030", "id,text", "他姓𠮷，住在北京，花了五€。"),
        ("gb18030", "编号,正文", "The markets closed higher today. " * 300),
        ("gb18030", "id,text", "It’s a “fine” day in 北京 today. " * 30),
        ("gbk", "編號,內容", "臺灣今天的天氣很好"),
        ("cp950", "編號,內容", "你好"),
        ("cp950", "id,text", "臺灣今天的天氣很好，許多人出門"),
        ("cp1252", "id,text", "The café on the corner isn’t open"),
        ("utf-16", "编号,正文", "一"),
    ],
    ids=range(10),
)
def test_short_files_in_other_encodings(tmp_path, encoding, header, text):
    [document] = read(save(tmp_path / "a.csv", f"{header}\r\n1,{text}\r\n".encode(encoding)))
    assert document.text_at(document.fields.text) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("今日はとても良い天気ですね", "shift_jis"),
        ("Сегодня хорошая погода", "cp1251"),
        ("一个好天气，大家出门", "utf-16-le"),
    ],
)
def test_an_encoding_that_is_not_detected_is_asked_for(tmp_path, text, encoding):
    path = save(tmp_path / "a.txt", f"{text}\n".encode(encoding))
    assert "encoding=" in sorted_out(path)[1][0].message
    assert records(path, encoding=encoding) == [{"text": text}]


@pytest.mark.parametrize("text", ["本市将于下周举办招聘会", "it’s a café"])
def test_one_damaged_byte_does_not_change_the_encoding(tmp_path, text):
    good, bad = sorted_out(save(tmp_path / "a.txt", f"{text}\n".encode() + b"caf\xe9 au lait\n"))
    assert good == [{"text": text}]
    assert [item.content for item in bad] == ["caf\\xe9 au lait"]


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("pack", [gzip.compress, zstd_module().compress])
def test_compression_is_known_by_content_and_may_have_several_parts(tmp_path, pack, suffix):
    packed = pack(JSONL.encode())
    assert records(save(tmp_path / f"a.jsonl{suffix}", packed * 2)) == RECORDS * 2
    with pytest.raises(InputError, match="not a readable compressed file"):
        read(save(tmp_path / "cut.jsonl.zst", packed[:-9]))


@pytest.mark.parametrize(
    ("content", "format"),
    [(JSONL.encode(), None), (gzip.compress(CSV.encode("utf-16")), "csv")],
    ids=range(2),
)
def test_standard_input(monkeypatch, content, format):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert records("-", format=format) == RECORDS


def test_several_files_each_with_its_own_format(tmp_path):
    paths = [
        save(tmp_path / "a.csv", CSV),
        save(tmp_path / "b.jsonl", JSONL),
        save(tmp_path / "c.csv", ""),
    ]
    assert records(paths) == RECORDS * 2


def test_paths_and_options_are_checked_before_reading(tmp_path):
    good = save(tmp_path / "a.csv", CSV)
    for other, message in [
        (tmp_path / "b.csv", "no such file"),
        (good, "given twice"),
        (save(tmp_path / "b.dat", ""), "Pass format="),
        (save(tmp_path / "b.ods", ""), r"Save it as \.xlsx"),
    ]:
        with pytest.raises(InputError, match=message):
            read_documents([good, other])
    for option in ["format", "encoding"]:
        with pytest.raises(SettingsError, match=f"unknown {option}"):
            read_documents(good, **{option: "zip"})
