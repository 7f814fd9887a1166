"""A Parquet or Arrow file less some rows, with its types and metadata."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from es_dedup.documents import Record
from es_dedup.files import columnar
from es_dedup.files.arrow_types import described, taken
from es_dedup.files.editing import Staying
from es_dedup.files.streams import explained, open_seekable
from es_dedup.support.parallel import batched

_GROUP_BYTES = 64 << 20


def copy(name: str, kind: str, file: IO[bytes], staying: Staying, added: Mapping[str, str]) -> None:
    """Rows count from 1. `added` names further columns, with Arrow's types."""
    import pyarrow

    with explained(name, f"{kind.title()} file"):
        unit, start = _parquet_writer(name) if kind == "parquet" else _arrow_writer(name)
    with columnar.opened(name, kind, int96_unit=unit) as (own, batches):
        schema, line = own, 1
        for column, alias in added.items():
            if column in schema.names:
                schema = schema.remove(schema.get_field_index(column))
            schema = described(schema.append(pyarrow.field(column, alias)))
        with start(file, schema) as writer:
            most = columnar.ROW_GROUP // columnar.BATCH
            for some in batched(batches, most, lambda batch: batch.nbytes, _GROUP_BYTES):
                table = pyarrow.Table.from_batches(some, own)
                fates = list(map(staying.take, range(line, line + len(table))))
                line += len(table)
                if chosen := [at for at, changes in enumerate(fates) if changes is not None]:
                    changes = [each for each in fates if each is not None]
                    writer.write_table(_changed(taken(table, chosen), schema, changes))


def _arrow_writer(name: str) -> tuple[str, Any]:
    import pyarrow

    with open_seekable(name) as given:
        has_footer = given.read(6) == columnar.ARROW_FILE
    return "us", pyarrow.ipc.new_file if has_footer else pyarrow.ipc.new_stream


def _parquet_writer(name: str) -> tuple[str, Any]:
    """The unit in which to read INT96 times, and what writes a file like this one."""
    import pyarrow.parquet

    with open_seekable(name) as given:
        about = pyarrow.parquet.read_metadata(given)
        leaves = list(map(about.schema.column, range(about.num_columns)))
        int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
        unit = "ns" if int96 and _fit_nanoseconds(given, int96) else "us"
    has_others = any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)
    footer = {key: value for key, value in (about.metadata or {}).items() if key != b"ARROW:schema"}

    def start(file: IO[bytes], schema: Any) -> Any:
        # pyarrow writes all of a file's times as INT96, or none.
        as_int96 = bool(int96) and not has_others
        writer = pyarrow.parquet.ParquetWriter(
            file, schema, compression="zstd", use_deprecated_int96_timestamps=as_int96
        )
        if unseen := {k: v for k, v in footer.items() if k not in (schema.metadata or {})}:
            writer.add_key_value_metadata(unseen)
        return writer

    return unit, start


def _fit_nanoseconds(given: IO[bytes], paths: Sequence[str]) -> bool:
    """INT96 holds the nanoseconds of any year, and Arrow only those of 1677 to 2262."""
    import pyarrow.parquet

    fine, wide = (
        pyarrow.parquet.ParquetFile(given, coerce_int96_timestamp_unit=unit).read(paths)
        for unit in ("ns", "us")
    )
    try:
        wide.cast(fine.schema)
    except pyarrow.ArrowInvalid:
        return False
    return True


def _changed(table: Any, schema: Any, changes: Sequence[Record]) -> Any:
    import pyarrow

    columns = dict(zip(table.column_names, table.columns, strict=True))
    changed = set().union(*changes)
    if not changed:
        return table
    for name in changed:
        old = columns[name] if name in columns else [None] * len(table)
        values = [new.get(name, own) for new, own in zip(changes, old, strict=True)]
        plain = [each.as_py() if isinstance(each, pyarrow.Scalar) else each for each in values]
        columns[name] = pyarrow.array(plain, schema.field(name).type)
    return pyarrow.Table.from_pydict(columns, schema=schema)
