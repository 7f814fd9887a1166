"""`es-dedup server`: a real OpenSearch on this machine."""

import json
import os
from dataclasses import asdict
from typing import Annotated

import typer

app = typer.Typer(
    help="Run OpenSearch on this machine, with no Docker and no Java installed.",
    no_args_is_help=True,
)


@app.command()
def start(
    version: Annotated[
        str | None, typer.Option(help="2.19.1 or 3.5.0.", show_default="the last, else 3.5.0")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            help="An address on loopback, such as 127.0.0.1.",
            show_default="the last, else a random one",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(help="0 is any free one.", show_default="the last, else 9200"),
    ] = None,
    heap: Annotated[
        str | None,
        typer.Option(help="Java's memory, such as 4g.", show_default="the last, else 1g"),
    ] = None,
) -> None:
    """Start the node in the background and print its URL. The first start downloads it.

    Commands that are given no --url use this node. Its data is kept under ES_DEDUP_HOME.

    Example: es-dedup server start --version 2.19.1 --port 9201
    """
    from es_dedup.server import LocalNode

    node = LocalNode(version=version, host=host, port=port, heap=heap)
    running = node.start(lambda step: typer.echo(f"{step}...", err=True))
    typer.echo(f"OpenSearch {running.version} is running, with its data in {node.data}", err=True)
    if os.environ.get("ES_DEDUP_URL", running.url) not in ("", running.url):
        typer.echo("ES_DEDUP_URL is set, and commands use that instead of this node.", err=True)
    typer.echo(running.url)


@app.command()
def stop() -> None:
    """Stop the node. Its data is kept for the next start.

    Example: es-dedup server stop
    """
    from es_dedup.server import LocalNode

    node = LocalNode()
    message = f"Stopped. The data stays in {node.data}" if node.stop() else "No node is running."
    typer.echo(message, err=True)


@app.command()
def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say whether the node runs, and where. The exit status is 1 unless it answers.

    Example: es-dedup server status --json
    """
    from es_dedup.server import LocalNode

    node = LocalNode()
    running, health = node.status(), node.health()
    details = {"url": running.url, **asdict(running), "health": health} if running else {}
    details |= {"data": str(node.data), "log": str(node.log)}
    if as_json:
        typer.echo(json.dumps({"running": bool(running), **details}, ensure_ascii=False))
    elif running:
        for name, value in details.items():
            typer.echo(f"{name:8} {value or 'no answer'}")
    if not health:
        advice = "No node is running. Start one with `es-dedup server start`."
        typer.echo(f"The node does not answer. See {node.log}" if running else advice, err=True)
        raise typer.Exit(1)
