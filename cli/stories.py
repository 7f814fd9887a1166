"""The command that ranks stories."""

from typing import TYPE_CHECKING, Annotated

import typer

from es_dedup.errors import InputError

from .display import print_json, printable, progress_bars, say
from .options import (
    AsJson,
    DecisionsPath,
    FieldOptions,
    FileOptions,
    MethodOptions,
    RunOptions,
    ServerOptions,
    option,
)
from .outputs import RejectOptions

if TYPE_CHECKING:
    from es_dedup.stories.timeline import Member, Story


def stories(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Files or folders; - is standard input."),
    ] = None,
    *,
    name: Annotated[
        str | None, option("--index", help="Read this index, and no files.", metavar="NAME")
    ] = None,
    since: Annotated[
        str | None, option(help="Count documents from this day or time on.", metavar="DATE")
    ] = None,
    until: Annotated[
        str | None, option(help="Count documents up to the end of this day.", metavar="DATE")
    ] = None,
    field: Annotated[
        list[str] | None, option(help="Show this field, such as the outlet.", metavar="PATH")
    ] = None,
    top: Annotated[int | None, option(help="List only so many stories.")] = None,
    as_json: AsJson = False,
    output: Annotated[
        str | None,
        option(
            "--output", "-o", help="Write a row for each document: .csv or .xlsx.", metavar="TABLE"
        ),
    ] = None,
    report: Annotated[
        str | None, option(help="Write a page with each story's timeline.", metavar="FILE.html")
    ] = None,
    decisions: DecisionsPath = None,
    rejects: RejectOptions,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
    run: RunOptions,
    server: ServerOptions,
) -> None:
    """Rank stories: who was first, who copied, and who rewrote how much. Nothing is removed.

    Example: es-dedup stories articles.jsonl --field outlet --since 2025-05-01 -o stories.xlsx
    """
    from es_dedup.files import check_outputs, outputs_together
    from es_dedup.stories.finding import find_stories

    if bool(files) == bool(name):
        raise InputError("give either FILE... or --index NAME")
    check_outputs([*(files or ()), decisions], [output, rejects.rejects], others=[report])
    settings = method.settings(**fields.given())
    with progress_bars() as progress:
        found = find_stories(
            server.open(name) if name else reading.read(files or [], settings, verbatim=False),
            settings,
            since=since,
            until=until,
            fields=field or (),
            top=top,
            decisions=decisions or (),
            on_reject=rejects.on_reject,
            progress=progress,
            **run.given(),
        )
    with outputs_together():
        if output:
            found.write_table(output)
        if report:
            found.write_report(report)
        rejects.write()
    if as_json:
        print_json(story.as_json() for story in found)
    elif not (output or report):
        for rank, story in enumerate(found, 1):
            _print_story(rank, story)
    relations = [member.relation for story in found for member in story.members]
    rejected = f", rejected: {len(rejects.rejected):,}" if rejects.rejected else ""
    say(
        f"{found.documents:,} documents. Stories: {len(found):,}, copies: "
        f"{relations.count('copy'):,}, versions: {relations.count('version'):,}{rejected}"
    )


def _print_story(rank: int, story: "Story") -> None:
    print(printable(f"{rank}. {story.members[0].title} ({story.size} documents)"))
    for member in story.members:
        print(printable("   " + "  ".join(filter(None, _cells(member)))))


def _cells(member: "Member") -> list[str]:
    from es_dedup.documents import leaves

    new = "" if member.new is None else f"{member.new:.0%} new"
    fields = (" ".join(", ".join(leaves(value)).split()) for value in member.fields.values())
    return [f"{member.relation:<7} {new:>8}", member.date.written, *fields, member.id, member.title]
