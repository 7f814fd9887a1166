"""Writing one input again in its own format, less some records or with other values."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import Context
from itertools import count, repeat
from pathlib import Path
from typing import IO, NamedTuple

from es_dedup.documents import Record
from es_dedup.files import columnar_editing, delimited, json_editing, storage, texts
from es_dedup.files.atomic import atomic_output
from es_dedup.files.editing import Staying, open_copy
from es_dedup.files.formats import COLUMNAR, PACKED, WHOLE_FILES, split_name
from es_dedup.files.inputs import Input
from es_dedup.files.source import Source
from es_dedup.files.streams import open_seekable
from es_dedup.files.writing import open_output
from es_dedup.support.shelf import Held


class Run(NamedTuple):
    """Some records of one file that stay. It pickles, with their new values left on a shelf."""

    source: str
    lines: Sequence[int]
    changes: Held[Mapping[int, Record]] | None = None  # by position in `lines`


class Shard(NamedTuple):
    """An input and its output. It pickles, so any process can write it."""

    given: Input
    how: Source
    target: str | Path
    added: Mapping[str, str]  # further columns, with Arrow's types
    rewrites: bool  # a Word or PDF file is written as its text

    def write(self, rows: Iterable[tuple[int, Record]]) -> None:
        """`rows` are the lines of the records that stay, ascending, each with its changes."""
        staying = Staying(rows)
        if self.given.kind in WHOLE_FILES:
            self._write_whole(staying)
            return
        with open_output(self.target) as file:
            self.given.check_unchanged()
            self._copy(self.how.of(self.given), file, staying)
            self.given.check_unchanged()
            staying.check_taken(self.given.name)

    def append(self, file: IO[bytes], rows: Iterable[tuple[int, Record]]) -> None:
        """These lines of JSON, in a file that other inputs share."""
        json_editing.append(self.how.of(self.given), file, staying := Staying(rows))
        self.given.check_unchanged()
        staying.check_taken(self.given.name)

    def _copy(self, source: Source, file: IO[bytes], staying: Staying) -> None:
        kind = self.given.kind
        if kind in COLUMNAR:
            columnar_editing.copy(source.name, kind, file, staying, self.added)
        elif kind in ("csv", "tsv"):
            delimited.copy(source, "," if kind == "csv" else "\t", file, staying, list(self.added))
        elif kind == "lines":
            texts.copy_lines(source, file, staying)
        else:
            json_editing.copy(source, file, staying)

    def _write_whole(self, staying: Staying) -> None:
        if (changes := staying.take(1)) is None:
            return
        self.given.check_unchanged()
        source = self.how.of(self.given)
        if self.rewrites and self.given.kind in PACKED:
            text = changes["text"] if changes else texts.text_of(source, self.given.kind)[0]
            with open_output(self.target) as file:
                file.write(text.encode())
        elif changes:
            with open_output(self.target) as file, open_copy(source, file) as (_, output):
                output.write(changes["text"])
        elif self.given.status and split_name(self.target)[1] == split_name(source.name)[1]:
            with storage.open_input(source.name) as given, atomic_output(self.target) as file:
                shutil.copyfileobj(given, file)
        else:
            with open_seekable(source.name) as unpacked, open_output(self.target) as file:
                shutil.copyfileobj(unpacked, file)


Job = tuple[Shard, Sequence[Run]]


def write_runs(jobs: Iterable[Job]) -> None:
    for shard, runs in jobs:
        shard.write(rows_in(runs))


def write_in_draft(jobs: Iterable[Job]) -> None:
    """A task. A forked worker must not hold its files back for its parent's `outputs_together`."""
    Context().run(write_runs, jobs)


def rows_in(runs: Iterable[Run]) -> Iterator[tuple[int, Record]]:
    for _, lines, held in runs:
        changes = held.get() if held else {}
        yield from zip(lines, map(changes.get, count(), repeat({})), strict=False)
