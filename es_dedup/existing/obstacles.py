"""Why an index's documents could not be written again as they are. Found before any change."""

import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from es_dedup.documents import value_at
from es_dedup.errors import IndexMismatchError, ServerError, spelled
from es_dedup.existing.marks import KEEPER
from es_dedup.existing.rewriting import CHANGED, MISSING, lines, look
from es_dedup.existing.source import Address, SourceIndex
from es_dedup.stores.opensearch.transport import Action, Forbidden, Transport

_OUR_PIPELINE = re.compile("es-dedup(?:-after-(.+))?")
_HIDING = re.compile("FLS or DLS|field or document level security")
_MALFORMED = 400
_VECTORS = "dense_vector", "sparse_vector", "rank_vectors", "semantic_text"


def block(index: SourceIndex) -> str | None:
    """The setting that keeps its documents from being written."""
    return next(
        filter(index.is_on, ("blocks.write", "blocks.read_only", "append_only.enabled")), None
    )


def check_open(index: SourceIndex) -> None:
    """Raise unless documents can be given our field at all."""
    if setting := block(index):
        raise IndexMismatchError(
            f"{index.name!r} takes no writes to its documents (index.{setting}). Attach it "
            f"without {spelled('write_back', True)}, and pass its hits through "
            "es_dedup.without_duplicates"
        )
    if ours := _OUR_PIPELINE.fullmatch(index.settings.get("final_pipeline", "")):
        theirs = f'"{ours[1]}"' if ours[1] else "null"
        raise IndexMismatchError(
            f"{index.name!r} has the pipeline {ours[0]!r} of an earlier es-dedup, which alters the "
            "numbers in every document written. First, where a search collapses on dedup.group, "
            f"leave out the documents whose {KEEPER} is false, or use es_dedup.search_groups. Then "
            f'take it off: PUT /{index.name}/_settings {{"index.final_pipeline": {theirs}}}'
        )


def obstacle(transport: Transport, index: SourceIndex, *, tries_writes: bool = True) -> str | None:
    """What writing a document again would harm or run into, to follow the index's name."""
    transport = transport.to(index.name)
    drops_vectors, modes = transport.settings(
        "mapping.exclude_source_vectors", "mapping.source.mode"
    )
    lost = _left_out(index)
    if "true" in drops_vectors and not lost:  # Elasticsearch's default from 9.2
        lost = ", ".join(
            name for name, field in _fields(transport) if field.get("type") in _VECTORS
        )
    if lost:
        return f"leaves {lost} out of _source, and writing a document again would destroy that"
    if "synthetic" in [*map(str.lower, modes), value_at(index.mappings, "_source.mode")]:
        return "has a synthetic _source, from which a document could not be indexed as it was"
    if (pipeline := index.settings.get("final_pipeline", "_none")) != "_none":
        return f"has the final pipeline {pipeline!r}, which would run again on each document"
    if index.is_on("derived_source.enabled"):
        lenient = index.is_on("mapping.ignore_malformed")
        if inexact := ", ".join(
            n for n, field in _fields(transport) if _is_inexact(field, lenient)
        ):
            return f"derives its _source, from which {inexact} could not be indexed as it was"
    return _refusal(transport) if tries_writes else None


def _left_out(index: SourceIndex) -> str | None:
    kept = index.mappings.get("_source", {})
    if not kept.get("enabled", True):
        return "every field"
    if kept.get("includes"):
        return f"every field but {', '.join(kept['includes'])}"
    return ", ".join(kept.get("excludes", [])) or None


def _fields(transport: Transport) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each mapped field with its path."""

    def inside(parent: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for name, field in parent.get("properties", {}).items():
            yield prefix + name, field
            yield from inside(field, f"{prefix}{name}.")

    [about] = transport.request("GET", f"{transport.path}/_mapping").values()
    return inside(about["mappings"], "")


def _is_inexact(field: Mapping[str, Any], lenient: bool) -> bool:
    """Numbers, dates and the like whose spelling matters: a derived source keeps only values."""
    is_parsed = field.get("type", "object") not in ("object", "text", "keyword", "wildcard")
    return is_parsed and bool(field.get("fields") or field.get("ignore_malformed", lenient))


def _refusal(transport: Transport) -> str | None:
    """Send each kind of write that marking takes, in a form that can change nothing.

    A user who sees only part of a document would write only that part back. Servers refuse such a
    user's updates, though not the others.
    """
    nobody = Address(transport.index, uuid.uuid4().hex, "any")
    never = {"if_seq_no": 0, "if_primary_term": 1}
    writes = [lines("index", nobody, b"{}", **never), lines("delete", nobody, **never)]
    try:
        transport.bulk([Action("", look(nobody))], tolerate=[MISSING])
        # A data stream finds the empty document malformed.
        transport.bulk([Action("", each) for each in writes], tolerate=[CHANGED, _MALFORMED])
    except ServerError as error:
        if _HIDING.search(str(error)):
            return "is under document- or field-level security for this user"
        if not isinstance(error, Forbidden):
            raise
        cause = str(error).removeprefix("document '': ")
        return f"cannot be written: {cause}"
    return None
