"""Parquet and Arrow files, which need the extra `parquet`."""

import os
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import IO, Any
from urllib.parse import unquote

from es_dedup.documents import Record
from es_dedup.errors import InputError, needs_extra
from es_dedup.files import grid, int96, limits, shapes, storage
from es_dedup.files.arrow_types import described, taken, textual
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import explained, open_seekable

BATCH = 256
ROW_GROUP = 20_000
ARROW_FILE = b"ARROW1"  # the other kind of .arrow file is a stream


class Layout:
    """What the records of one file share. Each pickles with it, and Arrow's types do so slowly."""

    def __init__(self, name: str, schema: Any, times: int96.Times) -> None:
        self.name, self.schema, self.times = name, schema, times
        self.types = dict(zip(grid.unique_names(schema.names, name), schema.types, strict=True))
        self._pickled = pickle.dumps((name, schema, times))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)


@lru_cache(64)
def _unpickled(pickled: bytes) -> Layout:
    return Layout(*pickle.loads(pickled))


class _TypedRecord(dict[str, Any]):
    """A record that remembers its columns' types, so that they can be written back."""

    __slots__ = ("exact", "layout", "names")
    layout: Layout
    names: Mapping[str, str]  # of the columns that are `renamed`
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
    with opened(source.name, kind, groups) as (layout, batches):
        yield from rows_of(source, layout, batches, line)


def rows_of(source: Source, layout: Layout, batches: Iterable[Any], line: int) -> Iterator[Row]:
    types, names = layout.types, list(layout.types)
    partition = {
        name: value
        for name, value in partition_of(source.name, source.folder).items()
        if name not in types
    }
    nested = {name: _fields_of(own) for name, own in types.items()}
    roles = source.columns.of_header([*shapes.opened(nested), *partition])
    fine = [name for name in names if textual(types[name]) != types[name]]
    with explained(source.name, "table"):
        for batch in batches:
            exact = batch.select(list(map(names.index, fine)))
            values = list(map(python_values, batch.columns))
            for position, row in enumerate(zip(*values, strict=True)):
                record = _TypedRecord(zip(names, row, strict=True), **partition)
                record.layout, record.names, record.exact = layout, {}, {}
                if fine:  # copied, as a scalar of a nested type would hold on to its whole batch
                    own = taken(exact, [position]).columns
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
    name: str, kind: str, groups: Sequence[int] | None = None
) -> Iterator[tuple[Layout, Iterator[Any]]]:
    """With the rows in small batches."""
    what = f"{kind.title()} file"

    def checked(batches: Iterator[Any]) -> Iterator[Any]:
        unpacked = 0
        with explained(name, what):
            for batch in batches:
                # Repeated values are stored once, so the stated size is low.
                unpacked += batch.nbytes
                limits.check_expansion(name, size, unpacked)
                yield from (batch.slice(start, BATCH) for start in range(0, len(batch), BATCH))

    with ExitStack() as stack:
        with explained(name, what):
            file = stack.enter_context(open_seekable(name))
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            found = _parquet(name, file, size, groups) if kind == "parquet" else _arrow(name, file)
        yield found[0], checked(found[1])


def _parquet(
    name: str, file: IO[bytes], size: int, groups: Sequence[int] | None
) -> tuple[Layout, Iterator[Any]]:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(file)
    every = map(about.row_group, range(about.num_row_groups))
    limits.check_expansion(name, size, sum(group.total_byte_size for group in every))
    times = int96.times_in(file, about, groups)
    table = pyarrow.parquet.ParquetFile(
        file, buffer_size=limits.MIB, pre_buffer=False, coerce_int96_timestamp_unit=times.unit
    )
    batches = table.iter_batches(BATCH, groups, use_threads=False)
    return Layout(name, table.schema_arrow, times), batches


def _arrow(name: str, file: IO[bytes]) -> tuple[Layout, Iterator[Any]]:
    import pyarrow

    is_stream = file.read(6) != ARROW_FILE  # as Hugging Face writes them
    file.seek(0)
    table = (pyarrow.ipc.open_stream if is_stream else pyarrow.ipc.open_file)(file)
    batches = table if is_stream else map(table.get_batch, range(table.num_record_batches))
    return Layout(name, table.schema, int96.Times()), batches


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
    other.layout, other.names, other.exact = record.layout, names, move(record.exact)
    return other


def write(file: IO[bytes], records: Sequence[Record], names: Sequence[str]) -> None:
    import pyarrow
    import pyarrow.parquet

    typed = [record for record in records if isinstance(record, _TypedRecord)]
    kinds = {(record.layout, *record.names.items()): record for record in typed}.values()
    types: dict[str, set[Any]] = defaultdict(set)
    for record in kinds:
        int96.require_exact(record.layout.name, record.layout.times)
        for name, own in record.layout.types.items():
            types[record.names.get(name, name)].add(own)
    table = pyarrow.table({name: _column(name, records, _common(types[name])) for name in names})
    as_int96 = False
    if records and len(typed) == len(records):
        schema = _merged(table.schema, [record.layout.schema for record in kinds])
        table = pyarrow.Table.from_arrays(table.columns, schema=schema)
        as_int96 = all(record.layout.times.are_int96 for record in kinds)
    pyarrow.parquet.write_table(
        table, file, ROW_GROUP, compression="zstd", use_deprecated_int96_timestamps=as_int96
    )


def _common(types: set[Any]) -> Any:
    """The one type of a column, if it has one. Times that differ in unit alone get the finer."""
    import pyarrow

    if types == {pyarrow.timestamp("us"), pyarrow.timestamp("ns")}:
        return pyarrow.timestamp("ns")
    return next(iter(types)) if len(types) == 1 else None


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
        with suppress(pyarrow.ArrowInvalid):  # a year that nanoseconds do not reach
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
