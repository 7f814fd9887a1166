"""An output in its input's format is that input, less what was removed.

Each maker saves some texts as a seed decides. It gives each row the same spelling whichever
others are there, so the file made without a row or a footer is the right output.
"""

import gzip
import io
import json
import subprocess
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal
from random import Random

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from tests.corpus import article
from tests.files.support import command, piped, records, save
from tests.helpers import COMMAND

ENCODINGS = ["utf-8", "utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-be", "utf-32"]
NUMBERS = ["1.10", "1e400", "NaN", "-0", "0.1000000000000000055", "1" * 30, '"\\/"', "[ 1.0E2 ]"]
FOOTER = article("footer", paragraphs=1)
SEEDS = range(12)


def encoded(text, seed):
    encoding = Random(seed).choice(ENCODINGS)
    return ("\ufeff" * (encoding == "utf-16-be") + text).encode(encoding)


def json_records(rows, seed, indent):
    for name, text in rows.items():
        own = Random(f"{seed}{name}")
        space = own.choice(["", " "]) + indent
        members = [f'"id":{space}"{name}"', f'"n": {own.choice(NUMBERS)}']
        members += ['"text" : ' + json.dumps(text, ensure_ascii=False)]
        own.shuffle(members)
        yield "{" + space + f",{space}".join(members) + space + "}"


def json_lines(rows, seed):
    pick = Random(seed).choice
    end = pick(["\n", "\r\n"])
    first, *rest = json_records(rows, seed, "")
    body = end.join([first, *pick([[], [""], [" ", ""]]), *rest])
    return encoded(body + pick(["", end, end * 2]), seed)


def json_file(rows, seed):
    pick = Random(seed).choice
    indent = pick(["", "\n  "])
    items = list(json_records(rows, seed, indent))
    if seed % 4 == 0:
        items = [json.dumps(text, ensure_ascii=False) for text in rows.values()]
    listed = "[" + indent + f",{indent}".join(items) + indent + "]"
    wrapped = f'{{"licence": "CC0", "n": 1.10,{indent}"set": {{"data": {listed}}}, "z": [1]}}'
    shapes = [listed, listed, wrapped, "\n".join(items)]
    return encoded(shapes[seed % 4] + pick(["", "\n"]), seed)


def table(rows, seed, delimiter):
    pick = Random(seed).choice
    end, is_quoted = pick(["\n", "\r\n"]), seed % 2
    above = pick([[], ["稿件汇总", ""], [f"sep={delimiter}"]])
    lines = [*above, delimiter.join(["id", "正文", "备注"])]
    for name, text in rows.items():
        notes = [f'"a{delimiter}""b""{end}c"', '"007"'] if is_quoted else ['5" disk', " x ", ""]
        cells = [name, f'"{text}"' if is_quoted else text, Random(f"{seed}{name}").choice(notes)]
        lines += [delimiter.join(cells), *[delimiter * 2, ""] * (name == "0")]
    return encoded(end.join(lines) + pick(["", end]), seed)


def text_lines(rows, seed):
    first, *rest = rows.values()
    return encoded(Random(seed).choice(["\n", "\r\n"]).join([first, "", *rest]), seed)


def arrow_table(rows, seed):
    def column(values, kind):
        return pyarrow.array([Random(f"{seed}{name}").choice(values) for name in rows], kind)

    text = Random(seed).choice([pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()])
    columns = {
        "text": pyarrow.array(rows.values(), text),
        "tags": column([["a" * 20], [], None], pyarrow.list_(text)),
        "price": column([Decimal("1.10"), None], pyarrow.decimal128(9, 2)),
        "small": column([1, -128], pyarrow.int8()),
        "about": column([{"on": date(1, 1, 1)}], pyarrow.struct({"on": pyarrow.date32()})),
    }
    if seed % 3 == 0:
        columns["at"] = column([datetime(1, 1, 1), datetime(9999, 12, 31)], pyarrow.timestamp("us"))
    else:
        zone = "Asia/Shanghai" if seed % 3 == 1 else None
        columns["at"] = column([1_700_000_000_123_456_789, None], pyarrow.timestamp("ns", zone))
    whole = pyarrow.table(columns, metadata={"huggingface": "{}"})
    return whole.cast(whole.schema.set(0, pyarrow.field("text", text, False, {"lang": "zh"})))


def parquet(rows, seed):
    file, whole = io.BytesIO(), arrow_table(rows, seed)
    pyarrow.parquet.write_table(whole, file, use_deprecated_int96_timestamps=seed % 3 != 1)
    return file.getvalue()


