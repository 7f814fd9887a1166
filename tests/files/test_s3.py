"""Inputs and outputs on S3, against moto's server on loopback."""

import gzip
import json
import os
import socket
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from es_dedup import DedupError, deduplicate, read_documents
from es_dedup.files import KeptOutput, atomic_output, outputs_together, storage
from tests.corpus import article, articles
from tests.files.support import command, save
from tests.files.test_round_trip import MAKERS, content, texts
from tests.files.test_shards import line
from tests.helpers import parse_jsonl, run

A, B = article("a"), article("b")


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "ACCESS_KEY_ID": "testing",
            "SECRET_ACCESS_KEY": "testing",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(f"AWS_{name}", value)
        yield boto3.Session().client("s3")
        storage.filesystem("s3://").clear_instance_cache()
    server.stop()


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, uuid.uuid4().hex
        client.create_bucket(Bucket=self.name)

    def __truediv__(self, key):
        return f"s3://{self.name}/{key}"

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=key, Body=body)
        return self / key

    def below(self, prefix):
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        assert not self.client.list_multipart_uploads(Bucket=self.name).get("Uploads")
        return {
            key.removeprefix(prefix): self.client.get_object(Bucket=self.name, Key=key)[
                "Body"
            ].read()
            for key in (each["Key"] for each in listed)
        }


@pytest.fixture
def bucket(s3):
    return Bucket(s3)


@pytest.mark.parametrize("extension", MAKERS)
@pytest.mark.parametrize("output", ["", "a."])
def test_each_format_from_s3_to_s3(bucket, extension, output):
    rows, make = texts(1), MAKERS[extension]
    given = bucket.put(f"in/a.{extension}", make({"0": rows["0"], "copy": rows["0"]} | rows, 1))
    command("dedup", given, "-o", bucket / f"out/{output}{extension * bool(output)}")
    [(name, written)] = bucket.below("out/").items()
    assert name == f"a.{extension}"
    assert content(written, extension) == content(make(rows, 1), extension)


def test_a_prefix_is_a_folder(bucket, tmp_path):
    files = {"a [1]*.jsonl": line(0, A), "年=1/b.md": B.encode(), "年=1/c.md": A.encode()}
    for key, body in {**files, "_SUCCESS": b"", ".hidden/d.md": b"x", "empty/": b""}.items():
        bucket.put(f"in/{key}", body)
    bucket.put("in2/other.jsonl", line(0, A))
    for key in ("out/年=1/c.md", "out/mine"):
        bucket.put(key, b"old")
    lists = ["--duplicates", bucket / "pairs.jsonl", "--report", bucket / "report.html"]
    command("dedup", bucket / "in", "-o", bucket / "out/", *lists)
    del files["年=1/c.md"]
    assert bucket.below("out/") == files | {"mine": b"old"}
    assert json.loads(bucket.below("pairs.jsonl")[""])["id"] == bucket / "in/年=1/c.md"
    assert bucket.below("report.html")[""].lower().startswith(b"<!doctype")
    command("dedup", bucket / "in/", "-o", f"{tmp_path}/out/")
    command("dedup", tmp_path / "out", "-o", bucket / "back/")
    assert bucket.below("back/") == files


@pytest.mark.parametrize("name", ["dedup", "strip", "decontaminate"])
def test_workers_read_and_write_shards(bucket, name):
    shards = {}
    for n in range(8):
        lines = b"".join(line(each["id"], each["text"]) for each in articles(300, prefix=f"{n} "))
        bucket.put(f"in/{n}.jsonl.gz", gzip.compress(lines, 0))
        shards[f"{n}.jsonl.gz"] = lines
    against = ["--against", bucket.put("test.jsonl", line(0, A))] * (name != "strip")
    run(name, bucket / "in/", "-o", bucket / "out/", "--workers", 2, *against)
    assert {key: gzip.decompress(body) for key, body in bucket.below("out/").items()} == shards


def test_the_other_commands_take_s3_too(bucket, url, index_name, capsys):
    given = bucket.put("a.jsonl", line("a", A) + line("b", A) + line("c", B))
    pairs = json.dumps({"first": A, "second": A, "duplicate": True})
    decision = json.dumps({"id": "b", "duplicate_of": "a", "decision": "keep"})
    index = ["--index", index_name, "--url", url]
    command("index", given, *index, "--duplicates", bucket / "out/pairs.csv")
    command("export", *index, "-o", bucket / "out/all.jsonl")
    command(
        "check", bucket.put("essay.txt", B), "--against", given, "--report", bucket / "out/a.html"
    )
    command("dedup", given, "--decisions", bucket.put("d.jsonl", decision), "-o", bucket / "out/kept.jsonl")  # fmt: skip
    written = bucket.below("out/")
    assert sorted(written) == ["a.html", "all.jsonl", "kept.jsonl", "pairs.csv"]
    assert [len(parse_jsonl(written[name])) for name in ("all.jsonl", "kept.jsonl")] == [3, 3]
    assert len(parse_jsonl(run("query", "--file", given, "--json", *index).stdout)) >= 3
    assert "1" in run("evaluate", bucket.put("pairs.jsonl", pairs)).stdout
    assert run("compare", bucket.put("x.txt", A), bucket.put("y.txt", A)).stdout


@pytest.mark.parametrize("size", [10, 40 << 20])
def test_an_output_appears_whole_or_not_at_all(bucket, size):
    path = bucket.put("out/a", b"old")

    def write(fail):
        with outputs_together():
            with atomic_output(path) as file:
                file.write(bytes(size))
            assert storage.status_of(path).size == 3
            if fail:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(fail=True)
    assert bucket.below("out/") == {"a": b"old"}
    write(fail=False)
    assert bucket.below("out/") == {"a": bytes(size)}


def test_an_input_that_changes_leaves_the_old_shards(bucket):
    for key in ("in/a.jsonl", "in/b.jsonl", "out/a.jsonl"):
        bucket.put(key, line(key, article(key)))
    before = bucket.below("out/")
    kept = KeptOutput(bucket / "out/", reading := read_documents(bucket / "in"))
    result = deduplicate(reading)
    bucket.put("in/b.jsonl", line(0, B))
    with pytest.raises(DedupError, match="changed during the run"):
        kept.write(result)
    assert bucket.below("out/") == before


@pytest.mark.parametrize(
    ("given", "output", "message"),
    [
        ("in/a.jsonl", "in/a.jsonl", "also an input"),
        ("in/a.jsonl", "in/", "also an input"),
        ("in", "in/kept/", "inside the input folder"),
        ("in/b.jsonl", "out/", "no such file or folder"),
    ],
)
def test_what_cannot_work_is_refused_at_once(bucket, given, output, message):
    bucket.put("in/a.jsonl", line(0, A))
    with pytest.raises(DedupError, match=message):
        KeptOutput(bucket / output, bucket / given)


def test_faults_are_named(s3, tmp_path, monkeypatch):
    given = save(tmp_path / "a.jsonl", line(0, A))
    assert (
        "bucket does not exist" in run("dedup", given, "-o", "s3://none/a.jsonl", ok=False).stderr
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        assert "Could not connect" in run("dedup", "s3://none/a.jsonl", ok=False).stderr
    monkeypatch.setattr(storage, "find_spec", lambda name: None)
    with pytest.raises(DedupError, match="the extra `s3`"):
        read_documents("s3://none/a.jsonl")
