"""Files as the jobs on passages read them."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from es_dedup.documents import Document, Rejected
from es_dedup.files import read_documents
from es_dedup.files.inputs import Input, Paths, as_whole, find_inputs
from es_dedup.settings import Settings


def read_texts(
    paths: Paths,
    settings: Settings | None = None,
    *,
    format: str | None = None,
    markup: bool = False,
    **how: Any,
) -> Iterator[Document | Rejected]:
    """`read_documents`, except that a .txt file is one document. `markup` keeps HTML's tags."""

    def kind_of(given: Input) -> str:
        kind = given.kind if format else as_whole(given).kind
        return "text" if markup and kind == "html" else kind

    def read(folder: str, inputs: list[Input]) -> Iterator[Document | Rejected]:
        if folder and all(kind_of(each) == each.kind for each in inputs):
            # Read as a folder, whose subfolders' names may be columns.
            yield from read_documents([folder], settings, format=format, **how)
        else:
            for each in find_inputs([folder], format) if folder else inputs:  # which may warn
                yield from read_documents([each.name], settings, format=kind_of(each), **how)

    by_folder = groupby(find_inputs(paths, format, warn=False), lambda each: each.folder)
    return chain.from_iterable(read(folder, list(inputs)) for folder, inputs in by_folder)
