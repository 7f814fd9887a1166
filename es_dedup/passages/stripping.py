"""Taking out of each text the lines that many distinct documents repeat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document, Record, Rejected, paths_in, value_at
from es_dedup.errors import SettingsError, spelled
from es_dedup.files import KeptOutput
from es_dedup.files.columns import stem
from es_dedup.files.shards import Run, rows_in
from es_dedup.keys import Hashes, Ints, starts_of
from es_dedup.passages import repeats
from es_dedup.passages.cutting import Cutter
from es_dedup.passages.edges import Edges, running_lines
from es_dedup.passages.going import boilerplate, may_lose_some, passages, would_empty
from es_dedup.passages.lines import Spans, Tally, pieces_of, shown_text, spans_of, tally
from es_dedup.passages.scanning import Batch, Job, Scan, chunks
from es_dedup.records.intake import OnReject, Records
from es_dedup.results import Progress, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.shelf import Shelf
from es_dedup.support.tasks import Tasks
from es_dedup.text.markup import FILLER

MIN_DOCUMENTS = 10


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
        work_dir: str | Path | None = None,
        ray: str | None = None,
        **changes: Any,
    ) -> None:
        if min_documents is not None and keep_first:
            raise SettingsError(
                f"{spelled('keep_first', True)} takes no {spelled('min_documents')}"
            )
        if min_documents is not None and min_documents < 2:
            raise SettingsError(f"{spelled('min_documents')} is 2 or more; got {min_documents}")
        settings = resolve(settings, changes)
        settings = _less_ignored(settings)
        self._keep_first, self._progress = keep_first, progress
        self._tasks = Tasks(settings.workers, ray=ray, work_dir=work_dir)
        self._scan = Scan(records, settings, self._tasks)
        self.counts = Counts()
        self._cuts: dict[int, Cut] = {}
        with self._tasks:
            batches = list(self._scan.batches(Job(_measure), keep_first, on_reject, progress))
        found: list[_Measured] = [batch.found for batch in batches]
        self._structured = sum(each.structured for each in found)
        counts = np.concatenate([np.empty(0, np.int64), *(each.counts for each in found)])
        pieces = _joined([each.pieces for each in found])
        firsts = accumulate((len(each.pieces.keys) for each in found), initial=0)
        running = [n + at for each, n in zip(found, firsts, strict=False) for at in each.running]
        self._batches = [batch._replace(found=None) for batch in batches]
        del batches, found, firsts  # grading needs their memory
        if keep_first:
            grades = repeats.later_copies(pieces)
        else:
            owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
            grades = repeats.boilerplate(pieces, owners, min_documents, MIN_DOCUMENTS)
            grades[running] = repeats.RUNNING
        self._graded = _Graded(starts_of(counts), pieces.keys, pieces.sizes, grades)

    def edits(self) -> Iterator[tuple[Document, Record]]:
        """Each document in input order, with the new value of each field that changes."""
        with self._tasks:
            for batch, runs in zip(self._batches, self._runs(), strict=True):
                changes = (changed for _, changed in rows_in(runs))
                yield from zip(self._scan.documents(batch), changes, strict=True)

    def write(self, kept: KeptOutput | None, rejected: Sequence[Rejected] = ()) -> None:
        """All the records, stripped. With no output, only `counts` and `cuts` are found."""
        if kept and not kept.needs_only_lines:
            kept.write_fates(self.edits(), rejected)
            return
        with self._tasks:
            runs = [run for own in self._runs() for run in own]
            if kept:
                kept.write_runs(runs, self._tasks)

    @property
    def cuts(self) -> list[Cut]:
        """What `edits` has taken out, the most frequent first."""
        return sorted(self._cuts.values(), key=lambda cut: -cut.count)

    def _runs(self) -> Iterator[list[Run]]:
        """For each batch, its records' changes."""
        sizes = [batch.size for batch in self._batches]
        self.counts, self._cuts = Counts(sum(sizes), structured=self._structured), {}
        bounds = pairwise(starts_of(sizes).tolist())
        jobs = zip(self._batches, (self._graded.of(*each) for each in bounds), strict=True)
        done = self._tasks.map(_edit, jobs, self._keep_first, self._tasks.shelf)
        for size, (runs, counts, cuts) in zip(sizes, done, strict=True):
            for name in (each.name for each in fields(Counts)):
                setattr(self.counts, name, getattr(self.counts, name) + getattr(counts, name))
            for key, cut in cuts.items():
                self._cuts.setdefault(key, replace(cut, count=0)).count += cut.count
            self._progress("Stripping", size, self.counts.documents)
            yield runs


