"""A query's matches as a table."""

import sys

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from es_dedup.documents import Document
from es_dedup.reports.explanation import change, shortened
from es_dedup.reports.marks import mark_differences, readable
from es_dedup.results import Answer, Match

from .display import printable

_PASSAGE_CHARACTERS = 80
_PIPE_WIDTH = 2000  # in a pipe a row stays on one line


def console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def literal(text: str, style: str = "") -> Text:
    """Users' text, which neither rich nor the terminal may interpret."""
    return Text(printable(text), style)


def print_answer(answer: Answer, shared: str = "") -> None:
    out, query = console(), answer.query
    opening = shortened(readable(query.title or query.text), 40)
    out.print(literal(f"Query {query.id}: {opening}", "bold"))
    if not answer.matches:
        out.print(literal(f"{shared or 'No stored document matches.'}\n"))
        return
    table = Table(
        Column("id", overflow="fold"),
        Column("score", justify="right", no_wrap=True),
        Column("group", overflow="fold"),
        Column("duplicate", overflow="fold"),
        Column("shared passage", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for match in answer.matches:
        said, style = ("yes", "red") if match.duplicate else ("no", "green")
        if match.verdict.variant:
            said, style = "no, a variant", "yellow"
        table.add_row(
            literal(match.id),
            f"{match.score:.3f}",
            literal(match.group),
            literal(f"{said}: {match.verdict.reason}{_difference(match)}", style),
            literal(_passage(query, match)),
        )
    out.print(table, "")


def _difference(match: Match) -> str:
    """What makes a variant one."""
    differences = match.verdict.details.get("differences") if match.verdict.variant else None
    return (
        f" ({change(differences[0]['keeper'], differences[0]['text'], 40)})" if differences else ""
    )


def _passage(query: Document, match: Match) -> str:
    """In the stored document's words. A paraphrase shares few, so there the method names it."""
    if sections := match.verdict.details.get("sections"):
        return "\n".join(
            f"{section['tag']} {section['cosine']:.3f}: "
            + shortened(section["matched_passage"], _PASSAGE_CHARACTERS)
            for section in sections
        )
    stored, _ = mark_differences(match.document.text, query.text)
    return shortened(stored.passage, _PASSAGE_CHARACTERS)
