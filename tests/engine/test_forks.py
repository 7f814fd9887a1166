"""Signing and judging in forked processes gives what one process gives."""

import os
import random
import select
import signal
import subprocess
import sys
import time

import pytest

from benchmarks import planting
from benchmarks.questions import generated
from es_dedup import deduplicate, deduplication
from es_dedup.engine import engine, signing
from es_dedup.methods.overlap import Overlap
from es_dedup.support.forking import in_forks
from tests.test_deduplicate import STORY, articles

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="forks need Linux")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(engine, "_JUDGE_DOCUMENTS", 8)
    monkeypatch.setattr(signing, "_CHUNK_DOCUMENTS", 10)
    monkeypatch.setattr(signing, "_WAVE_CHUNKS", 9)
    monkeypatch.setattr(engine, "can_fork", lambda: True)  # other tests leave idle threads


def everything(records, workers, **settings):
    result = deduplicate(iter(records), workers=workers, **settings)
    pairs = [pair.as_json() for pair in [*result.duplicates, *result.close_calls]]
    return pairs, [(d.id, d.label, d.payload) for d in result.keepers()], result.summary


def reposted(seed):
    """Articles that share a footer, and their reposts, in any order."""
    originals = [
        {**r, "text": r["text"] + STORY[:150], "category": r["id"][-1]} for r in articles(60)
    ]
    reposts = [
        {**r, "id": f"{n}-{r['id']}"} for n in range(3) for r in planting.plant(originals, 60, n)
    ]
    return random.Random(seed).sample(originals + reposts, 240)


@pytest.fixture
def calls_here(monkeypatch):
    """Counts a method's calls in this process, and lets `fault` strike in the others."""

    def watch(name, fault=None):
        calls, original, parent = [], getattr(Overlap, name), os.getpid()

        def counted(*arguments):
            if fault and os.getpid() != parent:
                fault()
            calls.append(1)
            return original(*arguments)

        monkeypatch.setattr(Overlap, name, counted)
        return calls

    return watch


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["overlap", "news", "questions"])
def test_forks_change_nothing(monkeypatch, method, seed):
    records = list(generated(600)) if method == "questions" else reposted(seed)
    alone = everything(records, 1, method=method)
    if seed:
        monkeypatch.setattr(deduplication, "_HELD_CHARACTERS", 20_000)
    assert alone[2].duplicates > 10
    assert everything(records, 2 + seed, method=method) == alone


@pytest.mark.parametrize("step", ["sign", "judge"])
@pytest.mark.parametrize(
    "fault", [None, lambda: 1 / 0, lambda: signal.raise_signal(signal.SIGKILL)]
)
def test_the_parent_does_the_work_only_if_its_forks_fail(calls_here, step, fault):
    records, calls = reposted(0), calls_here(step, fault)
    alone, all_calls = everything(records, 1), len(calls)
    calls.clear()
    assert everything(records, 2) == alone
    assert len(calls) == all_calls if fault else len(calls) < all_calls


def test_forks_are_not_led_astray_by_many_edited_reposts(calls_here, monkeypatch):
    monkeypatch.setattr(engine, "_JUDGE_DOCUMENTS", 32)
    rng, text = random.Random(0), "".join(each["text"] for each in articles(3))
    records = [text, *(planting.edited(text, rng) for _ in range(800))]
    calls = calls_here("judge")
    assert deduplicate(records, workers=2).summary.duplicates > 750
    assert len(calls) < 400


def test_results_come_in_order_and_no_fork_outlives_its_use():
    def work(number):
        time.sleep(600 if number == 20 else 0.003 * (number % 3))
        return number, os.getpid()

    with in_forks(work, 21, 3) as results:
        numbers, processes = zip(*(next(results) for _ in range(20)), strict=True)
    assert numbers == tuple(range(20))
    for process in set(processes):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_a_fork_does_not_wait_for_a_reader_of_standard_input():
    script = """
import sys, threading, time
from es_dedup.support.forking import in_forks
threading.Thread(target=sys.stdin.buffer.read).start()
time.sleep(0.2)
with in_forks(str, 2, 2) as results:
    print(list(results), flush=True)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        answered = select.select([process.stdout], [], [], 30)[0] and process.stdout.readline()
        process.kill()
    assert answered == "['0', '1']\n"