def arrow(rows, seed):
    file, whole = io.BytesIO(), arrow_table(rows, seed)
    with (pyarrow.ipc.new_file if seed % 2 else pyarrow.ipc.new_stream)(file, whole.schema) as own:
        own.write_table(whole, 3)
    return file.getvalue()


def workbook(rows, seed):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"constant_memory": seed % 2}) as book:
        book.set_properties({"created": datetime(2024, 3, 1, tzinfo=UTC)})
        sheet = book.add_worksheet("稿件")
        styles = [book.add_format(each) for each in ({"bold": 1}, {"num_format": 31}, {})]
        sheet.write_row(0, 0, ["id", "正文", "日期", "字数"])
        for row, (name, text) in enumerate(rows.items(), 1):
            pick = Random(f"{seed}{name}").choice
            for column, value in enumerate([name, text, pick([44317, 0.5, "007"])]):
                sheet.write(row, column, value, pick(styles))
            sheet.write_formula(row, 3, f"=LEN(A{row + 1})")
    return file.getvalue()


MAKERS = {
    "jsonl": json_lines,
    "jsonl.gz": lambda *given: gzip.compress(json_lines(*given)),
    "json": json_file,
    "csv": lambda rows, seed: table(rows, seed, ",;|"[seed % 3]),
    "tsv": lambda rows, seed: table(rows, seed, "\t"),
    "log": text_lines,
    "parquet": parquet,
    "arrow": arrow,
    "xlsx": workbook,
}


def content(data, extension):
    """Bytes, or for the binary formats their values, types and metadata."""
    if extension == "parquet":
        files = [pyarrow.parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit=unit) for unit in ("us", "ns")]  # fmt: skip
        stored = [(each.path, each.physical_type) for each in files[0].schema]
        return stored, *(described(file.read()) for file in files)
    if extension == "arrow":
        opener = pyarrow.ipc.open_file if data[:6] == b"ARROW1" else pyarrow.ipc.open_stream
        return opener, described(opener(data).read_all())
    if extension == "xlsx":
        cells = (cell for row in openpyxl.load_workbook(io.BytesIO(data)).active for cell in row)
        return [(each.value, each.font.b, each._style and each._style.numFmtId) for each in cells]
    return gzip.decompress(data) if extension.endswith(".gz") else data


def described(whole):
    return whole.schema.to_string(truncate_metadata=False), whole.combine_chunks()


def texts(seed):
    return {str(n): article(f"{seed} {n}").replace("\n", "") for n in range(8)}


def written(folder, extension, data, seed, name, *options):
    """Into one file, into a folder, or from a pipe."""
    given, out = save(folder / "in" / f"a.{extension}", data), folder / "out" / f"a.{extension}"
    out.parent.mkdir(exist_ok=True)
    if seed % 5 == 2:
        with piped(data):
            command(name, "-", "--format", extension.removesuffix(".gz"), "-o", out, *options)
    else:
        command(name, given, "-o", out if seed % 5 < 2 else out.parent, *options)
    return out


@pytest.mark.parametrize("extension", MAKERS)
@pytest.mark.parametrize("name", ["dedup", "strip", "decontaminate"])
def test_with_nothing_to_remove_a_file_comes_back(tmp_path, extension, name):
    benchmark = save(tmp_path / "test.jsonl", json.dumps(article("unseen")))
    for seed in SEEDS:
        data = MAKERS[extension](texts(seed), seed)
        options = ["--against", benchmark] * (name == "decontaminate")
        out = written(tmp_path, extension, data, seed, name, *options)
        assert content(out.read_bytes(), extension) == content(data, extension), seed


@pytest.mark.parametrize("extension", MAKERS)
@pytest.mark.parametrize("name", ["dedup", "decontaminate"])
def test_only_the_removed_records_are_missing(tmp_path, extension, name):
    for seed in SEEDS:
        rows, make = texts(seed), MAKERS[extension]
        going = Random(seed).sample("123456", 3)
        benchmark = save(tmp_path / "test.json", json.dumps([rows[each] for each in going]))
        out = written(tmp_path, extension, make(rows, seed), seed, name, "--against", benchmark)
        expected = make({key: rows[key] for key in rows if key not in going}, seed)
        assert content(out.read_bytes(), extension) == content(expected, extension), seed
        held = out.read_bytes()
        if extension == "xlsx":
            held = b"".join(map(zipfile.ZipFile(out).read, zipfile.ZipFile(out).namelist()))
        assert not any(rows[each].encode() in held for each in going)


@pytest.mark.parametrize("extension", MAKERS)
def test_only_the_stripped_words_are_missing(tmp_path, extension):
    for seed in SEEDS:
        rows, make = texts(seed), MAKERS[extension]
        data = make({name: text + FOOTER for name, text in rows.items()}, seed)
        out = written(tmp_path, extension, data, seed, "strip", "--keep-first")
        expected = make(rows | {"0": rows["0"] + FOOTER}, seed)
        assert content(out.read_bytes(), extension) == content(expected, extension), seed


