"""Running whole processes and judging what they found."""

import compileall
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import msgspec
import psutil
from isal import igzip

from benchmarks import oracle, planting
from benchmarks.peers import read
from benchmarks.planting import Record

ES_DEDUP = str(Path(sys.executable).with_name("es-dedup"))
FOUNDED = 0.5  # a removal is unfounded if its keeper holds no more than this of its slices


@dataclass
class Run:
    seconds: float
    megabytes: float  # the peak of the process and its children together
    own_share: float = 1.0  # of their processor time, that of the first process


def timed(*command: Any, output: IO[bytes] | None = None, on_one_core: bool = False) -> Run:
    with tempfile.TemporaryFile() as log:
        started, stolen = time.perf_counter(), _stolen()
        child = subprocess.Popen(
            list(map(str, command)), stdout=output or subprocess.DEVNULL, stderr=log
        )
        process = psutil.Process(child.pid)
        if on_one_core and hasattr(process, "cpu_affinity"):
            process.cpu_affinity(process.cpu_affinity()[:1])
        done, peaks, used = threading.Event(), [0], {}

        def watch() -> None:
            family, children = [process], 0
            while not done.wait(0.1):
                with suppress(psutil.Error):
                    # Seldom, as it takes processor time. A fork shares most pages with its parent.
                    if len(peaks) % 10 == 7:
                        family = [process, *process.children(recursive=True)]
                        children = sum(each.memory_full_info().uss for each in family[1:])
                    peaks.append(process.memory_info().rss + children)
                    used.update({each.pid: sum(each.cpu_times()[:2]) for each in family})

        threading.Thread(target=watch, daemon=True).start()
        status = child.wait()
        seconds = time.perf_counter() - started
        done.set()
        if (lost := (_stolen() - stolen) / seconds) > 0.05:
            print(f"The host took {lost:.0%} of the next run's processors.", file=sys.stderr)
        if status:
            log.seek(0)
            raise RuntimeError(f"{command} failed: {log.read().decode()[-2000:]}")
    return Run(seconds, max(peaks) / 1e6, used.get(child.pid, 1) / (sum(used.values()) or 1))


def compile_bytecode() -> None:
    """As pip does, and did for the peers. An editable install may compile it again in each run."""
    for package in ("es_dedup", "es_dedup.cli"):
        compileall.compile_dir(import_module(package).__path__[0], quiet=1)


def _stolen() -> float:
    """The seconds, for each core, that a virtual machine's host has given to others."""
    return float(getattr(psutil.cpu_times(), "steal", 0) / psutil.cpu_count())


def module(name: str, *arguments: Any) -> Run:
    return timed(sys.executable, "-m", f"benchmarks.{name}", *arguments)


def save(path: Path, records: Iterable[Record]) -> Path:
    with igzip.open(path, "wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    return path


def keepers_in(path: Path) -> dict[str, str]:
    return {line["id"]: line["duplicate_of"] for line in read(str(path))}


def quality(keepers: Mapping[str, str], records: Sequence[Record]) -> dict[str, str]:
    texts = {record["id"]: record["text"] for record in records}
    unfounded = sum(oracle.score(texts[a], texts[b]) <= FOUNDED for a, b in keepers.items())
    reposts = [record for record in records if "repost_of" in record]
    recall = f"{planting.recall(reposts, keepers)['all']:.1%}" if reposts else "-"
    return {"removed": f"{len(keepers):,}", "recall": recall, "unfounded": str(unfounded)}


class Table:
    """Prints Markdown rows as they are measured. The first row is ours."""

    def __init__(self, title: str) -> None:
        print(f"\n### {title}\n", flush=True)
        self._ours: float | None = None
        self._has_head = False

    def compare(self, name: str, run: Run, **more: str) -> None:
        self._ours = self._ours or run.seconds
        self.row(name, run, **{"times ours": f"{run.seconds / self._ours:.1f}"}, **more)

    def row(self, name: str, run: Run | None = None, **more: str) -> None:
        measured = (
            {"seconds": f"{run.seconds:.2f}", "peak MB": f"{run.megabytes:.0f}"} if run else {}
        )
        cells = {"": name, **measured, **more}
        if not self._has_head:
            print("| " + " | ".join(cells) + " |\n" + "|---" * len(cells) + "|")
            self._has_head = True
        print("| " + " | ".join(cells.values()) + " |", flush=True)
