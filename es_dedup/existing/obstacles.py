"""Why an index's documents could not be written again as they are. Found before any change."""

import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from es_dedup.errors import IndexMismatchError, ServerError, spelled
from es_dedup.existing.marks import KEEPER
from es_dedup.existing.rewriting import CHANGED, MISSING, lines, look
from es_dedup.existing.source import Address, SourceIndex
from es_dedup.stores.opensearch.transport import Action, Transport

_OUR_PIPELINE = re.compile("es-dedup(?:-after-(.+))?")
_FORBIDDEN = re.compile("security_exception|HTTP 403|field or document level security")
_MALFORMED = 400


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


def obstacle(transport: Transport, index: SourceIndex) -> str | None:
    """What writing a document again would harm or run into, to follow the index's name."""
    transport = transport.to(index.name)
    if lost := _left_out(index):
        return f"leaves {lost} out of _source, and writing a document again would destroy that"
    if (pipeline := index.settings.get("final_pipeline", "_none")) != "_none":
        return f"has the final pipeline {pipeline!r}, which would run again on each document"
    if index.is_on("derived_source.enabled"):
        [about] = transport.request("GET", f"{transport.path}/_mapping").values()
        lenient = index.is_on("mapping.ignore_malformed")
        if inexact := ", ".join(_inexact(about["mappings"], lenient)):
            return f"derives its _source, from which {inexact} could not be indexed as it was"
    if refusal := _refusal(transport):
        return (
            "cannot be written by this user, who lacks a right or is under document- or "
            f"field-level security ({refusal})"
        )
    return None


def _left_out(index: SourceIndex) -> str | None:
    kept = index.mappings.get("_source", {})
    if not kept.get("enabled", True):
        return "every field"
    if kept.get("includes"):
        return f"every field but {', '.join(kept['includes'])}"
    return ", ".join(kept.get("excludes", [])) or None


def _inexact(parent: Mapping[str, Any], lenient: bool, prefix: str = "") -> Iterator[str]:
    """Numbers, dates and the like whose spelling matters: a derived source keeps only values."""
    for name, field in parent.get("properties", {}).items():
        yield from _inexact(field, lenient, f"{prefix}{name}.")
        is_parsed = field.get("type", "object") not in ("object", "text", "keyword", "wildcard")
        if is_parsed and (field.get("fields") or field.get("ignore_malformed", lenient)):
            yield prefix + name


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
        if not _FORBIDDEN.search(str(error)):
            raise
        return str(error).removeprefix("document '': ")
    return None
