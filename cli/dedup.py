"""The command that needs no server."""

import sys
from dataclasses import replace
from typing import Annotated

from es_dedup.errors import SettingsError

from .display import print_summary, progress_bars, say
from .options import (
    DecisionsPath,
    FieldOptions,
    FileOptions,
    Files,
    MethodOptions,
    RunOptions,
    option,
)
from .outputs import OutputOptions, RejectOptions


def dedup(
    files: Files,
    *,
    output: Annotated[
        str | None,
        option(
            "--output",
            "-o",
            help="Write the kept records here, whole. FOLDER/ gets a file for each input.",
            metavar="FILE",
        ),
    ] = None,
    mark: Annotated[
        bool,
        option("--mark", help="Write every record, with its group, keeper and story in dedup."),
    ] = False,
    source_field: Annotated[
        str | None, option(help="Add a field with each record's file.", metavar="NAME")
    ] = None,
    against: Annotated[
        list[str] | None, option(help="Also remove copies of this file's records.", metavar="FILE")
    ] = None,
    against_text_field: Annotated[
        str | None, option(help="The field with the text in --against.", metavar="PATH")
    ] = None,
    decisions: DecisionsPath = None,
    outputs: OutputOptions,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
    run: RunOptions,
) -> None:
    """Remove the duplicates from files, with no server.

    With no file to write to, the kept records go to standard output, unless that is a terminal.

    Example: es-dedup dedup articles.jsonl -o kept.jsonl --duplicates duplicates.csv
    """
    from es_dedup.deduplication import deduplicate
    from es_dedup.files import KeptOutput, outputs_together

    settings = method.settings(**fields.given())
    reference = settings.overridden({"text_field": against_text_field})
    has_output = output or outputs.duplicates or outputs.variants or outputs.report
    if not has_output and not sys.stdout.isatty():
        has_output = output = "-"
    records = reading.read(files, settings)
    theirs = replace(reading, format=None) if files == ["-"] else reading  # a pipe has no name
    kept = None
    if output:
        kept = KeptOutput(output, records, mark=mark, source_field=source_field)
    elif mark or source_field:
        raise SettingsError("--mark and --source-field add to the records in -o, so give -o too")
    outputs.check([*files, *(against or []), decisions], rejects.rejects, kept=kept)
    with progress_bars() as progress:
        result = deduplicate(
            records,
            settings,
            against=theirs.read(against, reference) if against else None,
            against_text_field=against_text_field,
            decisions=decisions or (),
            stories=mark,
            on_reject=rejects.on_reject,
            progress=progress,
            **run.given(),
        )
    with outputs_together():
        if kept:
            kept.write(result, rejects.rejected)
        outputs.write(result)
        rejects.write()
    print_summary(result.summary)
    if not has_output:
        say("Nothing was written. Add -o KEPT, --duplicates FILE or --report FILE.html.")
