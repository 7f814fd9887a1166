"""Parquet and Arrow files, which need the extra `parquet`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import IO, Any
from urllib.parse import unquote

from es_dedup.documents import Record
from es_dedup.errors import InputError, needs_extra
from es_dedup.files import grid, limits, shapes, storage
from es_dedup.files.arrow_types import described, taken, textual
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import explained, open_seekable

BATCH = 256
ROW_GROUP = 20_000
ARROW_FILE = b"ARROW1"  # the other kind of .arrow file is a stream


class _TypedRecord(dict[str, Any]):
    """A record that remembers its columns' types, so that they can be written back."""

    __slots__ = ("exact", "schema", "types")
    types: dict[str, Any]
    schema: Any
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
        opened(source.name, kind, groups) as (schema, batches),
    ):
        names = grid.unique_names(schema.names, source.name)
        types = dict(zip(names, schema.types, strict=True))
        partition = {
            name: value
            for name, value in partition_of(source.name, source.folder).items()
            if name not in types
        }
        layout = {name: _fields_of(own) for name, own in types.items()}
        roles = source.columns.of_header([*shapes.opened(layout), *partition])
        fine = [name for name in names if textual(types[name]) != types[name]]
        for batch in batches:
            exact = batch.select(list(map(names.index, fine)))
            values = list(map(python_values, batch.columns))
            for position, row in enumerate(zip(*values, strict=True)):
                record = _TypedRecord(zip(names, row, strict=True))
                record.update(partition)
                record.types, record.schema = types, schema
                # Copied, as a scalar of a nested type would hold on to its whole batch.
                own = taken(exact, [position]).columns if fine else ()
                record.exact = {name: each[0] for name, each in zip(fine, own, strict=True)}
                yield Row(record, roles, source.name, line)
                line += 1


def _fields_of(kind: Any) -> dict[str, None] | None:
    return dict.fromkeys(field.name for field in kind) if hasattr(kind, "get_field_index") else None


def python_values(column: Any) -> list[Any]:
    """Without pandas, times with nanoseconds have no Python type, and become text."""
    try:
        return list(column.to_pylist())
    except ValueError:
        return list(column.cast(textual(column.type)).to_pylist())


@contextmanager
def opened(
    name: str, kind: str, groups: Sequence[int] | None = None, int96_unit: str = "us"
) -> Iterator[tuple[Any, Iterator[Any]]]:
    """The schema, and the rows in small batches. Spark's INT96 times overflow as nanoseconds."""
    import pyarrow.parquet

    def checked(batches: Iterator[Any]) -> Iterator[Any]:
        unpacked = 0
        for batch in batches:
            unpacked += batch.nbytes  # repeated values are stored once, so the stated size is low
            limits.check_expansion(name, size, unpacked)
            yield from (batch.slice(start, BATCH) for start in range(0, len(batch), BATCH))

    with open_seekable(name) as file:
        is_arrow_file, size = file.read(6) == ARROW_FILE, file.seek(0, os.SEEK_END)
        file.seek(0)
        if kind == "parquet":
            table = pyarrow.parquet.ParquetFile(
                file,
                buffer_size=limits.MIB,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit,
            )
            every = map(table.metadata.row_group, range(table.num_row_groups))
            limits.check_expansion(name, size, sum(group.total_byte_size for group in every))
            yield table.schema_arrow, checked(table.iter_batches(BATCH, groups, use_threads=False))
        elif is_arrow_file:
            table = pyarrow.ipc.open_file(file)
            yield table.schema, checked(map(table.get_batch, range(table.num_record_batches)))
        else:  # as Hugging Face writes them
            table = pyarrow.ipc.open_stream(file)
            yield table.schema, checked(table)


def partition_of(path: str, folder: str) -> dict[str, str]:
    """The columns that Spark and Hive keep in folder names, as in `year=2024/part-0.parquet`."""
    folders = storage.place_in(folder, path).split("/")[:-1] if folder else ()
    pairs = (each.partition("=") for each in folders if "=" in each)
    return {unquote(name): unquote(value) for name, _, value in pairs}


def renamed(record: Record, names: Mapping[str, str], added: Record) -> Record:
    """A record under other column names and with further values. It keeps any types it knows."""

    def move(values: Record) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in values.items()}

    if not isinstance(record, _TypedRecord):
        return move({**record, **added})
    other = _TypedRecord(move({**record, **added}))
    other.types, other.exact = move(record.types), move(record.exact)
    other.schema = record.schema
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
    if records and all(isinstance(record, _TypedRecord) for record in records):
        own = {id(r.schema): r.schema for r in records if isinstance(r, _TypedRecord)}.values()
        table = pyarrow.Table.from_arrays(table.columns, schema=_merged(table.schema, list(own)))
    pyarrow.parquet.write_table(table, file, row_group_size=ROW_GROUP, compression="zstd")


def _merged(schema: Any, inputs: Sequence[Any]) -> Any:
    """`schema` with the metadata and the fields that all inputs agree on."""
    import pyarrow

    first, *others = (dict(each.metadata or {}) for each in inputs)
    metadata = {
        key: value for key, value in first.items() if all(each.get(key) == value for each in others)
    }
    shared = {
        field.name: field for field in inputs[0] if all(field in list(each) for each in inputs)
    }
    fields = (shared.get(field.name, field) for field in schema)
    return described(pyarrow.schema(fields, metadata or None))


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
