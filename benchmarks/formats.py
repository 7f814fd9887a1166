"""Measure the readers and writers. CORPUS is any file of documents.

python benchmarks/formats.py speed CORPUS [--formats csv,xlsx]
python benchmarks/formats.py encodings CHINESE_CORPUS ENGLISH_CORPUS
"""

import argparse
import csv
import io
import random
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

from es_dedup.documents import Document
from es_dedup.errors import InputError
from es_dedup.files import from_table, read_documents, write_records
from es_dedup.files.office.writing import MAX_CELL

FILES = "jsonl jsonl.gz jsonl.zst json csv tsv xlsx parquet txt"
OTHERS = "gb18030 folder docx pandas polars arrow"


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def drain(documents, expected):
    found = sum(isinstance(item, Document) for item in documents)
    if found != expected:
        raise SystemExit(f"read {found} documents of {expected}")


def time_file(kind, records, folder):
    if kind == "txt":
        records = [{"text": " ".join(record["text"].split()) or "-"} for record in records]
    if kind == "xlsx":
        records = [record for record in records if len(record["text"]) <= MAX_CELL]
    path = folder / f"corpus.{kind.replace('gb18030', 'csv')}"
    writing = timed(write_records, path, map(Document, records))
    if kind == "gb18030":
        path.write_bytes(path.read_bytes().decode("utf-8-sig").encode(kind))
        writing = None
    return len(records), timed(drain, read_documents(path), len(records)), writing


def time_folder(kind, records, folder):
    records = records[: 10_000 if kind == "folder" else 500]
    for number, record in enumerate(records):
        if kind == "folder":
            (folder / f"{number}.txt").write_text(record["text"], "utf-8")
        else:
            import docx

            word = docx.Document()
            for line in record["text"].splitlines():
                word.add_paragraph("".join(filter(str.isprintable, line)))
            word.save(folder / f"{number}.docx")
    return len(records), timed(lambda: drain(read_documents(folder), len(records))), None


def time_table(kind, records, _):
    import polars
    import pyarrow

    table = pyarrow.Table.from_pylist(records)
    if kind != "arrow":
        table = table.to_pandas() if kind == "pandas" else polars.from_arrow(table)
    return len(records), timed(lambda: drain(from_table(table), len(records))), None


def speed(corpus, formats):
    records = [document.record for document in read_documents(corpus)]
    measures = dict.fromkeys(["folder", "docx"], time_folder)
    measures |= dict.fromkeys(["pandas", "polars", "arrow"], time_table)
    print("| Format | Documents | Read, s | Write, s |\n|---|---|---|---|")
    for kind in formats:
        with tempfile.TemporaryDirectory() as folder:
            count, reading, writing = measures.get(kind, time_file)(kind, records, Path(folder))
        print(f"| {kind} | {count:,} | {reading:.2f} | {f'{writing:.2f}' if writing else ''} |")


def outcome(path, texts, encoding):
    rows = io.StringIO()
    csv.writer(rows).writerows([("id", "text"), *enumerate(texts)])
    path.write_bytes(rows.getvalue().encode(encoding, "ignore"))
    try:
        found = list(read_documents(path))
    except InputError:
        return "refused"
    if not all(isinstance(item, Document) for item in found):
        return "refused"
    expected = [text.encode(encoding, "ignore").decode(encoding) for text in texts]
    return "right" if [document.record["text"] for document in found] == expected else "misread"


def encodings(chinese, english):
    """How small CSV files with an ASCII header are read when no encoding is named."""
    import opencc

    simplified, ascii_texts = (
        [
            text
            for d in islice(read_documents(path), 0, None, 20)
            if (text := d.record["text"].strip())
        ]
        for path in (chinese, english)
    )
    traditional = list(map(opencc.OpenCC("s2tw").convert, simplified))
    rng = random.Random(0)
    western = [f"{rng.choice(['Café', 'It’s', '“So”', '£5', 'Müller'])} {t}" for t in ascii_texts]
    kinds = {"gb18030": simplified, "cp950": traditional, "utf-16": simplified, "cp1252": western}
    with tempfile.TemporaryDirectory() as folder:
        for encoding, texts in kinds.items():
            for rows, length in (1, 6), (2, 15), (10, 100):
                files = ([text[:length] for text in rng.sample(texts, rows)] for _ in range(500))
                counts = Counter(outcome(Path(folder, "a.csv"), file, encoding) for file in files)
                print(f"{encoding}, {rows} rows of {length} characters: {dict(counts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "encodings"])
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--formats", default=",".join(f"{FILES} {OTHERS}".split()))
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        speed(arguments.corpora, arguments.formats.split(","))
    else:
        encodings(*arguments.corpora)


if __name__ == "__main__":
    main()
