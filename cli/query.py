"""The command `query`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from es_dedup.errors import InputError

from .check import with_passages
from .display import print_json, progress_bars, say
from .options import (
    AsJson,
    FieldOptions,
    FileOptions,
    IndexName,
    MethodOptions,
    ReportPath,
    ServerOptions,
    option,
)
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.documents import Document
    from es_dedup.settings import Settings

_NOTED = 20


def query(
    text: Annotated[str | None, typer.Argument(help="The text to look for.")] = None,
    *,
    name: IndexName,
    file: Annotated[
        list[str] | None, option(help="Look for each record of this file.", metavar="FILE")
    ] = None,
    id: Annotated[str | None, option(help="Look for a stored document's copies.")] = None,
    top: Annotated[int, option(help="The most matches for one query: 10.")] = 10,
    filters: Annotated[
        list[str] | None,
        option("--filter", "--where", help="Only matches with this value.", metavar="FIELD=VALUE"),
    ] = None,
    as_json: AsJson = False,
    report: ReportPath = None,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
    server: ServerOptions,
) -> None:
    """Find the stored documents that a text copies or contains. Writes nothing to the index.

    A semantic index gives its best documents, also where none reaches the threshold.

    Example: es-dedup query --index articles --file today.jsonl --json
    """
    from es_dedup.files import check_outputs, outputs_together
    from es_dedup.index.querying import parse_filters

    if [text, file or None, id].count(None) != 2:
        raise InputError("give exactly one of TEXT, --file FILE and --id ID")
    where = parse_filters(filters or [])
    check_outputs(file or [], [rejects.rejects], others=[report])
    target = server.open(name, method, **fields.given())
    settings, threshold = target.settings, target.judge.threshold
    queries: Any
    if file:
        queries = reading.read(file, settings, verbatim=False)
    elif id is not None:
        queries = [target.get(id)]
    else:
        queries = [_in_scope(str(text), where, settings)]
    with progress_bars(wanted=bool(file) and not sys.stdout.isatty()) as progress:
        answers = target.query_many(
            queries,
            top=top,
            where=where,
            nearest=True,
            on_reject=rejects.on_reject,
            progress=progress,
        )
        asked = matched = 0
        reported = []
        # A search for passages takes ten times as long, which a script should not wait for.
        most = 0 if where else _NOTED if as_json else sys.maxsize
        for answer, shared in with_passages(answers, target, most):
            asked, matched = asked + 1, matched + bool(answer.matches)
            if report:
                reported.append(answer)
            if as_json:
                print_json([answer.as_json()])
                if shared:
                    say(f"Query {answer.query.id}: {shared}")
            else:
                from .matches import print_answer

                print_answer(answer, threshold, shared)
    with outputs_together():
        rejects.write()
        if report:
            from es_dedup.reports.answers import write_answers

            write_answers(report, reported, index=name, threshold=threshold)
    if file:
        say(f"{asked:,} queries, {matched:,} with a match, {len(rejects.rejected):,} rejected")


def _in_scope(text: str, where: dict[str, list[str]], settings: "Settings") -> "Document":
    """A bare text has no fields, so it takes those of --same and --within out of `where`."""
    from es_dedup.documents import STRING_FIELDS, Document

    if field := settings.vector_field:
        raise InputError(
            f"this index compares the vectors in {field!r}, and a text has none. Give --file with "
            "records that have that field, or --id"
        )
    record = {"text": text}
    dates = [settings.date_field or "date"] * (settings.within is not None)
    for path in (*(settings.same or ()), *dates):
        if len(values := where.pop(path, [])) != 1:
            raise InputError(f"this index compares by {path!r}. Add one --filter {path}=VALUE")
        record[path] = values[0]
    return Document(record, STRING_FIELDS, line=1)
