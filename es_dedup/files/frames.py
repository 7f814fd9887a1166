"""Other libraries' tables and documents. None is imported here: whoever holds one has done that."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from es_dedup.documents import Document, Fields
from es_dedup.files.arrow_types import taken
from es_dedup.files.columnar import python_values
from es_dedup.files.columns import DocumentColumns, FieldSettings
from es_dedup.files.grid import unique_names

_TABLES = {"pandas": ["DataFrame"], "polars": ["DataFrame"], "pyarrow": ["Table", "RecordBatch"]}
_BESIDE_TEXT = ("metadata", "embedding", "image", "image_path", "image_url")


class _ObjectRecord(dict[str, Any]):
    __wrapped__: Any  # what `Document.given` hands back


def from_object(item: Any) -> dict[str, Any] | None:
    """A document of LangChain, or a document or node of LlamaIndex, as a record; else None.

    Its metadata stays apart, under `metadata`: the chunks of one file all have the same.
    """
    item_or_node = getattr(item, "node", item)  # a retriever's hit
    if hasattr(item, "page_content"):
        name, text = getattr(item, "id", None), item.page_content
    elif hasattr(item_or_node, "id_") and hasattr(item_or_node, "text"):
        name, text = item_or_node.id_, item_or_node.text
    else:
        return None
    record = _ObjectRecord(id=name, text=text)
    record.__wrapped__ = item
    for field in _BESIDE_TEXT:
        if (value := getattr(item_or_node, field, None)) is not None:
            record[field] = value
    if title := record.get("metadata", {}).get("title"):
        record["title"] = title
    return record


def from_table(table: Any, settings: FieldSettings | None = None) -> Iterable[Document] | None:
    """The rows of a pandas, Polars or Arrow table as documents; None for anything else."""
    library = _library(table)
    if library is None:
        return None
    if library == "pandas":
        table = _with_named_index(table)
        header, rows = list(table.columns), _pandas_rows(table)
    elif library == "polars":
        header, rows = table.columns, table.iter_rows()
    else:
        header, rows = table.schema.names, _arrow_rows(table)
    names = unique_names(header, "the table")
    fields = Fields(**DocumentColumns(settings).of_header(names))
    return (
        Document(dict(zip(names, row, strict=True)), fields, line=line)
        for line, row in enumerate(rows, 1)
    )


def row_taker(records: Any) -> Callable[[Sequence[int]], Any] | None:
    """`take_rows` for these records, if they are a table."""
    return partial(take_rows, records) if _library(records) else None


def take_rows(table: Any, positions: Sequence[int]) -> Any:
    """These rows, as the same kind of table with the same column types."""
    import numpy as np

    rows = np.asarray(positions, dtype=np.int64)
    if (library := _library(table)) == "pyarrow":
        return taken(table, rows)
    return table[rows] if library == "polars" else table.take(rows)


def _library(table: Any) -> str | None:
    for library, kinds in _TABLES.items():
        module = sys.modules.get(library)
        if isinstance(table, tuple(getattr(module, kind, ()) for kind in kinds)):
            return library
    return None


def _with_named_index(frame: Any) -> Any:
    """After `set_index("id")` the ids are in the index."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(level=levels) if levels else frame


def _pandas_rows(frame: Any) -> Iterator[tuple[Any, ...]]:
    """Plain Python values, with None for each of pandas' ways to say missing."""
    columns = [
        [
            None if missing else value.tolist() if hasattr(value, "tolist") else value
            for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
        ]
        for _, column in frame.items()
    ]
    return zip(*columns, strict=True)


def _arrow_rows(table: Any) -> Iterator[tuple[Any, ...]]:
    for start in range(0, table.num_rows, 1024):
        columns = table.slice(start, 1024).columns
        yield from zip(*map(python_values, columns), strict=True)
