"""What `compare` and `evaluate` print."""

from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from es_dedup.methods import method_type
from es_dedup.reports.explanation import abridged, marked_pair, meaning, notes, shown_reason
from es_dedup.reports.marks import Marked
from es_dedup.results import Pair, verdict_json
from es_dedup.settings import Settings

from .matches import console, literal

if TYPE_CHECKING:
    from es_dedup.review.evaluation import Evaluation, Mistake

_TEXT_CHARACTERS, _MISTAKE_CHARACTERS = 3000, 160

# Brackets as in `git diff --word-diff`, so that the marks can be read without colour.
_MARKS = {
    "shared": ("{}", ""),
    "moved": ("[~{}~]", "cyan"),
    "harmless": ("[={}=]", "yellow"),
    "omitted": ("[… {} …]", "dim"),
}
_ONLY_IN = (("[-{}-]", "bold red"), ("{{+{}+}}", "bold green"))
_LEGEND = "[-only in A-]  {+only in B+}  [~moved~]  [=harmless=]"


def comparison_json(pair: Pair, settings: Settings) -> dict[str, Any]:
    (_, first), (_, second) = marked_pair(pair)
    return {
        "duplicate": pair.verdict.duplicate,
        **verdict_json(pair.verdict),
        "variant": pair.verdict.variant,
        "method": settings.method_name,
        "threshold": _threshold(settings),
        "only_in_a": first.of_kind("differs", "harmless"),
        "only_in_b": second.of_kind("differs", "harmless"),
    }


def print_comparison(pair: Pair, settings: Settings, full: bool) -> None:
    out, verdict = console(), pair.verdict
    said = "B is a duplicate of A" if verdict.duplicate else "B is not a duplicate of A"
    out.print(said + ", but a variant" * verdict.variant, style="bold")
    facts = [
        ("score", f"{verdict.score:.3f}"),
        ("threshold", f"{_threshold(settings):g}"),
        ("method", settings.method_name),
        ("reason", f"{verdict.reason}. {meaning(shown_reason(pair))}"),
    ]
    for label, text in [*facts, *notes(verdict)]:
        _print_line(out, literal(f"{label}: ", "dim"), literal(text))
    for side, (title, body) in enumerate(marked_pair(pair)):
        source = (pair.keeper, pair.document)[side].source or "text"
        _print_line(out, literal(f"\n{('A, the keeper', 'B')[side]} ({source})", "bold"))
        if title.text:
            _print_line(out, Text("Title: ", "dim"), _marked(title, side, _TEXT_CHARACTERS))
        _print_line(out, _marked(body, side, len(body.text) if full else _TEXT_CHARACTERS))
    _print_line(out, Text(f"\n{_LEGEND}", "dim"))


def print_evaluation(result: "Evaluation", top: int) -> None:
    out = console()
    distinct = result.pairs - result.duplicates
    counts = f"{result.pairs:,} pairs, {result.duplicates:,} duplicates and {distinct:,} distinct"
    _print_line(out, literal(f"{result.method} on {counts}\n", "bold"))
    headers = ("threshold", "precision", "recall", "F1", "wrongly removed", "missed")
    columns = (Column(header, justify="right") for header in headers)
    table = Table(*columns, "", box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for tally in result.tallies:
        roles = {"current": result.current, "recommended": result.recommended}
        ratios = (tally.precision, tally.recall, tally.f1)
        table.add_row(
            f"{tally.threshold:.2f}"
            if round(tally.threshold, 2) == tally.threshold
            else f"{tally.threshold:g}",
            *("-" if ratio is None else f"  {ratio:.3f}" for ratio in ratios),
            f"{tally.wrongly_removed:,}",
            f"{tally.missed:,}",
            ", ".join(role for role, holder in roles.items() if holder == tally),
            style="bold" if tally == result.recommended else None,
        )
    out.print(table)
    _print_line(out, Text(f"\n{result.advice}", "bold"))
    for name, mistakes in (("Wrong removals", result.wrong_removals), ("Misses", result.misses)):
        if shown := mistakes[:top]:
            heading = (
                f"\n{name} at {result.mistakes_at:g}, the worst {len(shown)} of {len(mistakes):,}"
            )
            _print_line(out, Text(heading, "bold"))
        for mistake in shown:
            _print_mistake(out, mistake)


def _print_mistake(out: Console, mistake: "Mistake") -> None:
    pair = mistake.pair
    _print_line(out, literal(f"{mistake.name}: score {pair.score:.3f}, {pair.reason}"))
    names = "ab" if pair.keeper.arrival < pair.document.arrival else "ba"
    for side, (_, body) in enumerate(marked_pair(pair)):
        one_line = body._replace(text=body.text.replace("\n", " "))
        label = Text(f"  {names[side]}: ", "dim")
        _print_line(out, label, _marked(one_line, side, _MISTAKE_CHARACTERS))


def _marked(marked: Marked, side: int, most: int) -> Text:
    text = Text()
    for kind, piece in abridged(marked, most):
        form, style = _MARKS.get(kind, _ONLY_IN[side])
        text.append_text(literal(form.format(piece), style))
    return text


def _print_line(out: Console, *parts: Text) -> None:
    """The terminal wraps it: rich breaks lines at spaces, which Chinese has none of."""
    out.print(Text.assemble(*parts), soft_wrap=True)


def _threshold(settings: Settings) -> float:
    given = settings.threshold
    return method_type(settings.method_name).default_threshold if given is None else given
