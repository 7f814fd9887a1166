"""The command that builds an es-dedup index beside an index of the user's own."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from es_dedup.errors import SettingsError

from .display import print_fields, print_json, printable, progress_bars, say
from .options import (
    CreationOptions,
    DecisionsPath,
    FieldOptions,
    IndexName,
    MethodOptions,
    ServerOptions,
    option,
)
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.existing.attachment import Options, Report
    from es_dedup.existing.marks import Mark
    from es_dedup.index.api import DedupIndex

_EXAMPLES = 10


def attach(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE_INDEX", help="Your index, alias or pattern.")
    ],
    *,
    name: IndexName,
    query: Annotated[
        str | None, option(help="Compare only what matches this JSON query or query string.")
    ] = None,
    write_back: Annotated[
        bool,
        option("--write-back", help="Give every source document dedup.group and dedup.keeper."),
    ] = False,
    dry_run: Annotated[
        bool, option("--dry-run", help="Show what --write-back would change in the source.")
    ] = False,
    as_json: Annotated[
        bool, option("--json", help="With --dry-run, print every update as a line of JSON.")
    ] = False,
    follow: Annotated[
        bool, option("--follow", help="Keep up with the source until stopped.")
    ] = False,
    interval: Annotated[
        float, option(help="Seconds between the passes of --follow: 2.", metavar="SECONDS")
    ] = 2.0,
    decisions: DecisionsPath = None,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    creation: CreationOptions,
    server: ServerOptions,
) -> None:
    """Find the duplicates in an index that you already have. By default it is only read.

    Example: es-dedup attach articles --index dedup-articles --text-field body --write-back
    """
    from es_dedup.existing import attachment
    from es_dedup.files import check_outputs

    if as_json and not dry_run:
        raise SettingsError(
            "--json goes with --dry-run. For the groups, run: es-dedup groups --json"
        )
    check_outputs([decisions], [rejects.rejects])
    target = server.open(name, method, **fields.given(), **creation.given())
    examples: list[Mark] = []

    def show(mark: "Mark") -> None:
        if as_json:
            print_json([mark.as_json()])
        elif len(examples) < _EXAMPLES and not mark.keeper:
            examples.append(mark)

    with progress_bars(wanted=not (follow or as_json)) as progress:
        options: Options = {
            "query": _parse_query(query),
            "write_back": write_back,
            "dry_run": dry_run,
            "decisions": decisions or (),
            "on_mark": show,
            "on_reject": rejects.on_reject,
            "progress": progress,
        }
        if follow:
            reports = attachment.follow(target, source, interval=interval, **options)
        else:
            reports = iter([attachment.attach(target, source, **options)])
    for mark in examples:
        print(printable(f"{mark.address.name}: dedup.group = {mark.group}, dedup.keeper = false"))
    for number, report in enumerate(reports):
        if report.rejected or not number:
            rejects.write()
        if not (report.idle and number):
            _print_report(report, source, target, write_back=write_back, dry_run=dry_run)


def _parse_query(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    if not text.lstrip().startswith("{"):
        return {"query_string": {"query": text}}
    try:
        query: dict[str, Any] = json.loads(text)
    except ValueError as error:
        raise SettingsError(f"--query is not valid JSON: {error}") from None
    return query["query"] if list(query) == ["query"] else query


def _print_report(
    report: "Report", source: str, target: "DedupIndex", *, write_back: bool, dry_run: bool
) -> None:
    stats = target.stats()
    say(
        f"{source}: {report.documents:,} documents; {report.indexed:,} new or changed, "
        f"{report.deleted:,} deleted, {report.rejected:,} rejected"
    )
    say(f"{target.name}: {stats.groups:,} groups, {stats.duplicates:,} duplicates")
    print_fields(report.compared, report.passed_over)
    if dry_run:
        say(f"Dry run: {target.name} is up to date, and {source} is untouched. --write-back would:")
        for step in [*report.steps, f"update the dedup field of {report.marked:,} documents"]:
            say(f"  {step}")
    elif write_back:
        for step in report.steps:
            say(step)
        say(f"Written back: {report.marked:,}")
    if report.waiting:
        say(f"Changed meanwhile, and left for the next pass: {report.waiting:,}")
