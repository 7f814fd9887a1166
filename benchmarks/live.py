"""A live index: single adds over HTTP, and writers side by side on a slow network.

python -m benchmarks.live (service | writers | copies) CORPUS --url URL
"""

import argparse
import asyncio
import http.client
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.corpora import with_reposts
from benchmarks.measuring import ES_DEDUP, Table, save, timed
from benchmarks.on_server import Bench
from benchmarks.peers import read
from benchmarks.planting import Record
from es_dedup import DedupIndex, connect
from es_dedup.index import writer
from es_dedup.stores.opensearch.lease import Lease
from es_dedup.stores.opensearch.queue import Queue

_TURNS = 5


def service(bench: Bench, records: list[Record], commands: list[str]) -> None:
    """Several installs' services take short turns, so that a change in the machine meets all."""
    stored, fresh = records[:-6000], iter(records[-6000:])
    corpus = save(bench.folder / "stored.jsonl.gz", stored)
    table = Table(f"`POST /documents`, one article each, {len(stored):,} stored")
    with ExitStack() as stack:
        addresses = [stack.enter_context(_serving(each, bench, corpus)) for each in commands]
        for label, clients, count in ("warm-up", 16, 1600), ("16", 16, 4000), ("1", 1, 400):
            seconds, times = dict.fromkeys(addresses, 0.0), defaultdict(list)
            for _ in range(_TURNS):
                bodies = [json.dumps(each).encode() for each in islice(fresh, count // _TURNS)]
                shares = [bodies[n::clients] for n in range(clients)]
                for address in addresses:
                    started = time.perf_counter()
                    with ThreadPoolExecutor(clients) as pool:
                        times[address] += chain(*pool.map(partial(_post, address), shares))
                    seconds[address] += time.perf_counter() - started
            for command, address in zip(commands, addresses, strict=True):
                marks = statistics.quantiles(times[address], n=100)
                cells = {
                    "a second": f"{count / seconds[address]:.0f}",
                    "median ms": f"{marks[49]:.0f}",
                    "p99": f"{marks[98]:.0f}",
                }
                table.row(label, command=command, **cells)


@contextmanager
def _serving(command: str, bench: Bench, corpus: Path) -> Iterator[str]:
    """The address of a service for a new index of the corpus."""
    index = "--index", bench.name(), "--url", bench.url
    timed(command, "index", corpus, *index)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([command, "http", *index, "--port", "0"], **pipes) as process:
        try:
            yield urlsplit(process.stdout.readline().decode().strip()).netloc
        finally:
            process.terminate()


def _post(address: str, bodies: list[bytes]) -> list[float]:
    """The milliseconds that each takes."""
    times = []
    with closing(http.client.HTTPConnection(address)) as connection:
        for body in bodies:
            started = time.perf_counter()
            connection.request("POST", "/documents", body, {"content-type": "application/json"})
            if b'"group"' not in (answer := connection.getresponse().read()):
                raise RuntimeError(answer)
            times.append(1000 * (time.perf_counter() - started))
    return times


def writers(bench: Bench, records: list[Record], options: argparse.Namespace) -> None:
    batch, delay = options.batch, options.delay
    table = Table(f"{len(records):,} articles, {batch:,} a batch, {1000 * delay:.0f} ms a request")
    settings = {"method": options.method, "keep": options.keep}
    alone = None
    with _slowed(bench.url, delay) as url:
        for count in options.writers:
            DedupIndex(bench.client, name := bench.name(), **settings).add([])
            files = [save(bench.folder / f"{n}.jsonl.gz", records[n::count]) for n in range(count)]
            command = [sys.executable, "-m", "benchmarks.live", "load", "--url", url]
            command += ["--index", name, "--batch", str(batch), "--delay", str(delay)]
            started = time.perf_counter()
            running = [subprocess.Popen([*command, file], stdout=subprocess.PIPE) for file in files]
            reports = [json.loads(process.communicate()[0]) for process in running]
            seconds = time.perf_counter() - started
            alone = alone or seconds
            total = {key: sum(report[key] for report in reports) for key in reports[0]}
            cells = {
                "seconds": f"{seconds:.1f}",
                "times the first": f"{alone / seconds:.2f}",
                "duplicates": f"{DedupIndex(bench.client, name).stats().duplicates:,}",
                "moved by regroup": str(DedupIndex(bench.client, name).regroup().summary.regrouped)
                if count > 1
                else "-",
                "held back": f"{total['held back'] / len(records):.1%}",
                "serial seconds": f"{total['serial']:.1f}",
                "serial share": f"{total['serial'] / (total['all'] - total['waiting']):.1%}",
            }
            table.row(f"{count} writing", **cells)


def load(url: str, name: str, file: str, batch: int, delay: float) -> None:
    """One writer.

    Serial is what it does with the index to itself or after a conflict, and its requests to the
    queue, less the delay. That is an upper bound, as those also write its claim.
    """
    spent = dict.fromkeys(["all", "waiting", "serial", "held back"], 0.0)
    wait_for, leave, find = Lease.wait_for, Lease.__exit__, writer.find_conflicts
    since: dict[Lease, float] = {}
    has_rivals = False

    def finding(*arguments: Any) -> Any:
        nonlocal has_rivals
        held_back, rivals = find(*arguments)
        spent["held back"] += len(held_back)
        has_rivals = bool(rivals)
        return held_back, rivals

    def waiting(self: Lease, names: Any) -> None:
        nonlocal has_rivals
        started = time.perf_counter()
        wait_for(self, names)
        spent["waiting"] += time.perf_counter() - started
        if has_rivals or not self._slot.shared:
            since.setdefault(self, time.perf_counter())
        has_rivals = False

    def leaving(self: Lease, *error: Any) -> None:
        nonlocal has_rivals
        has_rivals = False
        leave(self, *error)
        if self in since:
            spent["serial"] += time.perf_counter() - since.pop(self)

    def sending(self: Queue, *actions: Any) -> Any:
        started = time.perf_counter()
        answer = send(self, *actions)
        if not since:
            spent["serial"] += time.perf_counter() - started - delay
        return answer

    send, Queue._send = Queue._send, sending
    Lease.wait_for, Lease.__exit__, writer.find_conflicts = waiting, leaving, finding
    index = DedupIndex(connect(url), name)
    index.method.batch_size = batch
    started = time.perf_counter()
    index.add(read(file))
    print(json.dumps({**spent, "all": time.perf_counter() - started}))


def copies(bench: Bench, records: list[Record]) -> None:
    table = Table('One add under `keep="latest:date"`, which outranks a whole group')
    for size in (1000, 4000):
        given = [
            {
                "id": n,
                "text": f"{records[0]['text']}（完）" if n % 2 else records[0]["text"],
                "date": n,
            }
            for n in range(size + 1)
        ]
        index = DedupIndex(bench.client, bench.name(), keep="latest:date")
        index.add(given[:-1])
        started = time.perf_counter()
        moved = index.add(given[-1:]).summary.regrouped
        table.row(f"{size:,}", seconds=f"{time.perf_counter() - started:.2f}", moved=f"{moved:,}")


@contextmanager
def _slowed(url: str, delay: float) -> Iterator[str]:
    """A proxy on loopback that holds each request back."""
    upstream = urlsplit(url)

    async def relay(client: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        server, onward = await asyncio.open_connection(upstream.hostname, upstream.port)
        is_new = True  # the last request has been answered

        async def answers() -> None:
            nonlocal is_new
            while data := await server.read(1 << 20):
                is_new = True
                back.write(data)

        answering = asyncio.create_task(answers())
        with suppress(ConnectionError):
            while data := await client.read(1 << 20):
                if is_new:
                    is_new = False
                    await asyncio.sleep(delay)
                onward.write(data)
        answering.cancel()
        onward.close()

    loop = asyncio.new_event_loop()
    proxy = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(proxy.close)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.live", description=__doc__)
    parser.add_argument("part", choices=["service", "writers", "copies", "load"])
    parser.add_argument("corpus", help="JSON Lines with id and text")
    parser.add_argument("--url", required=True)
    parser.add_argument("--limit", type=int, default=20_000, help="use the first so many")
    parser.add_argument("--batch", type=int, default=5000)
    parser.add_argument("--delay", type=float, default=0.05, help="seconds added to each request")
    parser.add_argument("--method", default="overlap")
    parser.add_argument("--keep")
    parser.add_argument("--writers", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--beside", nargs="+", default=[], help="other installs' es-dedup")
    parser.add_argument("--index", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.part == "load":
        return load(options.url, options.index, options.corpus, options.batch, options.delay)
    records = with_reposts(list(islice(read(options.corpus), options.limit)))
    random.Random(0).shuffle(records)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Bench(options.url, Path(folder))) as bench,
    ):
        if options.part == "writers":
            return writers(bench, records, options)
        if options.part == "service":
            return service(bench, records, [ES_DEDUP, *options.beside])
        return copies(bench, records)


if __name__ == "__main__":
    main()
