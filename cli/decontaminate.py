"""The command that removes what holds a benchmark's items."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from .display import progress_bars, say
from .options import FileOptions, Files, MethodOptions, RunOptions, option
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.passages.decontamination import Decontaminator

_HELD_CHARACTERS = 5_000_000
_MOST_NAMED = 20


def decontaminate(
    files: Files,
    *,
    against: Annotated[
        list[str], option(help="The benchmark: a file or a folder.", metavar="FILE")
    ],
    output: Annotated[
        str | None,
        option(
            "--output",
            "-o",
            help="Write the clean records here, whole. FOLDER/ gets a file for each input.",
            metavar="FILE",
        ),
    ] = None,
    duplicates: Annotated[
        str | None, option(help="List each removed record with its item.", metavar="FILE")
    ] = None,
    items: Annotated[
        str | None, option(help="List each item, with how often it was found.", metavar="FILE")
    ] = None,
    threshold: Annotated[
        float | None, option(help="The share of a question that an edited copy holds: 0.85.")
    ] = None,
    remove_variants: Annotated[
        bool, option("--remove-variants", help="Also remove an item with other figures.")
    ] = False,
    against_text_field: Annotated[
        str | None, option(help="The field with the question in --against.", metavar="PATH")
    ] = None,
    text_field: Annotated[
        str | None, option(help="Search only these fields, not all.", metavar="PATH")
    ] = None,
    options_field: Annotated[
        str | None, option(help="The field with a question's options.", metavar="PATH")
    ] = None,
    id_field: Annotated[str | None, option(help="The field with the id.", metavar="PATH")] = None,
    ignore: Annotated[
        list[str] | None, option(help="Leave matches out of the search.", metavar="REGEX")
    ] = None,
    ignore_field: Annotated[
        list[str] | None, option(help="Leave a field out of the search.", metavar="FIELD")
    ] = None,
    workers: Annotated[int | None, option(help="Processes; by default one for each core.")] = None,
    rejects: RejectOptions,
    reading: FileOptions,
    run: RunOptions,
) -> None:
    """Remove the records that contain an item of a benchmark, in any field. Needs no server.

    With no file to write to, the clean records go to standard output, unless that is a terminal.

    Example: es-dedup decontaminate train/ --against test/ -o clean/ --duplicates leaks.csv
    """
    from es_dedup.files import (
        KeptOutput,
        check_outputs,
        outputs_together,
        read_documents,
        write_pairs,
    )
    from es_dedup.files.writing import write_rows
    from es_dedup.passages.decontamination import Decontaminator
    from es_dedup.results import Pair
    from es_dedup.support.spool import Spool

    settings = MethodOptions(
        threshold=threshold,
        remove_variants=remove_variants,
        ignore=ignore,
        ignore_field=ignore_field,
        workers=workers,
    ).settings(text_field=text_field, id_field=id_field)
    if not (output or duplicates or items or sys.stdout.isatty()):
        output = "-"
    records = read_documents(files, settings, **asdict(reading))
    kept = KeptOutput(output, records) if output else None
    tables = [duplicates, items, rejects.rejects]
    check_outputs([*files, *against], tables, kept.files if kept else ())
    asking = settings.overridden({"text_field": against_text_field, "options_field": options_field})
    finder = Decontaminator(
        read_documents(against, asking),
        settings,
        against_text_field=against_text_field,
        **run.given(),
    )
    leaks: Spool[Pair] = Spool(_HELD_CHARACTERS)
    removed = 0

    def on_leak(leak: Pair) -> None:
        nonlocal removed
        removed += 1
        if duplicates:
            leaks.append(leak, leak.characters)

    with progress_bars() as progress, outputs_together():
        finder.write(
            records,
            kept,
            on_leak=on_leak,
            on_reject=rejects.on_reject,
            rejected=rejects.rejected,
            progress=progress,
        )
        if duplicates:
            write_pairs(duplicates, leaks)
        if items:
            write_rows(items, (item.as_json() for item in finder.items))
        rejects.write()
    say(
        f"{finder.scanned + len(rejects.rejected):,} read = {finder.scanned - removed:,} kept + "
        f"{removed:,} removed + {len(rejects.rejected):,} rejected"
    )
    _print_leakage(finder)
    if not (output or duplicates or items):
        say("Nothing was written. Add -o KEPT or --duplicates FILE.")


def _print_leakage(finder: "Decontaminator") -> None:
    for name, own in finder.leakage.items():
        unusable = f", {own.unusable:,} not looked for" * bool(own.unusable)
        say(f"{name}: {own.leaked:,} of {own.items:,} items leaked ({own.share:.1%}){unusable}")
    weak = [item for item in finder.items if item.evidence not in ("question", "none")]
    for some, meaning in (
        (weak, "Looked for only together with their options or context"),
        (finder.unusable, "Too short or too generic to be evidence, and not looked for"),
    ):
        if some:
            names = ", ".join(item.name for item in some[:_MOST_NAMED])
            more = ", and more that --items FILE lists" * (len(some) > _MOST_NAMED)
            say(f"{meaning}: {len(some):,} ({names}{more})")
