"""A Parquet or Arrow file less some rows, with its types and metadata."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, count, islice, repeat
from typing import IO, Any

from es_dedup.documents import Record
from es_dedup.files import columnar, int96
from es_dedup.files.arrow_types import described, taken
from es_dedup.files.editing import Staying
from es_dedup.files.streams import explained, open_seekable
from es_dedup.support.parallel import batched, read_ahead

_GROUP_BYTES = 32 << 20
_CODECS = {"UNCOMPRESSED": "none", "SNAPPY": "snappy", "GZIP": "gzip", "BROTLI": "brotli"}

Fates = Iterator[Record | None]  # for each row its changes, or None if it goes


def copy(name: str, kind: str, file: IO[bytes], staying: Staying, added: Mapping[str, str]) -> None:
    """Rows count from 1. `added` names further columns, with Arrow's types."""
    import pyarrow.parquet

    fates: Fates = map(staying.take, count(1))
    with open_seekable(name) as given:
        with explained(name, f"{kind.title()} file"):
            about = pyarrow.parquet.read_metadata(given) if kind == "parquet" else None
        given.seek(0)
        if about and not added:
            changed = (each for each in enumerate(islice(fates, about.num_rows)) if each[1] != {})
            if (first := next(changed, None)) is None:
                shutil.copyfileobj(given, file)
                return
            fates = chain(repeat({}, first[0]), [first[1]], fates)
        has_footer = given.read(6) == columnar.ARROW_FILE
    with columnar.opened(name, kind) as (layout, batches):
        schema = layout.schema
        for column, alias in added.items():
            if column in schema.names:
                schema = schema.remove(schema.get_field_index(column))
            schema = described(schema.append(pyarrow.field(column, alias)))
        if about:
            int96.require_exact(name, layout.times)
            writer = _parquet_writer(file, schema, about, layout.times)
        else:
            writer = (pyarrow.ipc.new_file if has_footer else pyarrow.ipc.new_stream)(file, schema)
        most = columnar.ROW_GROUP // columnar.BATCH
        groups: Any = read_ahead(batched(batches, most, lambda batch: batch.nbytes, _GROUP_BYTES))
        with writer, closing(groups):
            for some in groups:
                table = pyarrow.Table.from_batches(some, layout.schema)
                own = list(islice(fates, len(table)))
                if chosen := [at for at, changes in enumerate(own) if changes is not None]:
                    changes = [each for each in own if each is not None]
                    writer.write_table(_changed(taken(table, chosen), schema, changes))


def _parquet_writer(file: IO[bytes], schema: Any, about: Any, times: int96.Times) -> Any:
    """For a file like the one that has the metadata `about`."""
    import pyarrow.parquet

    codec = about.row_group(0).column(0).compression if about.num_row_groups else None
    writer = pyarrow.parquet.ParquetWriter(
        file,
        schema,
        compression=_CODECS.get(codec or "", "zstd"),
        use_deprecated_int96_timestamps=times.are_int96,
    )
    known = {b"ARROW:schema", *(schema.metadata or {})}
    if unseen := {key: value for key, value in (about.metadata or {}).items() if key not in known}:
        writer.add_key_value_metadata(unseen)
    return writer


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
