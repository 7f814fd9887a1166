"""`dedup` of shards: beside datatrove, and at ten times the corpus on one core, on all, on Ray."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.corpora import grown, with_reposts
from benchmarks.measuring import ES_DEDUP, Table, module, save, timed
from benchmarks.peers import batches, read
from benchmarks.planting import Record
from benchmarks.without_server import CORES
from es_dedup import deduplicate, read_documents
from es_dedup.files import KeptOutput

PARTS = ["cores", "ray", "rensa-tenfold", "stages"]


def beside_datatrove(records: list[Record], folder: Path) -> None:
    records = with_reposts(records)
    shards = _sharded(folder / f"shards-{len(records)}", records, len(records) // 8 + 1)
    language = "en" if sum(each["text"].isascii() for each in records) > len(records) / 2 else "zh"
    table, kept = Table(f"Shards to shards, {len(records):,} documents"), folder / "kept"
    for name in ("es-dedup", "datatrove"):
        shutil.rmtree(kept, ignore_errors=True)
        if name == "es-dedup":
            run = timed(ES_DEDUP, "dedup", shards, "-o", f"{kept}/")
        else:
            run = module("datatrove_minhash", shards, kept, language, CORES)
        left = [each["id"] for each in read(str(kept))]
        reposts = {each["id"] for each in records if "repost_of" in each}
        recall = f"{len(reposts.difference(left)) / len(reposts):.1%}"
        table.compare(name, run, removed=f"{len(records) - len(left):,}", recall=recall)


def tenfold(part: str, records: list[Record], folder: Path) -> None:
    """Each part starts with `dedup` on every core, to set the others against."""
    shards = _sharded(folder / f"tenfold-{len(records)}", grown(records, 10), len(records) // 6 + 1)
    if part == "stages":
        _stages(shards, folder)
        return
    table = Table(f"`dedup` of {10 * len(records):,} documents in shards")
    found, work = folder / "found.jsonl", folder / "work"
    results = set()

    def ours(name: str, *options: object, on_one_core: bool = False) -> None:
        shutil.rmtree(work, ignore_errors=True)
        command = ES_DEDUP, "dedup", shards, "--duplicates", found, *options
        run = timed(*command, on_one_core=on_one_core)
        results.add(found.read_bytes())
        table.compare(name, run, **{"in the calling process": f"{run.own_share:.1%}"})

    ours(f"{CORES} workers")
    if part == "cores":
        ours("with `--work-dir`", "--work-dir", work)
        ours("one worker, on one core", "--workers", 1, on_one_core=True)
    elif part == "ray":
        ours("`--ray local`", "--ray", "local")
    else:
        table.compare("rensa", module("peers", "rensa", shards, folder / "peer.jsonl"))
    assert len(results) == 1, "the number of workers changed the result"


def _stages(shards: Path, folder: Path) -> None:
    """On one worker, the time up to each report of progress is that stage's."""
    seconds, last = Counter[str](), time.perf_counter()

    def progress(stage: str, count: int = 0, total: int | None = None) -> None:
        nonlocal last
        seconds[stage] -= last - (last := time.perf_counter())

    work, kept = folder / "work", folder / "kept"
    for each in (work, kept):
        shutil.rmtree(each, ignore_errors=True)
    output = KeptOutput(f"{kept}/", reading := read_documents(shards))
    result = deduplicate(reading, workers=1, work_dir=work, progress=progress)
    progress("Counting")
    output.write(result)
    progress("Writing")
    size = sum(os.path.getsize(each) for each in work.rglob("*") if each.is_file())
    documents = result.summary.documents
    table = Table(
        f"Stages on one worker, {documents:,} documents, {size / 1e6:,.0f} MB of work files"
    )
    for stage, spent in seconds.items():
        each = f"{spent / documents * 1e6:.1f}"
        table.row(stage, seconds=f"{spent:.1f}", **{"microseconds a document": each})


def _sharded(folder: Path, records: Iterable[Record], size: int) -> Path:
    if not folder.exists():
        (draft := folder.with_suffix(".part")).mkdir(exist_ok=True)
        for number, some in enumerate(batches(records, size)):
            save(draft / f"{number:04}.jsonl.gz", some)
        draft.rename(folder)
    return folder
