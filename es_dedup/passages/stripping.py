"""Taking out of each text the lines that many distinct documents repeat."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from es_dedup.documents import Document, Record, paths_in, value_at
from es_dedup.errors import SettingsError, spelled
from es_dedup.keys import starts_of
from es_dedup.methods.base import Options
from es_dedup.methods.exact import Exact
from es_dedup.passages import repeats
from es_dedup.passages.cutting import Cutter
from es_dedup.passages.lines import Tally, pieces_of, shown_text, tally
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Progress, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.parallel import batched, default_workers, map_ahead
from es_dedup.support.spool import Spool
from es_dedup.text.markup import FILLER

MIN_DOCUMENTS = 10

_HELD_CHARACTERS, _RECORD_WEIGHT = 100_000_000, 300
_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 4000, 250_000


@dataclass(slots=True)
class Cut:
    """A line or a sentence that was taken out, as it first stood."""

    text: str
    count: int  # how often
    first: str  # the id of the first document that lost it

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Counts:
    documents: int = 0
    changed: int = 0
    characters: int = 0  # that were cut
    spared: int = 0  # texts left whole, as nothing would have been left of them
    emptied: int = 0  # texts of which nothing is left, under `keep_first`
    structured: int = 0  # documents with a chat or a list for a text, which is left whole


class Stripper:
    """Reads all the records, since the last may make a line of the first boilerplate.

    With `keep_first`, any repeated passage goes, except where it first stands.
    """

    def __init__(
        self,
        records: Records,
        settings: Settings | None = None,
        *,
        min_documents: int | None = None,
        keep_first: bool = False,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
        **changes: Any,
    ) -> None:
        if min_documents is not None and keep_first:
            raise SettingsError(
                f"{spelled('keep_first', True)} takes no {spelled('min_documents')}"
            )
        if min_documents is not None and min_documents < 2:
            raise SettingsError(f"{spelled('min_documents')} is 2 or more; got {min_documents}")
        settings = resolve(settings, changes)
        self._keep_first, self._progress = keep_first, progress
        self._batches: Spool[list[Document]] = Spool(_HELD_CHARACTERS)
        self.counts = Counts()
        self._cuts: dict[int, Cut] = {}
        intake = Intake(settings, Exact(1.0, Options()), on_reject)
        pieces, counts = self._read(intake.numbered(records), settings.workers or default_workers())
        intake.require_named()
        self._starts = starts_of(counts)  # of each document's pieces
        self._keys, self._sizes = pieces.keys, pieces.sizes
        if keep_first:
            self._grades = repeats.later_copies(pieces)
        else:
            owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
            self._grades = repeats.boilerplate(pieces, owners, min_documents, MIN_DOCUMENTS)

    def edits(self) -> Iterator[tuple[Document, Record]]:
        """Each document in input order, with the new value of each field that changes."""
        self.counts, self._cuts = Counts(len(self._starts) - 1), {}
        suspects = set(
            (self._starts.searchsorted(np.flatnonzero(self._grades), "right") - 1).tolist()
        )
        for position, document in enumerate(chain.from_iterable(self._batches)):
            self.counts.structured += _is_structured(document)
            changed = self._edited(document, position) if position in suspects else {}
            self.counts.changed += bool(changed)
            yield document, changed
            self._progress("Stripping", 1, self.counts.documents)

    @property
    def cuts(self) -> list[Cut]:
        """What `edits` has taken out, the most frequent first."""
        return sorted(self._cuts.values(), key=lambda cut: -cut.count)

    def _read(self, documents: Iterator[Document], workers: int) -> tuple[Tally, Sequence[int]]:
        def measured(some: list[Document]) -> tuple[list[Document], list[int], Tally]:
            pieces, counts = [], []
            for document in some:
                texts = _texts(document).values()
                own = [p for text in texts for p in pieces_of(shown_text(text), self._keep_first)]
                pieces += own
                counts.append(len(own))
            return some, counts, tally(pieces)

        tallies, counts = [tally([])], array("q")
        batches = batched(documents, _BATCH_DOCUMENTS, lambda d: len(d.text), _BATCH_CHARACTERS)
        for some, own, tallied in map_ahead(measured, batches, workers):
            self._batches.append(some, sum(len(each.text) + _RECORD_WEIGHT for each in some))
            counts.extend(own)
            tallies.append(tallied)
            self._progress("Reading", len(some))
        return Tally(*map(np.concatenate, zip(*tallies, strict=True))), counts

    def _edited(self, document: Document, position: int) -> Record:
        record, at = document.record, int(self._starts[position])
        for path, text in _texts(document).items():
            end = at + len(pieces_of(shown_text(text), self._keep_first))
            if (left := self._stripped(text, slice(at, end), document.id)) is not text:
                record = _with_value(record, path, left)
            at = end
        return {name: value for name, value in record.items() if value is not document.record[name]}

    def _stripped(self, text: str, own: slice, name: str) -> str:
        if not self._grades[own].any():
            return text
        cutter = Cutter(
            text, self._sizes[own].tolist(), self._grades[own].tolist(), self._keep_first
        )
        if not (going := cutter.chosen()):
            return text
        if not self._keep_first and cutter.would_empty(going):
            self.counts.spared += 1
            return text
        for piece in going:
            key = int(self._keys[own.start + piece.number])
            if key not in self._cuts:
                self._cuts[key] = Cut(cutter.shown(piece).replace(FILLER, ""), 0, name)
            self._cuts[key].count += 1
        left = cutter.without(going)
        self.counts.characters += len(text) - len(left)
        self.counts.emptied += not left
        return left


@dataclass(frozen=True)
class Stripped:
    """What `strip` returns."""

    records: list[Any] = field(repr=False)  # all of them, strings or mappings, in input order
    cuts: list[Cut] = field(repr=False)
    counts: Counts


def strip(records: Records, settings: Settings | None = None, **more: Any) -> Stripped:
    """The records without their boilerplate. Those that were given are not changed.

    Further keyword arguments are those of `Stripper`, which can also hand them on one by one.
    """
    stripper = Stripper(records, settings, **more)
    edited = [
        Document({**document.record, **changed}, document.fields) if changed else document
        for document, changed in stripper.edits()
    ]
    return Stripped([document.given for document in edited], stripper.cuts, stripper.counts)


def _texts(document: Document) -> dict[str, str]:
    """The text fields that hold one string, by path."""
    record, joined = document.record, document.fields.text
    if type(text := record.get(joined)) is str:
        return {joined: text}
    values = {path: value_at(record, path) for path in paths_in(record, joined)}
    return {path: value for path, value in values.items() if isinstance(value, str)}


def _is_structured(document: Document) -> bool:
    record, joined = document.record, document.fields.text
    if type(record.get(joined)) is str:
        return False
    return any(isinstance(value_at(record, p), list | Mapping) for p in paths_in(record, joined))


def _with_value(record: Record, path: str, value: str) -> Record:
    if path in record:
        return {**record, path: value}
    name = next(
        name
        for name, inner in record.items()
        if path.startswith(f"{name}.")
        and isinstance(inner, Mapping)
        and isinstance(value_at(inner, path[len(name) + 1 :]), str)
    )
    return {**record, name: _with_value(record[name], path[len(name) + 1 :], value)}
