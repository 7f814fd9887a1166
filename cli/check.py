"""The command that finds copied passages, and what `query` says of them."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from es_dedup.errors import SettingsError

from .display import print_json, printable, progress_bars, say
from .options import (
    AsJson,
    FieldOptions,
    FileOptions,
    Files,
    MethodOptions,
    ReportPath,
    ServerOptions,
    option,
)
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.index.api import DedupIndex
    from es_dedup.passages.copied import Checked, Passage
    from es_dedup.results import Answer

_MOST_SOURCES = 20
_NOT_COUNTED = {
    "template": "template",
    "references": "reference list",
    "boilerplate": "boilerplate",
}


def check(
    files: Files,
    *,
    name: Annotated[
        str | None, option("--index", help="Look for sources in this index.", metavar="NAME")
    ] = None,
    against: Annotated[
        list[str] | None, option(help="Look for sources in this file or folder.", metavar="FILE")
    ] = None,
    against_text_field: Annotated[
        str | None, option(help="The field with the text in --against.", metavar="PATH")
    ] = None,
    template: Annotated[
        list[str] | None,
        option(help="Words that everyone was given. They count for nothing.", metavar="FILE"),
    ] = None,
    min_length: Annotated[
        int, option(help="The shortest passage: 25 Chinese characters. A word counts as 2.5.")
    ] = 25,
    as_json: AsJson = False,
    report: ReportPath = None,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
    server: ServerOptions,
) -> None:
    """Show how much of each document is copied, and each passage with its source.

    A .txt, .docx or .pdf file is one document. Nothing is written to the index.

    Example: es-dedup check essay.docx --index articles --report essay.html
    """
    from es_dedup.files import check_outputs, outputs_together
    from es_dedup.passages.checking import Checker
    from es_dedup.passages.reading import read_texts
    from es_dedup.passages.report import write_check_report

    if bool(name) == bool(against):
        raise SettingsError("give either --index NAME or --against FILE")
    check_outputs([*files, *(against or []), *(template or [])], [rejects.rejects], others=[report])
    index = server.open(name, method, **fields.given()) if name else None
    settings = index.settings if index else method.settings(**fields.given())
    reference = settings.overridden({"text_field": against_text_field})
    records = read_texts(files, settings, **asdict(reading))
    with progress_bars() as progress:
        checker = Checker(
            settings,
            index=index,
            against=read_texts(against, reference) if against else None,
            against_text_field=against_text_field,
            template=read_texts(template) if template else None,
            min_length=min_length,
            progress=progress,
        )
    results, count, copied = [], 0, 0
    with progress_bars(wanted=not sys.stdout.isatty()) as progress:
        for each in checker.check_many(records, on_reject=rejects.on_reject, progress=progress):
            count, copied = count + 1, copied + bool(each.passages)
            if report:
                results.append(each)
            if as_json:
                print_json([each.as_json()])
            else:
                _print(each)
    with outputs_together():
        if report:
            write_check_report(report, results)
        rejects.write()
    say(f"{count:,} checked, {copied:,} with copied passages, {len(rejects.rejected):,} rejected")


def _print(checked: "Checked") -> None:
    found = f"{_percent(checked.copied)} copied" if checked.passages else "no copied passage"
    lines = [f"{checked.id}: {found if checked.text.strip() else 'no text to check'}"]
    for name, share in list(checked.sources.items())[:_MOST_SOURCES]:
        own = [passage for passage in checked.passages if passage.source == name]
        lines.append(f"{_percent(share):>8}  {name}  {_described(checked, own)}")
    if (more := len(checked.sources) - _MOST_SOURCES) > 0:
        lines.append(f"  and {more:,} more, which --json and --report list")
    for reason, what in _NOT_COUNTED.items():
        if own := [passage for passage in checked.not_counted if passage.reason == reason]:
            name = own[0].source + " and others" * any(p.source != own[0].source for p in own)
            lines.append(f"  not counted, {what}:  {name}  {_described(checked, own)}")
    print(printable("\n".join(lines)))


def _described(checked: "Checked", passages: list["Passage"]) -> str:
    """How many there are, of which kinds, and how the longest starts."""
    from es_dedup.reports.explanation import shortened

    counts = {
        "quoted": sum(each.quoted for each in passages),
        "widely shared": sum(each.widely_shared for each in passages),
    }
    is_one = len(passages) == 1
    kinds = ", ".join(kind if is_one else f"{n} {kind}" for kind, n in counts.items() if n)
    longest = max(passages, key=lambda passage: passage.end - passage.start)
    start = shortened(checked.text[longest.start : longest.end], 40)
    return f"{len(passages)} passage{'s' * (not is_one)}{f' ({kinds})' * bool(kinds)}: {start}"


def _percent(share: float) -> str:
    """For a share that is not nothing."""
    share = round(share, 4)  # as `Checked.copied` is, or one source may seem to have more than all
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"


def with_passages(
    answers: Iterable["Answer"], index: "DedupIndex", most: int
) -> Iterator[tuple["Answer", str]]:
    """Each answer with a note of shared passages, for the first `most` that have no match."""
    from es_dedup.passages.checking import Checker, searches_in_place
    from es_dedup.support.parallel import batched

    checker = Checker(index=index) if most and searches_in_place(index) else None
    for some in batched(answers, 200):
        unmatched = [answer.query for answer in some if not answer.matches][:most]
        most -= len(unmatched)
        results = checker.check_many(unmatched) if checker else ()
        notes = {id(each.document): _note(each) for each in results if each.passages}
        yield from ((answer, notes.get(id(answer.query), "")) for answer in some)


def _note(checked: "Checked") -> str:
    names = ", ".join(list(checked.sources)[:5]) + ", ..." * (len(checked.sources) > 5)
    return (
        f"No stored document matches as a whole, but {_percent(checked.copied)} of the text is in "
        f"passages shared with {names}. `es-dedup check` shows them."
    )
