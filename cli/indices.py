"""The commands that work on an index."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .display import print_json, print_summary, printable, progress_bars, say
from .options import (
    AsJson,
    CreationOptions,
    DecisionsPath,
    FieldOptions,
    FileOptions,
    Files,
    IndexName,
    MethodOptions,
    ReportPath,
    ServerOptions,
    option,
)
from .outputs import OutputOptions, RejectOptions

if TYPE_CHECKING:
    from es_dedup.documents import Document


def index(
    files: Files,
    *,
    name: IndexName,
    skip_duplicates: Annotated[
        bool, option("--skip-duplicates", help="Store only keepers.")
    ] = False,
    scope_ids: Annotated[
        bool, option("--scope-ids", help="Ids restart in each file: put its path before them.")
    ] = False,
    decisions: DecisionsPath = None,
    outputs: OutputOptions,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
    creation: CreationOptions,
    server: ServerOptions,
) -> None:
    """Store documents in OpenSearch and mark their duplicates.

    Example: es-dedup index articles.jsonl --index articles --duplicates duplicates.jsonl
    """
    from es_dedup.files import outputs_together

    outputs.check([*files, decisions], rejects.rejects)
    target = server.open(
        name, method, **fields.given(), **creation.given(), scope_ids=scope_ids or None
    )
    with progress_bars() as progress:
        outcome = target.add(
            reading.read(files, target.settings, verbatim=False),
            skip_duplicates=skip_duplicates,
            decisions=decisions or (),
            on_reject=rejects.on_reject,
            progress=progress,
        )
    with outputs_together():
        outputs.write(outcome)
        rejects.write()
    print_summary(outcome.summary)


def groups(
    *, name: IndexName, as_json: AsJson = False, report: ReportPath = None, server: ServerOptions
) -> None:
    """List each keeper that has duplicates, with them.

    Example: es-dedup groups --index articles --report groups.html
    """
    from es_dedup.files import check_outputs

    check_outputs([], [], others=[report])
    target = server.open(name)
    if report:
        from es_dedup.reports import write_report

        outcome = target.outcome()
        write_report(report, outcome)
        print_summary(outcome.summary)
    if as_json:
        print_json(group.as_json() for group in target.groups())
    elif not report:
        for group in target.groups():
            duplicates = (
                f"{_titled(pair.document)} ({pair.score:.2f})" for pair in group.duplicates
            )
            print(printable(f"{_titled(group.keeper)}: {', '.join(duplicates)}"))


def _titled(document: "Document") -> str:
    from es_dedup.reports.explanation import shortened

    return document.id + (f" “{title}”" if (title := shortened(document.title, 60)) else "")


def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The documents to delete.")],
    *,
    name: IndexName,
    missing_ok: Annotated[
        bool, option("--missing-ok", help="An id that is not there is no error.")
    ] = False,
    server: ServerOptions,
) -> None:
    """Delete documents. A deleted keeper's duplicates are decided again.

    Example: es-dedup delete --index articles a17 a18
    """
    missing = server.open(name).delete(ids, missing_ok=missing_ok)
    say(f"Deleted: {len(set(ids)) - len(missing):,}")


def stats(*, name: IndexName, as_json: AsJson = False, server: ServerOptions) -> None:
    """Count an index's documents, duplicates and groups.

    Example: es-dedup stats --index articles --json
    """
    counts = asdict(server.open(name).stats())
    if as_json:
        print_json([counts])
    else:
        print("\n".join(f"{key:<11}{value}" for key, value in counts.items()))


def regroup(
    *, name: IndexName, outputs: OutputOptions, method: MethodOptions, server: ServerOptions
) -> None:
    """Decide every stored document again, for instance at another threshold.

    Example: es-dedup regroup --index articles --threshold 0.9
    """
    from es_dedup.files import outputs_together

    outputs.check([])
    with progress_bars() as progress:
        outcome = server.open(name, method).regroup(progress=progress)
    with outputs_together():
        outputs.write(outcome)
    print_summary(outcome.summary)


def export(
    *,
    name: IndexName,
    output: Annotated[
        str, option("--output", "-o", help="The file; else standard output.", metavar="FILE")
    ] = "-",
    keepers: Annotated[bool, option("--keepers", help="Leave the duplicates out.")] = False,
    server: ServerOptions,
) -> None:
    """Write an index's records as they were given, in their order.

    Example: es-dedup export --index articles --keepers -o kept.jsonl
    """
    from es_dedup.files import check_outputs, write_export

    check_outputs([], [output])
    write_export(output, server.open(name).documents(keepers_only=keepers))


def drop(
    *,
    name: IndexName,
    yes: Annotated[bool, option("--yes", help="Do not ask.")] = False,
    server: ServerOptions,
) -> None:
    """Delete a whole es-dedup index. Any other index is refused.

    Example: es-dedup drop --index articles --yes
    """
    target = server.open(name)
    count = target.stats().documents
    if not yes:
        typer.confirm(f"Delete {name} and its {count:,} documents?", abort=True, err=True)
    target.drop()
    say(f"Deleted the index {name}")
