"""Pieces hold what plain reading gives, wherever they are cut and whichever process reads them."""

import gzip
import json
import pickle
import random
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

from es_dedup import DedupError, Settings
from es_dedup.documents import Document
from es_dedup.files import pieces, read_documents, record_of
from tests.files.support import csv_text, save

ODD = [b"\n", b"{cut\n", b'"bare"\r\n', b'\xef\xbb\xbf{"text": "a", "n": NaN}\n', b"[1]\n", b'"\xff"\n']  # fmt: skip
RECORDS = [{"id": str(n), "正文": "字" * (n % 90)} for n in range(300)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "_SMALLEST", 500)


def seen(items):
    return [
        (repr(each.record), each.fields, each.source, each.line, each.raw)
        if isinstance(each, Document)
        else each
        for each in items
    ]


def lines(seed):
    good = [json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in RECORDS]
    mixed = [*good[2:], *ODD * 5]
    random.Random(seed).shuffle(mixed)
    return b"".join(good[:2] + mixed).rstrip()


def parquet(path):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), path, row_group_size=7)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        *(("a.jsonl", lambda path, seed=seed: save(path, lines(seed))) for seed in range(5)),
        ("a.jsonl.gz", lambda path: save(path, gzip.compress(lines(0)))),
        ("a.json", lambda path: save(path, json.dumps(RECORDS, indent=1))),
        ("a.json", lambda path: save(path, json.dumps({"data": RECORDS}) + "\n\n")),
        ("a.csv", lambda path: save(path, csv_text([RECORDS[0], *map(dict.values, RECORDS)]))),
        ("a.parquet", parquet),
        ("many", lambda path: [save(path / f"{n}.md", "字" * n) for n in range(90)]),
    ],
)
def test_pieces_hold_what_reading_gives(tmp_path, name, make):
    make(path := tmp_path / name)
    reading = read_documents(path, Settings(id_field="id"), encoding="utf-8")
    cut = [pickle.loads(pickle.dumps(piece)) for piece in reading.pieces()]
    items = [item for piece in cut for item in piece]
    assert len(cut) > 5
    assert seen(items) == seen(reading)
    assert 0.25 < sum(piece.size for piece in cut) / reading.size < 4
    held = [each for each in items if isinstance(each, Document) and each.raw]
    assert [repr(record_of(each.raw)) for each in held] == [repr(each.record) for each in held]
    assert reading.pieces() is None


def test_a_pickle_is_the_same_in_each_run_until_the_input_changes(tmp_path):
    path = save(tmp_path / "a.jsonl", lines(0))
    script = f"""
import pickle, sys
from es_dedup import Settings, read_documents
settings = Settings(ignore_fields=list("abcdef"))
sys.stdout.buffer.write(pickle.dumps(list(read_documents({str(path)!r}, settings).pieces())))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    piece = next(read_documents(path).pieces())
    save(path, lines(1))
    assert first == second != subprocess.check_output([sys.executable, "-c", script])
    with pytest.raises(DedupError, match="changed during the run"):
        list(piece)