class _Measured(NamedTuple):
    counts: Ints  # of each document's pieces
    pieces: Tally
    running: list[int]  # the pieces that are a head or foot of their text's pages
    structured: int


class _Graded(NamedTuple):
    """n documents with k pieces."""

    starts: Ints  # (n + 1,) of each document's pieces
    keys: Hashes  # (k,)
    sizes: NDArray[np.float32]  # (k,)
    grades: repeats.Grades  # (k,)

    def of(self, first: int, end: int) -> "_Graded":
        """The documents at these positions."""
        own = slice(self.starts[first], self.starts[end])
        starts = self.starts[first : end + 1] - own.start
        return _Graded(starts, self.keys[own], self.sizes[own], self.grades[own])


def _measure(documents: list[Document], keep_first: bool) -> _Measured:
    tallies, counts, running, done = [], [], [], 0
    for some in chunks(documents):
        pieces: list[str] = []
        edges = Edges(pieces)
        for document in some:
            first = len(pieces)
            for text in _texts(document).values():
                start = len(pieces)
                pieces += pieces_of(shown_text(text), keep_first)
                if not keep_first:
                    if "\f" in text:
                        running += [done + start + at for at in running_lines(pieces[start:])]
                    edges.add(start, len(pieces), document.title)
            counts.append(len(pieces) - first)
        edges.finish()
        tallies.append(tally(pieces))
        done += len(pieces)
    structured = sum(map(_is_structured, documents))
    return _Measured(np.array(counts), _joined(tallies), running, structured)


def _joined(tallies: list[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*tallies or [tally([])], strict=True)))


def _edit(
    job: tuple[Batch, _Graded], keep_first: bool, shelf: Shelf
) -> tuple[list[Run], Counts, dict[int, Cut]]:
    """A task. Only the documents that may lose a piece are read again."""
    batch, graded = job
    editor = _Editor(graded, keep_first)
    suspects = may_lose_some(graded.starts, graded.sizes, graded.grades)
    firsts = starts_of([len(lines) for _, lines in batch.places])
    changes: list[dict[int, Record]] = [{} for _ in batch.places]
    for position, document in zip(suspects.tolist(), batch.corpus.take(suspects), strict=True):
        if changed := editor.edited(document, position):
            editor.counts.changed += 1
            run = int(firsts.searchsorted(position, "right")) - 1
            changes[run][position - firsts.item(run)] = changed
    runs = [
        Run(source, lines, shelf.put(own) if own else None)
        for (source, lines), own in zip(batch.places, changes, strict=True)
    ]
    return runs, editor.counts, editor.cuts


class _Editor:
    def __init__(self, graded: _Graded, keep_first: bool) -> None:
        self._starts, self._keys, self._sizes, self._grades = graded
        self._keep_first = keep_first
        self.counts = Counts()
        self.cuts: dict[int, Cut] = {}

    def edited(self, document: Document, position: int) -> Record:
        record, at = document.record, int(self._starts[position])
        for path, text in _texts(document).items():
            spans = spans_of(shown_text(text), self._keep_first)
            own, at = slice(at, at + len(spans)), at + len(spans)
            if (left := self._stripped(text, spans, own, document)) is not text:
                record = _with_value(record, path, left)
        return {name: value for name, value in record.items() if value is not document.record[name]}

    def _stripped(self, text: str, spans: Spans, own: slice, document: Document) -> str:
        if not self._grades[own].any():
            return text
        sizes, grades = self._sizes[own].tolist(), self._grades[own].tolist()
        cutter = Cutter(text, spans, sizes, grades)
        going = passages(cutter) if self._keep_first else boilerplate(cutter, document.title)
        if not going:
            return text
        if not self._keep_first and would_empty(cutter, going):
            self.counts.spared += 1
            return text
        for piece in going:
            key = int(self._keys[own.start + piece.number])
            if key not in self.cuts:
                self.cuts[key] = Cut(cutter.shown(piece).replace(FILLER, ""), 0, document.id)
            self.cuts[key].count += 1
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


def _less_ignored(settings: Settings) -> Settings:
    """A field that is to be left stays as it is, even if it is named among the texts."""
    ignored = set(map(stem, settings.ignore_fields or ()))
    paths = [path for path in (settings.text_field or "").split(",") if stem(path) not in ignored]
    if not paths:
        raise SettingsError(f"{spelled('text_field', settings.text_field)} is also to be ignored")
    return settings.overridden({"text_field": ",".join(paths) or None})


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
