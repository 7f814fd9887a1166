"""Parquet, which needs the extra `parquet`."""

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from es_dedup.documents import Record
from es_dedup.errors import InputError, needs_extra
from es_dedup.files import grid, limits
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import explained, open_seekable

_BATCH = 256
_ROW_GROUP = 20_000


class _TypedRecord(dict[str, Any]):
    """A record that remembers its columns' types, so that they can be written back."""

    __slots__ = ("types",)
    types: dict[str, Any]


def require(name: str) -> None:
    if not find_spec("pyarrow"):
        raise InputError(needs_extra(f"{name}: Parquet", "parquet"))


def read(source: Source) -> Iterator[Row]:
    import pyarrow.parquet

    partition = _partition(source)
    with explained(source.name, "Parquet file"), open_seekable(source.name) as file:
        size = file.seek(0, os.SEEK_END)
        table = pyarrow.parquet.ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        limits.check_expansion(source.name, size, sum(group.total_byte_size for group in groups))
        names = grid.unique_names(table.schema_arrow.names, source.name)
        types = dict(zip(names, table.schema_arrow.types, strict=True))
        partition = {name: value for name, value in partition.items() if name not in types}
        roles = source.columns.of_header([*names, *partition], source.name)
        line = unpacked = 0
        for batch in table.iter_batches(_BATCH, use_threads=False):
            unpacked += batch.nbytes  # repeated values are stored once, so the stated size is low
            limits.check_expansion(source.name, size, unpacked)
            for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                record = _TypedRecord(zip(names, values, strict=True))
                record.update(partition)
                record.types = types
                line += 1
                yield Row(record, roles, source.name, line)


def _partition(source: Source) -> dict[str, str]:
    """The columns that Spark and Hive keep in folder names, as in `year=2024/part-0.parquet`."""
    folders = Path(source.name).relative_to(source.folder).parts[:-1] if source.folder else ()
    pairs = (folder.partition("=") for folder in folders if "=" in folder)
    return {unquote(name): unquote(value) for name, _, value in pairs}


def write(file: IO[bytes], records: Sequence[Record], names: Sequence[str]) -> None:
    import pyarrow
    import pyarrow.parquet

    known = {id(r.types): r.types for r in records if isinstance(r, _TypedRecord)}.values()
    columns = {}
    for name in names:
        types = {types[name] for types in known if name in types}
        columns[name] = _column(name, records, types.pop() if len(types) == 1 else None)
    table = pyarrow.table(columns)
    pyarrow.parquet.write_table(table, file, row_group_size=_ROW_GROUP, compression="zstd")


def _column(name: str, records: Sequence[Record], known_type: Any) -> Any:
    """A column holds one type. Where the values have several, it holds them all as text."""
    import pyarrow

    values = [record.get(name) for record in records]
    if known_type and all(isinstance(record, _TypedRecord) for record in records if name in record):
        return pyarrow.array(values, known_type)
    if _one_type(values):
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError):
            pass  # such as integers of more than 64 bits
    return pyarrow.array([None if value is None else grid.cell_text(value) for value in values])


def _one_type(values: Sequence[Any]) -> bool:
    """Arrow would convert some mixtures silently: true to 1.0, or a time to its date."""
    present = [value for value in values if value is not None]
    types = {
        float if issubclass(kind, float) or kind is int else kind for kind in map(type, present)
    }
    if types == {list}:
        return _one_type([item for value in present for item in value])
    if types == {dict}:
        fields: dict[str, list[Any]] = {}
        for value in present:
            for name, item in value.items():
                fields.setdefault(name, []).append(item)
        # Parquet has no empty struct, and one with keys that vary grows by keys times rows.
        return 0 < len(fields) <= 1000 and all(map(_one_type, fields.values()))
    return len(types) <= 1
