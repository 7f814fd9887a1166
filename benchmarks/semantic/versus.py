"""`index` and `query` against another version of es-dedup, turn by turn on one server."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.semantic.shared import RETOLD_FOLDER, records, rows, signed
from es_dedup import connect

_TURNS = 3
_REPEATS = 3  # of each turn of queries; the caches are emptied between them
_READ = 20  # abstracts that the model reads in a turn; the others' vectors are looked up


def versus(arguments, settings):
    """Give `--python`, that of the other version, and `--cache`."""
    stored = records(arguments.corpora[0])
    queries = [text for _, text in rows(RETOLD_FOLDER / "tuning.tsv")]
    signed(settings, [*stored, *queries])
    settings.build_method().encoder.save()
    read, rest = stored[: _TURNS * _READ], stored[_TURNS * _READ :]
    jobs = {  # the action, whether the model runs, whether the nearest are wanted, and the items
        "Indexing": ("add", True, False, read),
        "Indexing, without the model": ("add", False, False, rest),
        "Warming the server": ("one", False, True, queries),
        "One query, with the nearest": ("one", True, True, queries),
        "The same, without the model": ("one", False, True, queries),
        "One query, for matches only": ("one", True, False, queries),
        "That too without the model": ("one", False, False, queries),
        "Many queries, with the nearest": ("many", True, True, queries),
        "Many queries, for matches only": ("many", True, False, queries),
    }
    with ExitStack() as stack:
        sides = [_start(python, arguments, stack) for python in (sys.executable, arguments.python)]
        print("| Milliseconds each | This version | The other | Ratio | Processor: this | other |")
        print("|---|---|---|---|---|---|")
        for name, (*job, items) in jobs.items():
            turns = [items[turn::_TURNS] for turn in range(_TURNS)]
            turns *= 1 if job[0] == "add" else _REPEATS
            times = [[_run(side, job, some) for side in sides] for some in turns]
            (own, own_used), (other, other_used) = 1000 * np.median(times, axis=0)
            cells = (
                f"{own:.1f} | {other:.1f} | {own / other:.2f} | {own_used:.1f} | {other_used:.1f}"
            )
            print(f"| {name} | {cells} |", flush=True)


def _start(python, arguments, stack):
    name = f"semantic-benchmark-{secrets.token_hex(4)}"
    stack.callback(connect(arguments.url).indices.delete, index=name, ignore_unavailable=True)
    script = Path(__file__).with_name("contestant.py")
    command = [python, "-I", script, arguments.url, name, arguments.model, arguments.cache]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # as the command sets it
    return stack.enter_context(subprocess.Popen(command, env=env, **pipes))


def _run(side, job, items):
    print(json.dumps([*job, items]), file=side.stdin, flush=True)
    return [float(seconds) / len(items) for seconds in side.stdout.readline().split()]
