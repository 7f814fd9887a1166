"""People's decisions as labelled pairs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from es_dedup.decisions.reading import REMOVING, Line, read_decisions
from es_dedup.decisions.resolving import resolve_among
from es_dedup.deduplication import deduplicate
from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError
from es_dedup.files import Row
from es_dedup.records.intake import Intake, Records
from es_dedup.results import fingerprint
from es_dedup.review.labelled import Labelled
from es_dedup.settings import Settings

_ADVICE = "Give the documents too: evaluate DOCUMENTS --decisions FILE, or documents= in Python"

log = logging.getLogger("es_dedup")


def holds_decisions(row: Row) -> bool:
    return not {"a", "b"} <= row.columns.keys() and (
        "decision" in row.columns or "duplicate_of" in row.record or "variant_of" in row.record
    )


def decided_pairs(decisions: Any, documents: Records, settings: Settings) -> list[Labelled]:
    lines = _labels(decisions)
    nearest = {}
    if all(line.other for line in lines):
        read = Intake(settings, Judge(settings).method).numbered(documents)
        resolved = resolve_among(lines, read)
    else:  # kept, but beside what? The method says which keeper it would have had.
        result = deduplicate(documents, settings)
        resolved = resolve_among(lines, result.documents)
        pairs = (pair for each in (result.duplicates, result.close_calls) for pair in each)
        nearest = {pair.document.arrival: pair.keeper for pair in pairs}
    return [  # copies, as a keeper may stand in many pairs, with another turn in each
        Labelled(document.id, replace(keeper), replace(document), line.kind in REMOVING)
        for line, document, other in resolved
        if (keeper := other or nearest.get(document.arrival))
    ]


def quoted_pairs(rows: Sequence[Row]) -> list[Labelled]:
    """From the texts that a saved file or a table of pairs holds itself."""
    pairs, inexact = [], 0
    for line in _labels(rows):
        ids = line.other.id if line.other else "", line.own.id
        sides = [_quoted(line, *side) for side in zip(("keeper_", ""), ids, strict=True)]
        doubtful = [each for each in sides if fingerprint(each) not in line.fingerprint]
        if any(not d.text or "…" in (d.text[0], d.text[-1]) for d in doubtful):
            raise InputError(f"{line.origin}: this row does not hold both texts whole. {_ADVICE}")
        inexact += bool(doubtful and line.fingerprint)
        pairs.append(Labelled(line.own.id, sides[0], sides[1], line.kind in REMOVING))
    if inexact:
        log.warning("%d pairs are judged without their titles or markup. %s", inexact, _ADVICE)
    return pairs


def _labels(decisions: Any) -> list[Line]:
    return [line for line in read_decisions(decisions) if line.kind != "undo"]


def _quoted(line: Line, prefix: str, name: str) -> Document:
    record = {role: line.record.get(prefix + role) or "" for role in ("title", "text")}
    return Document(record, id=name, text=str(record["text"]))
