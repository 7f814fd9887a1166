"""es-dedup and its peers, side by side on one corpus. Prints Markdown tables.

    python -m benchmarks CORPUS [PART...]

CORPUS is any file that es-dedup reads. The server parts start a node on the `java` of the PATH, as
the `min_hash` filter needs a full JDK, or use the one at --url.
"""

import argparse
import random
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import corpora, growth, scaling, without_server
from benchmarks.measuring import compile_bytecode
from benchmarks.on_server import Bench
from benchmarks.planting import Record
from es_dedup import Settings, read_documents
from es_dedup.records.intake import Intake
from es_dedup.server import LocalNode

PEERS = ["rensa", "datasketch", "simhash"]
LOCAL = ["start-up", *PEERS, "paragraphs", "datatrove", "templates", "shapes", *scaling.PARTS]
SERVED = ["index", "query", "index-growth"]


def load(path: str, limit: int | None) -> list[Record]:
    documents = Intake(Settings()).numbered(read_documents([path]))
    # The text has a question's options in it, so that every program reads the same.
    records = [{**each.record, "id": each.id, "text": each.text} for each in documents]
    for record in records:
        record.pop("options", None)
    if limit is None or limit >= len(records):
        return records
    return [records[n] for n in sorted(random.Random(0).sample(range(len(records)), limit))]


def start_node(stack: ExitStack) -> str:
    if not (java := shutil.which("java")):
        raise SystemExit("The server parts need a JDK (17 or 21) on the PATH, or --url.")
    home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    home.chmod(0o755)  # under root, the node runs as another user
    java_home = Path(java).resolve().parents[1]
    node = LocalNode(home, version="2.19.1", port=0, heap="2g", java_home=java_home)
    return str(stack.enter_context(node).url)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("parts", nargs="*", help=f"all by default: {' '.join(LOCAL + SERVED)}")
    parser.add_argument("--limit", type=int, help="use a sample of this many documents")
    parser.add_argument("--methods", default="overlap", help="for rensa, simhash and shapes: a,b")
    parser.add_argument("--as-given", action="store_true", help="for those peers: plant no reposts")
    parser.add_argument("--url", help="a server with the module analysis-common")
    parser.add_argument("--folder", type=Path, help="keep generated corpora here between runs")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - {*LOCAL, *SERVED}:
        parser.error(f"unknown parts: {', '.join(unknown)}")
    parts, methods = options.parts or LOCAL + SERVED, options.methods.split(",")
    records = load(options.corpus, options.limit)
    compile_bytecode()

    with ExitStack() as stack:
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(exist_ok=True)
        for part in (part for part in LOCAL if part in parts):
            if part == "start-up":
                without_server.start_up(records, folder)
            elif part == "shapes":
                growth.by_shape(records, folder, methods)
            elif part == "paragraphs":
                without_server.beside("rensa", "overlap", corpora.paragraphs(records), folder)
            elif part == "datatrove":
                scaling.beside_datatrove(records, folder)
            elif part == "templates":
                without_server.templates(folder)
            elif part in scaling.PARTS:
                scaling.tenfold(part, records, folder)
            else:
                given = records if options.as_given else corpora.with_reposts(records)
                for method in methods:
                    without_server.beside(part, method, given, folder)
        if not set(parts) & set(SERVED):
            return
        bench = stack.enter_context(closing(Bench(options.url or start_node(stack), folder)))
        bench.warm_up(records[:4000])
        if "index" in parts:
            bench.indexing(records)
        if "query" in parts:
            bench.querying(records, min(13_000, len(records) // 3))
        if "index-growth" in parts:
            growth.tenfold(records, folder, bench)


main()
