"""The report on a run of deduplication."""

from pathlib import Path

from es_dedup.reports.contents import contents
from es_dedup.reports.frame import write_page
from es_dedup.reports.texts import Texts
from es_dedup.results import Outcome

_SCRIPTS = ("data", "words", "choices", "deciding", "pairs", "overview", "lists", "moving", "page")
_PARTS = ("page.css", *(f"{name}.js" for name in _SCRIPTS))


def write_report(path: str | Path, outcome: Outcome) -> None:
    """Write a page for reviewing what `deduplicate` or an index found. It works offline."""
    texts = Texts()
    write_page(path, contents(outcome, texts), __package__, _PARTS, texts)
