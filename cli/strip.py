"""The command that takes boilerplate out of texts."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from .display import progress_bars, say
from .options import FileOptions, Files, MethodOptions, RunOptions, option
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.passages.stripping import Stripper

_MOST_SHOWN = 20


def strip(
    files: Files,
    *,
    output: Annotated[
        str | None,
        option(
            "--output",
            "-o",
            help="Write every record here. FOLDER/ gets a file for each input.",
            metavar="FILE",
        ),
    ] = None,
    cuts: Annotated[
        str | None, option(help="List all that was cut, with counts.", metavar="FILE")
    ] = None,
    min_documents: Annotated[
        int | None,
        option(help="So many distinct documents make a line boilerplate: 10, or half of fewer."),
    ] = None,
    keep_first: Annotated[
        bool, option("--keep-first", help="Cut any repeated passage, except where it first stands.")
    ] = False,
    text_field: Annotated[
        str | None, option(help="The field with the text; commas join several.", metavar="PATH")
    ] = None,
    id_field: Annotated[str | None, option(help="The field with the id.", metavar="PATH")] = None,
    ignore_field: Annotated[
        list[str] | None, option(help="Leave a field as it is.", metavar="FIELD")
    ] = None,
    workers: Annotated[int | None, option(help="Processes; by default one for each core.")] = None,
    rejects: RejectOptions,
    reading: FileOptions,
    run: RunOptions,
) -> None:
    """Take out of each text the menus, footers and promotions that many documents repeat.

    With no file to write to, the records go to standard output, unless that is a terminal.

    Example: es-dedup strip pages.jsonl -o stripped.jsonl --cuts cuts.csv
    """
    from es_dedup.files import KeptOutput, check_outputs, outputs_together
    from es_dedup.files.writing import write_rows
    from es_dedup.passages.reading import read_texts, with_markup, with_page_breaks
    from es_dedup.passages.stripping import Stripper

    method = MethodOptions(ignore_field=ignore_field, workers=workers)
    settings = method.settings(text_field=text_field, id_field=id_field)
    if not (output or cuts or sys.stdout.isatty()):
        output = "-"
    records = with_page_breaks(read_texts(files, settings, **asdict(reading)))
    kept = KeptOutput(output, records, rewrites=True) if output else None
    check_outputs(files, [cuts, rejects.rejects], kept.files if kept else ())
    with progress_bars() as progress, outputs_together():
        stripper = Stripper(
            with_markup(records) if kept and kept.copies else records,
            settings,
            min_documents=min_documents,
            keep_first=keep_first,
            on_reject=rejects.on_reject,
            progress=progress,
            **run.given(),
        )
        stripper.write(kept, rejects.rejected)
        if cuts:
            write_rows(cuts, (cut.as_json() for cut in stripper.cuts), ("text", "count", "first"))
        rejects.write()
    _print_summary(stripper, len(rejects.rejected))
    if not (output or cuts):
        say("Nothing was written. Add -o FILE or --cuts FILE.")


def _print_summary(stripper: "Stripper", rejected: int) -> None:
    counts, cuts = stripper.counts, stripper.cuts
    say(
        f"{counts.documents + rejected:,} read = {counts.changed:,} changed + "
        f"{counts.documents - counts.changed:,} unchanged + {rejected:,} rejected; "
        f"{counts.characters:,} characters cut"
    )
    for cut in cuts[:_MOST_SHOWN]:
        say(f"{cut.count:>9,}  {cut.text[:60]}{'…' * (len(cut.text) > 60)}")
    if len(cuts) > _MOST_SHOWN:
        say(f"and {len(cuts) - _MOST_SHOWN:,} more, which --cuts FILE lists")
    for count, meaning in (
        (counts.spared, "Texts left whole, as nothing of their own would remain"),
        (counts.emptied, "Texts that are now empty"),
        (counts.structured, "Records whose chats or lists were left whole"),
    ):
        if count:
            say(f"{meaning}: {count:,}")
