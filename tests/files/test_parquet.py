"""Parquet files as Spark and pandas write them."""

import struct
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from es_dedup import DedupError, deduplicate, read_documents
from es_dedup.files import KeptOutput, pieces
from tests.corpus import article
from tests.files.support import save

FAR = pa.array([datetime(1, 1, 1), None, datetime(9999, 12, 31)], pa.timestamp("us"))
FINE = pa.array([1_700_000_000_123_456_789, None, 5], pa.timestamp("ns"))
NEAR = pa.array([datetime(2024, 3, 1), None, datetime(2025, 1, 1)], pa.timestamp("us"))


def shard(path, seeds, **columns):
    path.parent.mkdir(exist_ok=True, parents=True)
    table = pa.table({"text": list(map(article, seeds)), **columns})
    plain = {"compression": "none", "use_dictionary": False, "store_schema": False}
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, **plain)
    return path


def cleaned(given, out):
    records = read_documents(given)
    KeptOutput(out, records).write(deduplicate(records))
    return out


def stored(path):
    return [leaf.physical_type for leaf in pq.ParquetFile(path).schema][1:]


def column(path, name, unit):
    return pq.read_table(path, coerce_int96_timestamp_unit=unit)[name].combine_chunks()


@pytest.mark.parametrize(("first", "second"), [(FAR, NEAR), (FINE, FINE), (NEAR, FINE)])
@pytest.mark.parametrize("folders", [("", ""), ("year=1", "year=2")])
def test_merged_shards_keep_their_int96_times(tmp_path, first, second, folders):
    shard(tmp_path / "in" / folders[0] / "0.parquet", "abc", at=first)
    shard(tmp_path / "in" / folders[1] / "1.parquet", "daf", at=second)
    out = cleaned(tmp_path / "in", tmp_path / "out.parquet")
    assert stored(out)[0] == "INT96"
    expected = pa.concat_arrays([first.cast(second.type), second.take([0, 2])])
    assert column(out, "at", second.type.unit) == expected


def beside_a_timestamp(path, seeds, times):
    """As Spark writes a zoned and a local time. pyarrow cannot, so a time of day is relabelled."""
    shard(path, seeds, at=times, local=pa.array([1, 2, 3], pa.time64("us")))
    name = b"\x18\x05local"
    start, found, end = path.read_bytes().partition(name + b"\x6c\x7c")  # the logical type's tag
    assert found
    save(path, start + name + b"\x6c\x8c" + end)
    assert pq.read_schema(path).field("local").type == pa.timestamp("us")
    return path


@pytest.mark.parametrize("times", [FAR, NEAR, FINE])
def test_int96_beside_other_timestamps_keeps_its_values(tmp_path, times):
    whole, out = beside_a_timestamp(tmp_path / "a.parquet", "abc", times), tmp_path / "out.parquet"
    assert cleaned(whole, out).read_bytes() == whole.read_bytes()
    cleaned(beside_a_timestamp(tmp_path / "b.parquet", "aac", times), out)
    # Microseconds wherever they are enough, as Spark reads no nanoseconds.
    assert column(out, "at", "ns") == times.take([0, 2])
    assert column(out, "local", "ns") == pa.array([1, 3], pa.timestamp("us"))


def test_int96_that_no_unit_holds_is_not_cut_silently(tmp_path):
    given = shard(tmp_path / "in" / "a.parquet", "aac", at=FAR)
    last_day = struct.pack("<qi", 0, 5_373_484)
    assert given.read_bytes().count(last_day) == 1
    save(given, given.read_bytes().replace(last_day, struct.pack("<qi", 86_400 * 10**9 - 1, 5_373_484)))  # fmt: skip
    shard(tmp_path / "in" / "b.parquet", "def", at=NEAR)
    for inputs in (given, given.parent):
        with pytest.raises(DedupError, match="cannot write both"):
            cleaned(inputs, tmp_path / "out.parquet")
    assert "9999-12-31T23:59:59.999999" in cleaned(given, tmp_path / "out.jsonl").read_text("utf-8")


def test_one_large_row_group_is_cut_into_pieces(tmp_path, monkeypatch):
    given = shard(tmp_path / "a.parquet", range(600))
    for limit in ("_SMALLEST", "_LARGEST", "_UNPACKED"):
        monkeypatch.setattr(pieces, limit, 1000)
    cut = [[(d.line, d.record) for d in piece] for piece in read_documents(given).pieces()]
    assert len(cut) == 3
    assert [row for piece in cut for row in piece] == [(d.line, d.record) for d in read_documents(given)]  # fmt: skip
