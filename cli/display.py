"""What commands print: results on standard output, progress and summaries on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from es_dedup.results import Progress, Summary

_MOST_NAMES, _MOST_CLASSES = 20, 15
_STARTED = time.monotonic()
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text cannot steer the terminal."""
    return _CONTROL.sub("\ufffd", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(objects: Iterable[Mapping[str, Any]]) -> None:
    from es_dedup.support.encoding import encode

    for each in objects:
        sys.stdout.buffer.write(encode(each) + b"\n")


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator["Progress"]:
    """A bar for each stage at a terminal; elsewhere nothing."""
    from es_dedup.results import no_progress

    if not (wanted and sys.stderr.isatty()):
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("left:"),
        progress.TimeRemainingColumn(),
    )
    # A thread of its own for the bars would compete with the work for the interpreter.
    bars = progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    tasks: dict[str, progress.TaskID] = {}
    drawn = 0.0

    def advance(stage: str, count: int, total: int | None = None) -> None:
        nonlocal drawn
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
        bars.update(tasks[stage], advance=count, total=total)
        if time.monotonic() - drawn > 0.1:
            bars.refresh()
            drawn = time.monotonic()

    with bars:
        yield advance


def print_summary(summary: "Summary") -> None:
    read = summary.documents + summary.rejected
    say(
        f"{read:,} read = {summary.kept:,} kept + {summary.duplicates:,} duplicates + "
        f"{summary.rejected:,} rejected ({summary.method}, threshold {summary.threshold:g}, "
        f"{time.monotonic() - _STARTED:.1f} s)"
    )
    print_fields(summary.compared, summary.passed_over)
    if summary.passes and summary.documents:
        _print_funnel(summary)
    elif reasons := summary.reasons.most_common():
        say("Duplicates by reason: " + ", ".join(f"{name} {count:,}" for name, count in reasons))
    for count, meaning in (
        (summary.empty, "Empty, and kept"),
        (summary.variants, "Variants, and kept"),
        (summary.overruled, "Kept by a decision"),
        (summary.resumed, "Tasks that an earlier run had finished"),
        (summary.unchanged, "Already in the index"),
        (summary.regrouped, "Stored earlier, and now in another group"),
        (summary.replaced, "Stored texts replaced by an unrelated one with the same id"),
    ):
        if count:
            say(f"{meaning}: {count:,}")


def print_fields(compared: list[str], passed_over: list[str]) -> None:
    if compared:
        others = f". Not compared: {_listed(passed_over)}" * bool(passed_over)
        say(f"Fields compared: {_listed(compared)}{others}")


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)


def _print_funnel(summary: "Summary") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    funnel = summary.funnel()
    stages = ["read", *(f"after {name}" for name in summary.stages)]
    table = Table("class", *(Column(stage, justify="right") for stage in stages), box=None)

    def total(labels: Iterable[str]) -> list[int]:
        return [sum(column) for column in zip(*map(funnel.__getitem__, labels), strict=True)]

    by_size = sorted(funnel, key=lambda label: -funnel[label][0]) if len(funnel) > 1 else []
    rest = by_size[_MOST_CLASSES - 1 :] if len(by_size) > _MOST_CLASSES else []
    rows = [(label or "(none)", funnel[label]) for label in sorted({*by_size} - {*rest})]
    rows += [(f"{len(rest):,} more", total(rest))] if rest else []
    rows.append(("all", total(funnel)))
    for label, counts in rows:
        table.add_row(Text(printable(label)), *(f"{count:,}" for count in counts))
    Console(stderr=True).print(table)
