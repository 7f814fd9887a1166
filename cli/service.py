"""`es-dedup http`: an index for applications in any language."""

import gc
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from es_dedup.errors import SettingsError, needs_extra

from .display import say
from .options import CreationOptions, FieldOptions, IndexName, MethodOptions, ServerOptions, option


def http(
    *,
    name: IndexName,
    source: Annotated[
        str | None,
        option(help="Answer /SOURCE/_search with one hit for each story.", metavar="SOURCE"),
    ] = None,
    follow: Annotated[
        bool, option("--follow", help="Keep the index up to date with --source.")
    ] = False,
    host: Annotated[
        str, option(help="The address: 127.0.0.1. Any beyond loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            help="The port: 8000. 0 is any free one.", min=0, max=65535, show_default=False
        ),
    ] = 8000,
    token_file: Annotated[
        Path | None,
        option(help="The token that callers must send. Else ES_DEDUP_HTTP_TOKEN.", metavar="FILE"),
    ] = None,
    allow_host: Annotated[
        list[str] | None, option(help="A host name that callers use.", metavar="NAME")
    ] = None,
    max_body: Annotated[
        int, typer.Option(help="The largest request, in MiB: 10.", min=1, show_default=False)
    ] = 10,
    queue: Annotated[
        int,
        typer.Option(
            help="Requests in hand, past which it answers 429: 128.", min=1, show_default=False
        ),
    ] = 128,
    keep_alive: Annotated[
        int,
        typer.Option(
            help="Seconds that an idle connection stays open: 75.", min=1, show_default=False
        ),
    ] = 75,
    method: MethodOptions,
    fields: FieldOptions,
    creation: CreationOptions,
    server: ServerOptions,
) -> None:
    """Serve an index over HTTP, and print its URL. The page /docs lists the operations.

    Example: es-dedup http --index dedup-articles --source articles --follow
    """
    from es_dedup.connection import connect

    try:
        from es_dedup.service.guard import Limits
        from es_dedup.service.running import serve
    except ModuleNotFoundError:
        raise SettingsError(needs_extra("es-dedup http", "service")) from None

    def ready(url: str) -> None:
        signal.set_wakeup_fd(-1)  # other commands are cut short two seconds after SIGTERM
        # Each request leaves some cycles. Collected as rarely as in a batch job, they stall all.
        gc.freeze()
        gc.set_threshold(2000, 50, 50)
        if source:
            say(f"Search {url}/{source}/_search for one hit of each story")
        else:
            say(f"Serving {name}. The operations are listed at {url}/docs")
        print(url, flush=True)

    limits = Limits(_token(token_file), allow_host or (), max_body << 20, queue, keep_alive)
    index = server.open(name, method, **fields.given(), **creation.given())
    callers = connect(server.url, ca_cert=server.ca_cert, login=False) if source else None
    serve(index, host, port, limits, ready, source=source, callers=callers, follow=follow)


def _token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get("ES_DEDUP_HTTP_TOKEN", "").strip() or None
    try:
        token = file.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError):  # the name is not repeated, as it may be the token itself
        raise SettingsError("the file of --token-file cannot be read as UTF-8") from None
    if not token:
        raise SettingsError("the file of --token-file is empty")
    return token
