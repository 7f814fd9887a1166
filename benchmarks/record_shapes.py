"""Time `es-dedup dedup` on the same characters in each shape of record and each format.

python benchmarks/record_shapes.py CORPUS [--sizes 3000,30000] [--only chat,xlsx] [--folder F]

Each figure is the best of --runs whole processes, from file to kept records. It is set against the
same texts in one `text` field of JSON Lines, which are run in turn with it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import zlib
from itertools import islice
from pathlib import Path

from es_dedup.documents import Document
from es_dedup.files import read_documents, write_records

COMMAND = str(Path(sys.executable).with_name("es-dedup"))
LONGEST = 30_000  # an Excel cell holds little more


def cut(text, count):
    """Parts that end with a sentence, where the text has enough of them."""
    ends = [0]
    for number in range(1, count):
        even = max(len(text) * number // count, ends[-1])
        ends.append(text.find("。", even, even + len(text) // count) + 1 or even)
    return [text[start:end] for start, end in zip(ends, [*ends[1:], len(text)], strict=True)]


def fields(*names):
    return lambda text: dict(zip(names, cut(text, len(names)), strict=True))


def chat(text):
    parts = enumerate(cut(text, 6))
    return {"messages": [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in parts]}


def chat_with_tools(text):
    asked, sought, found, answered = cut(text, 4)
    call = {"name": "search", "arguments": json.dumps({"q": sought}, ensure_ascii=False)}
    return {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": asked}]},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": call}]},
            {"role": "tool", "tool_call_id": "1", "content": found},
            {"role": "assistant", "content": answered},
        ]
    }


def plain(text):
    return {"text": text}


def mark(text, count):
    """Alike for most copies of a text."""
    return zlib.crc32(text[:8].encode()) % count


def dated(text):
    return {"text": text, "date": f"2024-03-{1 + mark(text, 28):02}"}


# The record for a text, the input's name, and further options.
CASES = {
    "text": (plain, "in.jsonl"),
    "instruction": (fields("instruction", "input", "output"), "in.jsonl"),
    "preference": (fields("prompt", "chosen", "rejected"), "in.jsonl"),
    "context": (fields("question", "context"), "in.jsonl"),
    "chat": (chat, "in.jsonl"),
    "tools": (chat_with_tools, "in.jsonl"),
    "page_content": (fields("page_content"), "in.jsonl"),
    "feed": (lambda text: {"title": text[:12], "description": text[12:]}, "in.jsonl"),
    "mail": (lambda text: {"subject": text[:12], "body": text[12:]}, "in.jsonl"),
    "picture": (lambda text: {"text": text, "image": f"{mark(text, 10**6)}.jpg"}, "in.jsonl"),
    "same": (lambda text: {"text": text, "site": mark(text, 50)}, "in.jsonl", "--same", "site"),
    "within": (dated, "in.jsonl", "--within", "3"),
    "ignore": (plain, "in.jsonl", "--ignore", r"\d+月\d+日"),
    "exact": (plain, "in.jsonl", "--method", "exact"),
    "mark": (plain, "in.jsonl", "--mark"),
    "shards": (plain, "in"),
    "log": (plain, "in.log"),
    "arrow": (plain, "in.arrow"),
    "xls": (plain, "in.xls", "-o", "-"),
    "xls_to_xlsx": (plain, "in.xls"),
    "xlsx": (plain, "in.xlsx"),
}


def save(path, records):
    if path.suffix == ".log":
        path.write_text("".join(" ".join(r["text"].split()) + "\n" for r in records), "utf-8")
    elif path.suffix == ".arrow":
        import pyarrow

        table = pyarrow.Table.from_pylist(records)
        with pyarrow.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, 1000)
    elif path.suffix == ".xls":
        import xlwt

        book = xlwt.Workbook()
        for start in range(0, len(records), 60_000):
            sheet = book.add_sheet(str(start))
            for row, record in enumerate([plain("text"), *records[start : start + 60_000]]):
                sheet.write(row, 0, record["text"])
        book.save(path)
    elif path.suffix:
        write_records(path, map(Document, records))
    else:
        path.mkdir()
        size = len(records) // 16 + 1
        for number in range(16):
            save(path / f"{number:02}.jsonl.gz", records[number * size : (number + 1) * size])


def seconds(name, texts, folder):
    shape, file, *options = CASES[name]
    path = folder / f"{name}-{len(texts)}-{file}"
    if not path.exists():
        save(path, list(map(shape, texts)))
    with tempfile.TemporaryDirectory() as output:
        start = time.perf_counter()
        command = [COMMAND, "dedup", path, "-o", f"{output}/kept/", *options]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def measure(name, texts, folder, runs):
    turns = [[seconds(each, texts, folder) for each in (name, "text")] for _ in range(runs)]
    own, base = map(min, zip(*turns, strict=True))
    return f"{own:.1f} s, {own / base:.1f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--sizes", default="3000,30000")
    parser.add_argument("--only", default=",".join(CASES))
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="keep the inputs here between runs")
    options = parser.parse_args()
    sizes = list(map(int, options.sizes.split(",")))
    documents = islice(read_documents(options.corpus), max(sizes))
    texts = [document.text_at(document.fields.text)[:LONGEST] for document in documents]
    print("| Input |", " | ".join(f"{size:,} records" for size in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only.split(","):
            folder = options.folder or Path(scratch)
            cells = [measure(name, texts[:size], folder, options.runs) for size in sizes]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
