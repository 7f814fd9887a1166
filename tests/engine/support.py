"""A corpus large enough for several processes, and a plugin that halts a task on demand."""

import os
import random
import time
from functools import cache
from pathlib import Path

from benchmarks import corpora, planting
from tests.corpus import articles

HALT = "这一篇会让任务停下。"

# The first task that meets HALT notes its process in the file $HALTED, and waits.
PLUGIN = f"""
import os, time
from es_dedup.methods.overlap import Overlap

class Halting(Overlap):
    def sign(self, documents):
        if any(each.text == {HALT!r} for each in documents):
            if not os.path.exists(path := os.environ["HALTED"]):
                with open(path + ".part", "w") as file:
                    file.write(str(os.getpid()))
                os.replace(path + ".part", path)
                time.sleep(120)
        return super().sign(documents)
"""


@cache
def corpus():
    """About 5 MB, with reposts, a family and, near the end, HALT."""
    records = articles(3500)
    records += planting.plant(records, 300)
    records += [{**each, "id": f"n{each['id']}"} for each in corpora.notices(1000)]
    random.Random(0).shuffle(records)
    records.insert(-5, {"id": "halt", "text": HALT})
    return [{"id": each["id"], "text": each["text"]} for each in records]


def with_plugin(folder):
    """The variables under which the method `halting` is installed."""
    (info := folder / "halting-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: halting\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[es_dedup.methods]\nhalting = halting:Halting\n")
    (folder / "halting.py").write_text(PLUGIN, "utf-8")
    return {"PYTHONPATH": str(folder), "HALTED": str(folder / "halted")}


def halted(variables):
    """The id of the process that has halted, once one has."""
    until(lambda: os.path.exists(variables["HALTED"]))
    return int(Path(variables["HALTED"]).read_text())


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
