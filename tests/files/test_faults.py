"""Kills, full disks, and files that ask for too much. Each runs in a process of its own."""

import gzip
import os
import subprocess
import sys
import zipfile

import pytest

from es_dedup.errors import InputError
from es_dedup.files import atomic, atomic_output, limits, outputs_together
from es_dedup.files.streams import zstd_module
from tests.files.support import read, records, save, sorted_out

linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's limits and nameless files"
)
PRELUDE = """
import os, resource, sys
from es_dedup import files
from es_dedup.documents import Document, Rejected
from es_dedup.errors import DedupError
sys.excepthook = lambda kind, error, _: print(issubclass(kind, DedupError), error)
"""


def python(script, path):
    command = [sys.executable, "-c", PRELUDE + script, path]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)


@linux
def test_a_kill_leaves_the_old_output_and_nothing_else(tmp_path):
    path = save(tmp_path / "kept.jsonl", "old")
    script = """
def documents():
    yield from [Document({"text": "x" * 1000})] * 5000
    os.kill(os.getpid(), 9)
files.write_records(sys.argv[1], documents())
"""
    assert python(script, path).returncode == -9
    assert (os.listdir(tmp_path), path.read_text()) == (["kept.jsonl"], "old")


@linux
@pytest.mark.parametrize("extension", ["jsonl", "jsonl.gz", "csv.zst", "xlsx", "parquet"])
def test_no_room_leaves_the_old_output_and_says_why(tmp_path, extension):
    path = save(tmp_path / f"kept.{extension}", "old")
    script = """
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
files.write_records(sys.argv[1], [Document({"text": os.urandom(999).hex()}) for _ in range(3000)])
"""
    done = python(script, path)
    assert (done.stdout, done.stderr) == (f"True cannot write {path}: File too large\n", "")
    assert (os.listdir(tmp_path), path.read_text()) == ([path.name], "old")


@linux
@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_a_full_device_is_reported(tmp_path, extension):
    path = tmp_path / f"kept.{extension}"
    path.symlink_to("/dev/full")
    done = python(
        'files.write_records(sys.argv[1], [Document({"text": os.urandom(9999).hex()})])', path
    )
    assert (done.stdout, done.stderr) == (
        f"True cannot write {path}: No space left on device\n",
        "",
    )


@pytest.mark.parametrize("nameless", [True, False])
def test_outputs_are_replaced_together_or_not_at_all(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(atomic, "_nameless_file", lambda folder: None)
    first = save(tmp_path / "first", "old")
    first.chmod(0o640)
    (tmp_path / "link").symlink_to(first)

    def write(fail):
        with outputs_together():
            with atomic_output(tmp_path / "link") as file:
                file.write(b"new")
            with atomic_output(tmp_path / "second") as file:
                file.write(b"new")
                if fail:
                    raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(fail=True)
    assert (sorted(os.listdir(tmp_path)), first.read_text()) == (["first", "link"], "old")
    write(fail=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ["first", "link", "second"], "new"
    )
    assert first.stat().st_mode & 0o777 == 0o640


@linux
@pytest.mark.parametrize(
    ("name", "start", "unit", "message"),
    [
        ("a.jsonl", b'{"text": "', b"a", "line 1: the record is over the limit of 128 MiB"),
        ("a.json", b'[{"text": "', b"a", "line 1: the record is over the limit of 128 MiB"),
        ("a.csv", b'id,text\n1,"', b"a" * 1023 + b"\n", "line 2: the record is over the limit"),
        ("a.txt", b"", b"a", "over the limit of 128 MiB"),
        ("a.md", b"", b"a", "over the limit of 128 MiB"),
        ("a.jsonl", b"", b'"' + b"a" * 4093 + b'"\n', "unpacks to over 256 MiB and over 300 times"),
    ],
    ids=range(6),
)
def test_eight_gigabytes_in_a_small_file_are_refused_in_little_memory(
    tmp_path, name, start, unit, message
):
    pack = zstd_module().compress
    path = save(
        tmp_path / f"{name}.zst", pack(start) + pack(unit * (8 * limits.MIB // len(unit))) * 1024
    )
    script = """
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for item in files.read_documents(sys.argv[1]):
    if isinstance(item, Rejected):
        raise DedupError(item.message)
"""
    said = python(script, path).stdout
    assert said.startswith("True")
    assert message in said


def test_office_files_are_held_to_the_same_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", limits.MIB)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2 * limits.MIB)
    with pytest.raises(InputError, match="unpacks to over"):
        read(tmp_path / "a.xlsx")


def test_a_novel_and_a_story_reposted_many_times_are_within_the_limits(tmp_path):
    novel = "话说天下大势" * 1_000_000
    content = f'{{"text": "{novel}"}}\n' + f'{{"text": "{novel[:1000]}"}}\n' * 5000
    found = records(save(tmp_path / "a.jsonl.gz", gzip.compress(content.encode(), 1)))
    assert (len(found), found[0]["text"] == novel) == (5001, True)


@pytest.mark.parametrize(
    ("depth", "accepted"), [(100, True), (101, False), (900, False), (100_000, False)]
)
def test_nesting(tmp_path, depth, accepted):
    line = '{"text": "a", "m": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"
    good, bad = sorted_out(save(tmp_path / "a.jsonl", line + '{"text": "b"}'))
    assert len(good) == 1 + accepted
    assert ["nested more than 100 levels" in item.message for item in bad] == [True] * (
        not accepted
    )
