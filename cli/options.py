"""Options that several commands share. A command takes a group of them as one parameter."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from es_dedup.errors import SettingsError

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

    from es_dedup.files import Reading
    from es_dedup.index.api import DedupIndex
    from es_dedup.settings import Settings


def option(*names: str, help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False
    )


def _method(*names: str, help: str, metavar: str | None = None) -> Any:
    return option(*names, help=help, panel="Method", metavar=metavar)


def _field(holds: str) -> Any:
    return option(help=f"The field with {holds}.", panel="Input", metavar="PATH")


def _server(help: str, metavar: str | None = None) -> Any:
    return option(help=help, panel="Server", metavar=metavar)


Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files or folders; - is standard input.")
]
IndexName = Annotated[str, option("--index", help="The es-dedup index.", metavar="NAME")]
AsJson = Annotated[bool, option("--json", help="Print JSON, one object a line.")]
DecisionsPath = Annotated[
    str | None,
    option("--decisions", help="People's verdicts, which overrule ours.", metavar="FILE"),
]
ReportPath = Annotated[
    str | None,
    option("--report", help="Write a page for reviewing the result.", metavar="FILE.html"),
]


@dataclass
class MethodOptions:
    method: Annotated[
        str | None,
        _method(help="overlap (default), news, questions, semantic or exact.", metavar="NAME"),
    ] = None
    threshold: Annotated[float | None, _method(help="The main threshold, from 0 to 1.")] = None
    keep: Annotated[
        str | None,
        _method(
            help="Which copy stays: first (default), longest, FIELD for its highest value, "
            "earliest:FIELD, lowest:FIELD, or FIELD=best,next,...",
            metavar="RULE",
        ),
    ] = None
    remove_variants: Annotated[
        bool | None,
        _method(
            "--remove-variants/--keep-variants",
            help="Also remove close copies that say something of their own.",
        ),
    ] = None
    same: Annotated[
        list[str] | None,
        _method(help="Compare only records with equal values here.", metavar="FIELD"),
    ] = None
    within: Annotated[
        float | None, _method(help="Compare only records this close in time.", metavar="DAYS")
    ] = None
    date_field: Annotated[
        str | None, _method(help="The date, for --within and stories.", metavar="FIELD")
    ] = None
    ignore: Annotated[
        list[str] | None, _method(help="Leave matches out of the comparison.", metavar="REGEX")
    ] = None
    ignore_field: Annotated[
        list[str] | None, _method(help="Leave a field out of the comparison.", metavar="FIELD")
    ] = None
    model: Annotated[
        str | None, _method(help="news: a trained classifier. semantic: a hub name or a folder.")
    ] = None
    vector_field: Annotated[
        str | None,
        _method(help="semantic: each record's own embedding. No model is loaded.", metavar="FIELD"),
    ] = None
    dictionary: Annotated[
        list[Path] | None, _method(help="Your own words, in jieba's format.", metavar="FILE")
    ] = None
    stop_words: Annotated[
        list[Path] | None, _method(help="Further stop words, one a line.", metavar="FILE")
    ] = None
    config: Annotated[Path | None, _method(help="A TOML file of settings.", metavar="FILE")] = None
    assignments: Annotated[
        list[str] | None,
        _method("--set", help="Any setting, such as news.distance=4.", metavar="KEY=VALUE"),
    ] = None
    workers: Annotated[
        int | None, _method(help="Processes or threads; by default one for each core.")
    ] = None

    def settings(self, stored_method: Callable[[], str] | None = None, **more: Any) -> "Settings":
        """The file's settings under the options. `stored_method` gives an index's own method."""
        from es_dedup.settings import Settings

        settings = Settings.read(self.config) if self.config else Settings()
        for assignment in self.assignments or []:
            settings = settings.overridden(_parse_assignment(assignment))
        names = (
            "method",
            "threshold",
            "keep",
            "remove_variants",
            "workers",
            "within",
            "date_field",
            "vector_field",
        )
        lists = {"same": self.same, "ignore": self.ignore, "ignore_fields": self.ignore_field}
        plain = {name: getattr(self, name) for name in names}
        plain |= {name: values for name, values in lists.items() if values}
        settings = settings.overridden(plain | more)
        table = {
            "model": self.model,
            "dictionaries": self.dictionary,
            "stop_words": self.stop_words,
        }
        if table := {key: value for key, value in table.items() if value}:
            name = settings.method or (stored_method() if stored_method else settings.method_name)
            settings = settings.overridden({name: table})
        return settings


@dataclass
class FieldOptions:
    text_field: Annotated[
        str | None, _field("the text; dotted paths work, and commas join several")
    ] = None
    id_field: Annotated[str | None, _field("the id")] = None
    title_field: Annotated[str | None, _field("the title")] = None
    category_field: Annotated[str | None, _field("an article's class")] = None
    subject_field: Annotated[str | None, _field("a question's subject")] = None
    options_field: Annotated[str | None, _field("a question's options")] = None
    priority_field: Annotated[str | None, _field("a question's priority")] = None
    answer_field: Annotated[str | None, _field("a question's answer")] = None
    subject: Annotated[
        str | None, option(help="The subject of questions that name none.", panel="Input")
    ] = None

    def given(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclass
class FileOptions:
    format: Annotated[
        str | None, option(help="The format, where the name does not tell it.", panel="Input")
    ] = None
    encoding: Annotated[
        str | None, option(help="The encoding, such as gb18030.", panel="Input")
    ] = None
    sheet: Annotated[str | None, option(help="The sheet of a workbook.", panel="Input")] = None

    def read(self, files: list[str], settings: "Settings", *, verbatim: bool = True) -> "Reading":
        from es_dedup.files import read_documents

        return read_documents(files, settings, verbatim=verbatim, **dataclasses.asdict(self))


@dataclass
class RunOptions:
    work_dir: Annotated[
        str | None,
        option(
            help="Keep finished tasks here, so that the same command goes on where it stopped.",
            panel="Large inputs",
            metavar="FOLDER",
        ),
    ] = None
    ray: Annotated[
        str | None,
        option(
            help="Run the tasks on this Ray cluster; local starts one.",
            panel="Large inputs",
            metavar="ADDRESS",
        ),
    ] = None

    def given(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclass
class CreationOptions:
    filter_field: Annotated[
        list[str] | None,
        option(help="A field that queries may filter on.", panel="New index", metavar="PATH"),
    ] = None
    shards: Annotated[int | None, option(help="Primary shards: 1.", panel="New index")] = None
    replicas: Annotated[
        int | None, option(help="Replicas: 1 if there is a second node.", panel="New index")
    ] = None

    def given(self) -> dict[str, Any]:
        fields = self.filter_field or None
        return {"filter_fields": fields, "shards": self.shards, "replicas": self.replicas}


@dataclass
class ServerOptions:
    url: Annotated[
        str | None,
        _server("The cluster. Else ES_DEDUP_URL, else the node of `server start`.", "URL[,URL]"),
    ] = None
    user: Annotated[str | None, _server("The user; the password is ES_DEDUP_PASSWORD.")] = None
    password_file: Annotated[str | None, _server("A file with the password.", "FILE")] = None
    api_key_file: Annotated[str | None, _server("A file with an API key.", "FILE")] = None
    ca_cert: Annotated[str | None, _server("The certificate authority to trust.", "FILE")] = None
    client_cert: Annotated[str | None, _server("A client certificate.", "FILE")] = None
    client_key: Annotated[str | None, _server("Its private key.", "FILE")] = None
    aws_region: Annotated[str | None, _server("Sign requests for this AWS region.")] = None
    aws_service: Annotated[str | None, _server("The AWS service to sign for: es.")] = None

    def connect(self) -> "OpenSearch":
        from es_dedup.connection import connect

        _share_one_heap()
        return connect(**dataclasses.asdict(self))

    def open(self, name: str, method: MethodOptions | None = None, **more: Any) -> "DedupIndex":
        from es_dedup.index.api import DedupIndex

        client = self.connect()
        settings = (method or MethodOptions()).settings(
            lambda: DedupIndex(client, name).stored_settings().method_name, **more
        )
        return DedupIndex(client, name, settings)


def flatten(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of a command's dataclass parameters as options of its own."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)
    }
    members = {name: dataclasses.fields(group) for name, group in groups.items()}
    keyword = inspect.Parameter.KEYWORD_ONLY
    flat = [p.replace(kind=keyword) for p in own if p.name not in groups] + [
        inspect.Parameter(field.name, keyword, default=field.default, annotation=field.type)
        for fields in members.values()
        for field in fields
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in members[name]})
        command(**values)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _parse_assignment(assignment: str) -> dict[str, Any]:
    import tomllib

    key, equals, text = assignment.partition("=")
    if not equals:
        raise SettingsError(f"--set takes KEY=VALUE, such as news.distance=4; got {assignment!r}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # a shell has taken the quotes
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return dict(value)


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and over a long run they hold a third more."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(-8, 1)  # M_ARENA_MAX
