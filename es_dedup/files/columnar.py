"""Parquet and Arrow files, which need the extra `parquet`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from es_dedup.documents import Record
from es_dedup.errors import InputError, needs_extra
from es_dedup.files import grid, limits
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import explained, open_seekable
from es_dedup.support.parallel import batched

_BATCH = 256
_ROW_GROUP, _GROUP_BYTES = 20_000, 64 << 20
_ARROW_FILE = b"ARROW1"  # the other kind of .arrow file is a stream


class _TypedRecord(dict[str, Any]):
    """A record that remembers its columns' types, so that they can be written back."""

    __slots__ = ("exact", "types")
    types: dict[str, Any]
    exact: dict[str, Any]  # values with nanoseconds, as Arrow holds them


def require(name: str) -> None:
    if not find_spec("pyarrow"):
        raise InputError(needs_extra(f"{name}: Parquet or Arrow", "parquet"))


def row_groups(name: str) -> list[tuple[int, int]]:
    """For each row group of a Parquet file, its rows and its bytes on disk."""
    import pyarrow.parquet

    with explained(name, "Parquet file"), open_seekable(name) as file:
        about = pyarrow.parquet.read_metadata(file)
    return [
        (
            group.num_rows,
            sum(group.column(n).total_compressed_size for n in range(about.num_columns)),
        )
        for group in map(about.row_group, range(about.num_row_groups))
    ]


def read(
    source: Source, kind: str, groups: Sequence[int] | None = None, line: int = 1
) -> Iterator[Row]:
    """All rows, or those of some row `groups`, of which the first has the number `line`."""
    with (
        explained(source.name, f"{kind.title()} file"),
        _opened(source.name, kind, groups) as (schema, batches),
    ):
        names = grid.unique_names(schema.names, source.name)
        types = dict(zip(names, schema.types, strict=True))
        partition = {name: value for name, value in _partition(source).items() if name not in types}
        roles = source.columns.of_header([*names, *partition])
        fine = [name for name in names if _textual(types[name]) != types[name]]
        for batch in batches:
            columns = dict(zip(names, batch.columns, strict=True))
            values = list(map(python_values, batch.columns))
            for position, row in enumerate(zip(*values, strict=True)):
                record = _TypedRecord(zip(names, row, strict=True))
                record.update(partition)
                record.types = types
                # Copied, as a scalar of a nested type would hold on to its whole batch.
                record.exact = {name: columns[name].take([position])[0] for name in fine}
                yield Row(record, roles, source.name, line)
                line += 1


def python_values(column: Any) -> list[Any]:
    """Without pandas, times with nanoseconds have no Python type, and become text."""
    try:
        return list(column.to_pylist())
    except ValueError:
        return list(column.cast(_textual(column.type)).to_pylist())


def copy(
    name: str, kind: str, file: IO[bytes], rows: Mapping[int, Record], types: Mapping[str, str]
) -> None:
    """Write these rows of a file, counted from 1, each with other values or further `types`."""
    import pyarrow
    import pyarrow.parquet

    with open_seekable(name) as given:
        start = pyarrow.ipc.new_file if given.read(6) == _ARROW_FILE else pyarrow.ipc.new_stream
    if kind == "parquet":
        start = partial(pyarrow.parquet.ParquetWriter, compression="zstd")
    with _opened(name, kind) as (own, batches):
        schema, done = own, 0
        for column, alias in types.items():
            if column in schema.names:
                schema = schema.remove(schema.get_field_index(column))
            schema = schema.append(pyarrow.field(column, alias)).remove_metadata()
        with start(file, schema) as writer:
            for some in batched(batches, _ROW_GROUP // _BATCH, lambda b: b.nbytes, _GROUP_BYTES):
                table = pyarrow.Table.from_batches(some, own)
                chosen = [at for at in range(len(table)) if done + at + 1 in rows]
                changes = [rows[done + at + 1] for at in chosen]
                done += len(table)
                if chosen:
                    writer.write_table(_changed(table.take(chosen), schema, changes))


def _changed(table: Any, schema: Any, changes: Sequence[Record]) -> Any:
    import pyarrow

    columns = dict(zip(table.column_names, table.columns, strict=True))
    changed = set().union(*changes)
    if not changed:
        return table
    for name in changed:
        old = columns[name].to_pylist() if name in columns else [None] * len(table)
        values = [new.get(name, own) for new, own in zip(changes, old, strict=True)]
        columns[name] = pyarrow.array(values, schema.field(name).type)
    return pyarrow.Table.from_pydict(columns, schema=schema)


@contextmanager
def _opened(
    name: str, kind: str, groups: Sequence[int] | None = None
) -> Iterator[tuple[Any, Iterator[Any]]]:
    """The schema, and the rows in small batches."""
    import pyarrow.parquet

    def checked(batches: Iterator[Any]) -> Iterator[Any]:
        unpacked = 0
        for batch in batches:
            unpacked += batch.nbytes  # repeated values are stored once, so the stated size is low
            limits.check_expansion(name, size, unpacked)
            yield from (batch.slice(start, _BATCH) for start in range(0, len(batch), _BATCH))

    with open_seekable(name) as file:
        is_arrow_file, size = file.read(6) == _ARROW_FILE, file.seek(0, os.SEEK_END)
        file.seek(0)
        if kind == "parquet":
            table = pyarrow.parquet.ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
            every = map(table.metadata.row_group, range(table.num_row_groups))
            limits.check_expansion(name, size, sum(group.total_byte_size for group in every))
            yield table.schema_arrow, checked(table.iter_batches(_BATCH, groups, use_threads=False))
        elif is_arrow_file:
            table = pyarrow.ipc.open_file(file)
            yield table.schema, checked(map(table.get_batch, range(table.num_record_batches)))
        else:  # as Hugging Face writes them
            table = pyarrow.ipc.open_stream(file)
            yield table.schema, checked(table)


def _textual(kind: Any) -> Any:
    """The type with text wherever it has nanoseconds."""
    import pyarrow

    def inner(field: Any) -> Any:
        return field.with_type(_textual(field.type))

    if getattr(kind, "unit", None) == "ns":
        return pyarrow.string()
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct(map(inner, kind))
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(inner(kind.key_field), inner(kind.item_field))
    if hasattr(kind, "value_field") and inner(kind.value_field) != kind.value_field:
        return pyarrow.large_list(inner(kind.value_field))
    return kind


def _partition(source: Source) -> dict[str, str]:
    """The columns that Spark and Hive keep in folder names, as in `year=2024/part-0.parquet`."""
    folders = Path(source.name).relative_to(source.folder).parts[:-1] if source.folder else ()
    pairs = (folder.partition("=") for folder in folders if "=" in folder)
    return {unquote(name): unquote(value) for name, _, value in pairs}


def renamed(record: Record, names: Mapping[str, str], added: Record) -> Record:
    """A record under other column names and with further values. It keeps any types it knows."""

    def move(values: Record) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in values.items()}

    if not isinstance(record, _TypedRecord):
        return move({**record, **added})
    other = _TypedRecord(move({**record, **added}))
    other.types, other.exact = move(record.types), move(record.exact)
    return other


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
        exact = (getattr(record, "exact", {}).get(name, record.get(name)) for record in records)
        return pyarrow.array(list(exact), known_type)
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
