"""The same result in line, in a pool and from a work folder; and an error if a worker dies."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from es_dedup import DedupError, deduplicate, read_documents
from es_dedup.engine import details
from es_dedup.support import tasks
from es_dedup.support.encoding import encode
from tests.engine.support import corpus, halted, until, with_plugin
from tests.helpers import COMMAND, keepers_of, parse_jsonl, read_jsonl, run, write_jsonl

DUPLICATES = ["--duplicates", "-"]


def resumed(done):
    found = re.search(r"earlier run had finished: (\d+)", done.stderr)
    return int(found[1]) if found else 0


@pytest.fixture
def small_pools(monkeypatch):
    monkeypatch.setattr(tasks, "bytes_worth_a_process", lambda: 1 << 20)


@pytest.fixture
def halting(tmp_path, large):
    """Starts the command, and gives it once a task has halted, with that task's process id."""
    variables, started = with_plugin(tmp_path / "plugin"), []
    (scratch := tmp_path / "scratch").mkdir()
    env = os.environ | variables | {"TMPDIR": str(scratch)}

    def start(*more):
        command = [*COMMAND, "dedup", large, "--method", "halting", "--workers", "2", *more]
        started.append(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))
        return started[-1], halted(variables)

    start.env, start.scratch = env, scratch
    yield start
    for each in started:
        each.kill()
        each.communicate()


@pytest.mark.parametrize("workers", [2, 3])
def test_workers_and_the_cutting_of_files_change_no_result(large, expected, tmp_path, workers):
    lines = large.read_bytes().splitlines(keepends=True)
    (tmp_path / "one.jsonl.gz").write_bytes(gzip.compress(b"".join(lines), 1))
    (shards := tmp_path / "shards").mkdir()
    for start in range(0, len(lines), 500):
        (shards / f"{start:05}.jsonl").write_bytes(b"".join(lines[start : start + 500]))
    for given in (large, tmp_path / "one.jsonl.gz", shards):
        assert run("dedup", given, "--workers", workers, *DUPLICATES).stdout == expected


def test_a_list_in_a_pool_gives_back_the_callers_own_records(small_pools, expected):
    result = deduplicate(corpus(), workers=2)
    assert result.tasks.workers == 2
    assert [json.loads(encode(p.as_json())) for p in result.duplicates] == parse_jsonl(expected)
    removed = keepers_of(result)
    assert list(map(id, result.kept)) == [id(r) for r in corpus() if r["id"] not in removed]
    folder = result.tasks.shelf.folder
    assert os.listdir(folder)
    del result
    assert not os.path.exists(folder)


def test_records_that_do_not_pickle_stay_in_this_process(small_pools, expected):
    lock = threading.Lock()
    result = deduplicate(({**each, "lock": lock} for each in corpus()), workers=2)
    assert len(result.duplicates) == expected.count("\n")
    with pytest.raises(DedupError, match=r"does not pickle\. Pass workers=1"):
        deduplicate([*corpus(), {"text": "末篇", "lock": lock}], workers=2)


def test_a_script_needs_no_main_guard(large, expected, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from es_dedup import deduplicate, read_documents\n"
        "from es_dedup.support import tasks\n"
        "tasks.bytes_worth_a_process = lambda: 1 << 20\n"
        "print('started')\n"
        f"result = deduplicate(read_documents({str(large)!r}), workers=2)\n"
        "print(result.tasks.workers, len(result.duplicates))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout.split() == ["started", "2", str(expected.count("\n"))], done.stderr


def test_bad_records_and_repeated_ids_are_found_in_any_piece(large, tmp_path):
    lines = large.read_bytes().splitlines(keepends=True)
    path, rejects = tmp_path / "bad.jsonl", tmp_path / "rejects.jsonl"
    path.write_bytes(b"".join([*lines[:3000], b"{oops\n", *lines[3000:], b"[1]\n", lines[7]]))
    assert "line 3001: not valid JSON" in run("dedup", path, "--workers", 2, ok=False).stderr
    kept = run("dedup", path, "--workers", 2, "--rejects", rejects).stdout
    assert kept == run("dedup", large).stdout
    errors = [each["error"] for each in read_jsonl(rejects)]
    assert [re.search(r"line (\d+)", each)[1] for each in errors] == [
        str(each) for each in (3001, len(lines) + 2, len(lines) + 3)
    ]
    assert errors[-1].endswith(f"was already used at {path}, line 8")


def test_a_worker_that_dies_gives_an_error_and_no_output(halting, tmp_path):
    command, worker = halting("-o", tmp_path / "kept.jsonl")
    assert worker != command.pid
    os.kill(worker, signal.SIGKILL)
    message = command.communicate(timeout=30)[1]
    assert command.returncode == 1 and "Error: a worker process died" in message
    assert not (tmp_path / "kept.jsonl").exists() and not os.listdir(halting.scratch)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_no_file(halting, tmp_path, number):
    command, worker = halting("-o", tmp_path / "kept.jsonl")
    process = psutil.Process(worker)
    command.send_signal(number)
    assert "Traceback" not in command.communicate(timeout=30)[1]
    until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE, 10)
    assert not (tmp_path / "kept.jsonl").exists() and not os.listdir(halting.scratch)


def test_a_killed_run_goes_on_from_its_finished_tasks(halting, large, expected, tmp_path):
    work = ["--work-dir", tmp_path / "work"]
    command, _ = halting(*work, "-o", tmp_path / "kept.jsonl")
    until(lambda: len(list((tmp_path / "work").rglob("*.task"))) >= 3)
    command.kill()
    command.communicate(timeout=30)
    assert not (tmp_path / "kept.jsonl").exists()
    again = ["dedup", large, "--method", "halting", "--workers", 2, *work, *DUPLICATES]
    second = run(*again, env=halting.env)
    tasks = len(list((tmp_path / "work").rglob("*.task")))
    assert second.stdout == expected and 3 <= resumed(second) < tasks
    third = run(*again, env=halting.env)
    assert third.stdout == expected and resumed(third) == tasks


def test_a_work_folder_notices_a_changed_input_setting_or_word_list(tmp_path):
    path, words = tmp_path / "in.jsonl", tmp_path / "words.txt"
    words.write_text("其实\n", "utf-8")
    write_jsonl(path, corpus()[:900])
    command = ["dedup", path, "--stop-words", words, *DUPLICATES]

    def reused(*more):
        done = run(*command, *more, "--work-dir", tmp_path / "work")
        assert done.stdout == run(*command, *more).stdout
        return resumed(done)

    assert reused() == 0
    everything = reused()
    assert reused("--threshold", 0.95) < everything
    words.write_text("其实\n反正\n", "utf-8")
    assert reused() < everything
    write_jsonl(path, corpus()[900:1800])
    assert reused() == 0


def test_progress_goes_by_stage_up_to_each_total(large):
    counts, totals = {}, {}

    def progress(stage, count, total=None):
        counts[stage], totals[stage] = counts.get(stage, 0) + count, total

    deduplicate(read_documents(large), progress=progress)
    assert list(counts) == ["Reading", "Linking", "Screening", "Families", "Comparing"]
    assert counts == totals and counts["Reading"] == len(corpus())


def test_workers_explain_variants_as_one_process_does(large):
    alone, shared = (
        run("dedup", large, "--workers", workers, "--variants", "-").stdout for workers in (1, 2)
    )
    assert shared == alone
    assert sum(bool(each["differences"]) for each in parse_jsonl(shared)) > details._WORTH_WORKERS