@pytest.mark.parametrize("extension", [each for each in MAKERS if each != "log"])
def test_marks_change_no_other_value(tmp_path, extension):
    for seed in SEEDS:
        rows = texts(seed)
        data = MAKERS[extension](rows | {"8": rows["0"]}, seed)
        marked = records(written(tmp_path, extension, data, seed, "dedup", "--mark"))
        flags = [
            each.pop("dedup", {}).get("keeper", each.pop("dedup.keeper", 0)) for each in marked
        ]
        assert [str(each).lower() for each in flags] == ["true"] * 8 + ["false"]
        rest = [{k: v for k, v in each.items() if "dedup." not in k} for each in marked]
        assert repr(rest) == repr(records(tmp_path / "in" / f"a.{extension}")), seed


@pytest.mark.parametrize("name", ["dedup", "strip", "decontaminate"])
def test_whole_files_and_files_with_no_record_come_back(tmp_path, name):
    files = {"e.csv": b"id;text\n", "f.json": b"[ ]", "g.jsonl": b"\n", "h.tsv": b"", "i.jsonl": b'"one"'}  # fmt: skip
    for seed in SEEDS:
        text = article(seed).replace("\n", Random(seed).choice(["\n", "\r\n"]))
        extension = ["md", "txt", "html"][seed % 3]
        files[f"{seed}.{extension}"] = encoded(f"<p>{text}</p>\n", seed)
    for place, data in files.items():
        save(tmp_path / "in" / place, data)
    options = ["--against", save(tmp_path / "test.md", article("unseen"))]
    command(name, tmp_path / "in", "-o", f"{tmp_path}/out/", *options * (name == "decontaminate"))
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == files


@pytest.mark.parametrize("name", ["dedup", "strip", "decontaminate"])
def test_a_real_pipe_of_many_blocks_comes_back(tmp_path, name):
    rows = "".join(f"{n};{article(n, 1)};{'x' * 30_000}\r\n" for n in range(120))
    data, out = f"汇总\r\n编号;正文;附注\r\n{rows}".encode("gb18030"), tmp_path / "out.csv"
    options = ["--against", save(tmp_path / "test.md", article("unseen"))]
    options = ["--format=csv", "-o", out, *options * (name == "decontaminate")]
    subprocess.run([*COMMAND, name, "-", *options], input=gzip.compress(data), check=True)
    assert out.read_bytes() == data


def test_piped_json_gets_the_shape_that_the_output_is_named_for(tmp_path):
    listed, lines = b'[ "one",\n  "two" ]', b'{"text": "one"}\n\n{"text": "two"}'
    for data, name, expected in [
        (listed, "a.json", listed),
        (listed, "a.jsonl", b'{"text":"one"}\n{"text":"two"}\n'),
        (lines, "a.jsonl", lines),
        (lines, "a.json", b'[\n{"text": "one"},\n{"text": "two"}\n]\n'),
    ]:
        with piped(data):
            command("dedup", "-", "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes() == expected


@pytest.mark.parametrize("codec", ["cp950", "big5", "big5hkscs", "cp932"])
@pytest.mark.parametrize("extension", ["csv", "jsonl", "json", "log"])
def test_a_character_with_two_codes_keeps_its_own(tmp_path, codec, extension):
    pairs = (bytes([lead, trail]) for lead in range(0x81, 0xFF) for trail in range(0x40, 0xFF))
    read = {pair: pair.decode(codec, "replace") for pair in pairs}
    twins = [p for p, text in read.items() if len(text) == 1 and text != "\ufffd" and text.encode(codec) != p]  # fmt: skip
    assert twins
    rows = [b"a%d " % n + b" ".join(Random(n).choices(twins, k=30)) for n in range(3)]
    make = {
        "csv": lambda own: b"text\n" + b"\n".join(own),
        "jsonl": lambda own: b"\n".join(b'{"text": "%s"}' % row for row in own),
        "json": lambda own: b"[%s]" % b",".join(b'"%s"' % row for row in own),
        "log": b"\n".join,
    }[extension]
    given, out = save(tmp_path / f"a.{extension}", make([rows[0], *rows])), tmp_path / f"b.{extension}"  # fmt: skip
    command("dedup", given, "-o", out, "--encoding", codec, "--method=exact")
    assert out.read_bytes() == make(rows)
    if extension != "log":
        command("dedup", given, "-o", out, "--encoding", codec, "--mark")
        assert all(row in out.read_bytes() for row in rows)
