"""Times as Spark, Hive and Impala store them in Parquet: the nanoseconds of any year.

Arrow holds any year in microseconds, but only 1677 to 2262 in nanoseconds. pyarrow writes all of a
file's times as INT96, or none.
"""

from collections.abc import Sequence
from typing import IO, Any, NamedTuple

from es_dedup.errors import InputError


class Times(NamedTuple):
    """How a file's INT96 times are best read, and how to write them."""

    unit: str = "us"
    is_exact: bool = True  # in that unit
    are_int96: bool = False  # all of its times


def times_in(file: IO[bytes], about: Any, groups: Sequence[int] | None) -> Times:
    """`about` is the file's metadata. With `groups`, only those row groups count."""
    import pyarrow.parquet

    leaves = list(map(about.schema.column, range(about.num_columns)))
    if not (paths := [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]):
        return Times()
    are_int96 = all(leaf.logical_type.type != "TIMESTAMP" for leaf in leaves)
    fine, wide = (
        pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit=unit).iter_batches(
            row_groups=groups, columns=paths, use_threads=False
        )
        for unit in ("ns", "us")
    )
    has_nanoseconds = has_far_years = False
    for own, other in zip(fine, wide, strict=True):
        has_nanoseconds |= not other.cast(own.schema, safe=False).equals(own)  # both overflow alike
        try:
            other.cast(own.schema)
        except pyarrow.ArrowInvalid:
            has_far_years = True
    unit = "ns" if has_nanoseconds and not has_far_years else "us"
    return Times(unit, not (has_nanoseconds and has_far_years), are_int96)


def require_exact(name: str, times: Times) -> None:
    if not times.is_exact:
        raise InputError(
            f"{name}: its INT96 times have nanoseconds, and years before 1677 or after 2262. "
            "pyarrow cannot write both. Save it with times in microseconds, or write .jsonl, "
            "which gets those"
        )
