"""Results to files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from es_dedup.documents import Document, Rejected
from es_dedup.errors import InputError
from es_dedup.files.atomic import atomic_output
from es_dedup.results import Pair


def check_outputs(inputs: Iterable[str | Path], outputs: Iterable[str | Path | None]) -> None:
    taken = {Path(path).resolve() for path in inputs}
    for path in outputs:
        if path and path != "-" and Path(path).resolve() in taken:
            raise InputError(f"{path} is also an input")


def write_records(path: str | Path, documents: Iterable[Document]) -> None:
    _write(path, (document.record for document in documents))


def write_pairs(path: str | Path, pairs: Iterable[Pair]) -> None:
    _write(path, (pair.as_json() for pair in pairs))


def write_rejected(path: str | Path, rejected: Iterable[Rejected]) -> None:
    _write(path, ({"error": item.message, "record": item.content} for item in rejected))


def _write(path: str | Path, records: Iterable[Any]) -> None:
    with atomic_output(path) as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
