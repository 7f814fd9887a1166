"""The memory that a large workbook takes, however many cores there are."""

import random
import sys

import pytest
import xlsxwriter

from benchmarks.measuring import timed
from es_dedup import read_documents
from tests.corpus import article

ROWS, COLUMNS = 100_000, 20
ON_MANY_CORES = (
    "from es_dedup.support import parallel; parallel.cores = lambda: 32; "
    "from es_dedup.cli import main; main()"
)


def save_large(path):
    """Every twentieth row copies the one above."""
    rng = random.Random(0)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["编号", "正文", *(f"列{n}" for n in range(2, COLUMNS))])
        for row in range(1, ROWS + 1):
            cells = [rng.randrange(1000) if n % 2 else f"类{rng.randrange(50)}" for n in range(2, COLUMNS)]  # fmt: skip
            sheet.write_row(row, 0, [row, article(row - (row % 20 == 0), 1), *cells])
    return path


@pytest.mark.slow
def test_a_large_workbook_is_copied_in_500_megabytes(tmp_path):
    given, out = save_large(tmp_path / "a.xlsx"), tmp_path / "b.xlsx"
    run = timed(sys.executable, "-c", ON_MANY_CORES, "dedup", given, "-o", out)
    print(f"{given.stat().st_size / 1e6:.0f} MB on disk: {run}")
    assert run.megabytes < 500
    assert sum(1 for _ in read_documents(out)) == ROWS * 19 // 20
