"""Tables in memory. Their libraries are never imported: whoever holds a table has done that."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from es_dedup.documents import Document, Fields
from es_dedup.files.arrow_types import taken
from es_dedup.files.columnar import python_values
from es_dedup.files.columns import DocumentColumns, FieldSettings
from es_dedup.files.grid import unique_names

_TABLES = {"pandas": ["DataFrame"], "polars": ["DataFrame"], "pyarrow": ["Table", "RecordBatch"]}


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
