"""The application: every command, in the order of the help."""

from typing import Annotated

import typer

from . import (
    attach,
    check,
    decontaminate,
    dedup,
    indices,
    query,
    review,
    server,
    service,
    stories,
    strip,
    train,
)
from .options import flatten

app = typer.Typer(
    help="Find and remove duplicate texts, in a file or on OpenSearch. Chinese first.",
    epilog="Example: es-dedup dedup articles.jsonl -o kept.jsonl --duplicates duplicates.jsonl",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    dedup.dedup,
    indices.index,
    query.query,
    check.check,
    decontaminate.decontaminate,
    strip.strip,
    review.compare,
    stories.stories,
    indices.groups,
    indices.delete,
    indices.stats,
    indices.regroup,
    review.decisions,
    indices.export,
    indices.drop,
    attach.attach,
    service.http,
    train.train,
    review.evaluate,
):
    app.command(command.__name__)(flatten(command))
app.add_typer(server.app, name="server")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"es-dedup {version('es-dedup')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
