"""Arrow's types that need care: views, nanoseconds, and Spark's description of them."""

import json
from collections.abc import Callable, Sequence
from typing import Any

_SPARK = b"org.apache.spark.sql.parquet.row.metadata"


def taken(table: Any, positions: Sequence[int] | Any) -> Any:
    """Some rows. `take` has no kernel for views, and a slice of one keeps the other rows' bytes."""
    import pyarrow

    views = {
        pyarrow.string_view(): pyarrow.large_string(),
        pyarrow.binary_view(): pyarrow.large_binary(),
    }
    plain = pyarrow.schema(
        _mapped(field, lambda kind: _lookup(views, kind)) for field in table.schema
    )
    if plain.equals(table.schema):
        return table.take(positions)
    return table.cast(plain).take(positions).cast(table.schema)


def _lookup(kinds: dict[Any, Any], kind: Any) -> Any:
    """Not every type can be hashed."""
    return next((new for old, new in kinds.items() if old == kind), kind)


def textual(kind: Any) -> Any:
    """The type with text wherever it has nanoseconds."""
    import pyarrow

    def leaf(own: Any) -> Any:
        return pyarrow.string() if getattr(own, "unit", None) == "ns" else own

    return _mapped(pyarrow.field("", kind), leaf).type


def _mapped(field: Any, leaf: Callable[[Any], Any]) -> Any:
    import pyarrow

    kind = field.type
    if pyarrow.types.is_struct(kind):
        return field.with_type(pyarrow.struct(_mapped(each, leaf) for each in kind))
    if pyarrow.types.is_map(kind):
        key, item = _mapped(kind.key_field, leaf), _mapped(kind.item_field, leaf)
        return field.with_type(pyarrow.map_(key, item, kind.keys_sorted))
    if hasattr(kind, "value_field"):
        inner = _mapped(kind.value_field, leaf)
        return field if inner == kind.value_field else field.with_type(pyarrow.large_list(inner))
    return field.with_type(leaf(kind))


def described(schema: Any) -> Any:
    """Spark shows only the columns that its own entry lists, so add ours: texts and flags."""
    metadata = schema.metadata or {}
    try:
        own = json.loads(metadata[_SPARK])
        known = {field["name"] for field in own["fields"]}
    except (KeyError, TypeError, ValueError):
        return schema
    if not (further := [field for field in schema if field.name not in known]):
        return schema
    for field in further:
        kind = "boolean" if field.type == "bool" else "string"
        own["fields"].append({"name": field.name, "type": kind, "nullable": True, "metadata": {}})
    return schema.with_metadata({**metadata, _SPARK: json.dumps(own)})
