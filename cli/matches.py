"""A query's answer for the terminal."""

import sys

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from es_dedup.reports.explanation import change, shortened
from es_dedup.reports.marks import mark_differences, readable
from es_dedup.results import Answer, Match

from .display import printable

_PASSAGE_CHARACTERS, _TITLE_CHARACTERS = 80, 60
_PIPE_WIDTH = 2000  # in a pipe a row stays on one line


def console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def literal(text: str, style: str = "") -> Text:
    """Users' text, which neither rich nor the terminal may interpret."""
    return Text(printable(text), style)


def print_answer(answer: Answer, threshold: float, shared: str = "") -> None:
    out, query = console(), answer.query
    opening = shortened(readable(query.title or query.text), 40)
    out.print(literal(f"Query {query.id}: {opening}", "bold"))
    if answer.ranked:
        if not answer.matches:
            said = f"No document reaches the threshold of {threshold:g} in a section. The nearest:"
            out.print(literal(said, "yellow"))
        matched = {match.id for match in answer.matches}
        for rank, match in enumerate(answer.ranked, 1):
            _print_ranked(out, rank, match, is_match=match.id in matched)
        if matched.difference(match.id for match in answer.ranked):
            out.print("Others reach the threshold, but rank lower. A higher --top shows them.")
        out.print()
    elif answer.matches:
        out.print(_table(answer), "")
    else:
        out.print(literal(f"{shared or 'No stored document matches.'}\n"))


def _table(answer: Answer) -> Table:
    has_titles = any(match.document.title for match in answer.matches)
    table = Table(
        Column("id", overflow="fold"),
        *[Column("title", overflow="fold")] * has_titles,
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
        stored, _ = mark_differences(match.document.text, answer.query.text)
        table.add_row(
            literal(match.id),
            *[literal(_title(match))] * has_titles,
            f"{match.score:.3f}",
            literal(match.group),
            literal(f"{said}: {match.verdict.reason}{_difference(match)}", style),
            literal(shortened(stored.passage, _PASSAGE_CHARACTERS)),
        )
    return table


def _print_ranked(out: Console, rank: int, match: Match, *, is_match: bool) -> None:
    """A document of a semantic index, and under it each pair of passages."""
    reason, passages = match.verdict.reason, match.verdict.details["passages"]
    if match.duplicate or match.verdict.variant:
        said, style = f"{'duplicate' if match.duplicate else 'variant'}: {reason}", "red"
    elif is_match:
        said, style = "match", "yellow"
    elif any(passage["matches"] for passage in passages):
        said, style = "some passages match", "yellow"
    else:
        said, style = "near" if reason == "below_threshold" else f"near: {reason}", "green"
    name = " ".join(filter(None, [f"{rank}.", match.id, _title(match)]))
    group = f"  in the group of {match.group}" * (match.group != match.id)
    out.print(literal(name, "bold") + literal(f"  {match.score:.3f} {said}{group}", style))
    for passage in passages:
        sign = "=" if passage["matches"] else "~"
        for side, mark in (("", f"{passage['score']:.2f}"), ("source_", f"   {sign}")):
            claim = passage.get(f"{side}claim")
            place = "{}[{}:{}]".format(*(passage[side + key] for key in ("field", "start", "end")))
            label = f"claim {claim}, {place}" if claim else place
            text = shortened(passage[f"{side}text"], _PASSAGE_CHARACTERS)
            out.print(literal(f"   {mark} {label} ", "dim") + literal(text))


def _title(match: Match) -> str:
    return shortened(readable(match.document.title), _TITLE_CHARACTERS)


def _difference(match: Match) -> str:
    """What makes a variant one."""
    differences = match.verdict.details.get("differences") if match.verdict.variant else None
    return (
        f" ({change(differences[0]['keeper'], differences[0]['text'], 40)})" if differences else ""
    )
