"""The report's size, writing time and load time, for a corpus as it is and one that is half copies.

python -m benchmarks.report CORPUS... [--documents 100000]
"""

import argparse
import random
import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.planting import wrapped
from es_dedup import deduplicate, read_documents
from es_dedup.reports import write_report
from tests.browser import FLAGS


def measure(name: str, records: list[dict[str, str]], path: Path) -> None:
    result = deduplicate(records)
    start = time.perf_counter()
    write_report(path, result)
    writing = time.perf_counter() - start
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(".pair")
        loaded = time.perf_counter()
        page.fill("#search", "中国")
        searched = time.perf_counter()
    print(
        f"{name}: {len(records):,} documents, {len(result.duplicates):,} duplicates, "
        f"{path.stat().st_size / 1e6:.1f} MB, writing {writing:.1f} s, "
        f"loading {loaded - start:.1f} s, search {searched - loaded:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+")
    parser.add_argument("--documents", type=int, default=100_000)
    arguments = parser.parse_args()
    documents = islice(read_documents(arguments.corpus), arguments.documents)
    records = [dict(document.record) for document in documents]
    rng = random.Random(0)
    half = [record for record in records if len(record["text"]) >= 300][: len(records) // 2]
    copies = [{**r, "id": f"copy-{r['id']}", "text": wrapped(r["text"], rng)} for r in half]
    with tempfile.TemporaryDirectory() as folder:
        measure("as it is", records, Path(folder, "report.html"))
        measure("half copies", half + copies, Path(folder, "report.html"))


if __name__ == "__main__":
    main()
