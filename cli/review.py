"""The commands for looking at verdicts and tuning or overruling them."""

import re
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

import typer

from es_dedup.errors import InputError

from .display import print_json, progress_bars, say
from .options import (
    AsJson,
    DecisionsPath,
    FieldOptions,
    FileOptions,
    IndexName,
    MethodOptions,
    ServerOptions,
    option,
)

if TYPE_CHECKING:
    from es_dedup.documents import Document
    from es_dedup.settings import Settings

# A path from the current, home or root folder, or a plain name with an extension.
_LIKE_A_FILE = re.compile(r"(?:\.{0,2}|~)/[\w.][^\s]*|[\w./-]*\w\.[a-z][a-z0-9]{1,4}", re.ASCII)
_OTHER_EXTENSIONS = (".doc", ".rtf", ".wps")


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A text or a file; - is standard input.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The one that arrives after A.")],
    *,
    as_text: Annotated[bool, option("--text", help="A and B are texts, never files.")] = False,
    title_a: Annotated[str | None, option(help="The title of A.")] = None,
    title_b: Annotated[str | None, option(help="The title of B.")] = None,
    category: Annotated[str | None, option(help="The class of both articles.")] = None,
    full: Annotated[bool, option("--full", help="Do not abridge long texts.")] = False,
    as_json: AsJson = False,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
) -> None:
    """Say whether B is a duplicate of A and why, and mark their differences.

    Example: es-dedup compare original.txt repost.html
    """
    from es_dedup import deduplication
    from es_dedup.documents import Document

    from .verdicts import comparison_json, print_comparison

    settings = method.settings(**fields.given())
    if a == b == "-" and not as_text:
        raise InputError("only one of A and B can be standard input")
    documents = []
    for name, given, title in (("A", a, title_a), ("B", b, title_b)):
        read = None if as_text else _file_document(given, settings, reading)
        document = read or Document({"text": given}, id=name)
        added = {"title": title, "subject": fields.subject, "category": category}
        paths = {getattr(document.fields, role): value for role, value in added.items() if value}
        documents.append(replace(document, record={**document.record, **paths}))
    first, second = documents
    if bool(first.source) != bool(second.source):
        say(f"{'B' if first.source else 'A'} names no file, so it is compared as a text.")
    pair = deduplication.compare(first, second, settings)
    if as_json:
        print_json([comparison_json(pair, settings)])
    else:
        print_comparison(pair, settings, full)


def evaluate(
    pairs: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Pairs with the columns a, b and label; or the documents of --decisions.",
        ),
    ],
    *,
    decisions: DecisionsPath = None,
    cutoff: Annotated[
        float | None, option(help="For graded labels: the lowest grade that is a duplicate.")
    ] = None,
    at: Annotated[
        list[float] | None,
        option(help="A threshold to try; by default 0.1 to 1.", metavar="THRESHOLD"),
    ] = None,
    removal_cost: Annotated[
        float | None, option(help="How many misses one wrong removal is worth: 5.")
    ] = None,
    top: Annotated[int, option(help="The mistakes of each kind to show: 5.")] = 5,
    a_field: Annotated[str | None, option(help="The earlier text's column.", panel="Input")] = None,
    b_field: Annotated[str | None, option(help="The later text's column.", panel="Input")] = None,
    label_field: Annotated[str | None, option(help="The label's column.", panel="Input")] = None,
    as_json: AsJson = False,
    method: MethodOptions,
    fields: FieldOptions,
    reading: FileOptions,
) -> None:
    """Measure a method on your labelled pairs, and recommend a threshold.

    A label is 1 where b, arriving after a, should be removed, and 0 where both should stay.

    Example: es-dedup evaluate examples/pairs.csv
    """
    from es_dedup.review import evaluation
    from es_dedup.review.labelled import read_pairs

    from .verdicts import print_evaluation

    if top < 0:
        raise InputError(f"--top cannot be negative; got {top}")
    named = {"a": a_field, "b": b_field, "label": label_field}
    columns = {role: name for role, name in named.items() if name}
    settings = method.settings(**fields.given())
    with progress_bars() as progress:
        result = evaluation.evaluate(
            decisions or read_pairs(pairs, columns, **asdict(reading)),
            settings,
            documents=reading.read(pairs, settings) if decisions else None,
            cutoff=cutoff,
            columns=columns,
            thresholds=at or None,
            removal_cost=evaluation.REMOVAL_COST if removal_cost is None else removal_cost,
            progress=progress,
        )
    if as_json:
        print_json([result.as_json(top)])
    else:
        print_evaluation(result, top)


def decisions(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Decisions to apply and remember.")
    ] = None,
    *,
    name: IndexName,
    server: ServerOptions,
) -> None:
    """Overrule an index's verdicts. With no file, list the decisions that it remembers.

    Example: es-dedup decisions decisions.jsonl --index articles
    """
    target = server.open(name)
    if file is None:
        print_json(target.decisions())
    else:
        say(f"Now in another group: {len(target.decide(file)):,}")


def _file_document(given: str, settings: "Settings", reading: FileOptions) -> "Document | None":
    """The one document in the file of this name, or None where `given` is a text."""
    from itertools import islice

    from es_dedup.documents import Rejected
    from es_dedup.files import storage
    from es_dedup.files.formats import EXTENSIONS, split_name

    extension = split_name(given)[0]
    if storage.is_folder(given):
        raise InputError(f"{given} is a folder. To compare these very characters, pass --text")
    if given != "-" and not storage.exists(given):
        is_named = extension in (*EXTENSIONS, *_OTHER_EXTENSIONS) and "\n" not in given
        if (is_named and len(given) < 256) or _LIKE_A_FILE.fullmatch(given):
            raise InputError(
                f"{given}: no such file. To compare these very characters, pass --text"
            )
        return None
    if EXTENSIONS.get(extension, "lines") == "lines" and extension not in _OTHER_EXTENSIONS:
        reading = replace(reading, format=reading.format or "text")  # whole, not a text a line
    found = list(islice(reading.read([given], settings), 2))
    if found and isinstance(found[0], Rejected):
        raise InputError(found[0].message)
    if len(found) != 1:
        raise InputError(
            f"{given} holds {'several records' if found else 'no record'}, and compare takes one. "
            "To compare sets of records, use: es-dedup dedup B --against A"
        )
    assert not isinstance(found[0], Rejected)
    return found[0]
