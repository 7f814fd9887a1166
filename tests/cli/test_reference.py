"""The reference of the commands is generated, and must not fall behind."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    generated = runpy.run_path(str(DOCS / "commands.py"))["reference"]()
    assert (DOCS / "commands.md").read_text("utf-8") == generated, "run: python docs/commands.py"
    assert "| `--same FIELD` … | Compare only records with equal values here. |" in generated
