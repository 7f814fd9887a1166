"""Ids for an index, where an id replaces what is stored and must be alike on each run."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby

from rapidfuzz.distance import Indel

from es_dedup.documents import Document, FileRecord, path_id
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import batched

Stored = Callable[[Collection[str]], Mapping[str, Document]]

MAX_ID_BYTES = 512  # OpenSearch's limit
_FILES, _FILE_CHARACTERS = 500, 4_000_000  # looked up at a time
_HELD_IDS = 30_000
_SAMPLE, _EDITED = 20_000, 0.8


class Seen:
    """The ids of a run. Many go to a private database, so memory does not grow with them."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[str, int, int]] = {}
        self._database: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._database:
            self._database.close()

    def earlier(self, name: str, document: Document) -> tuple[str, int, int] | None:
        """Note an id. If it is not new: the file and line that had it first, and how many did."""
        found = self._held.get(name) or self._look_up(name)
        source, line, times = found or (document.source, document.line, 0)
        self._held[name] = source, line, times + 1
        if len(self._held) > _HELD_IDS:
            self._put_away()
        return found

    def _look_up(self, name: str) -> tuple[str, int, int] | None:
        asked = "SELECT source, line, times FROM seen WHERE id = ?"
        row = self._database and self._database.execute(asked, (name,)).fetchone()
        return (os.fsdecode(row[0]), row[1], row[2]) if row else None

    def _put_away(self) -> None:
        if not self._database:
            self._database = sqlite3.connect("", check_same_thread=False)
            self._database.execute(
                "CREATE TABLE seen (id PRIMARY KEY, source, line, times) WITHOUT ROWID"
            )
        rows = ((name, os.fsencode(each[0]), *each[1:]) for name, each in self._held.items())
        self._database.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?, ?, ?)", rows)
        self._held = {}


def made_id(document: Document) -> str:
    """For a record that has none: from its file and its content."""
    record = getattr(document.record, "identity", document.record)
    return digest(os.fsencode(_full_path(document.source)) + encode(record))


def scoped_id(document: Document) -> str:
    """Its id behind its file's full path, which no record of another file can have."""
    if document.source in ("", "-") or type(document.record) is FileRecord:
        return document.id
    prefix = f"{path_id(_full_path(document.source))}:"
    return prefix + document.id.removeprefix(prefix)


def told_apart(documents: Iterable[Document], stored: Stored | None) -> Iterator[Document]:
    """A whole file is named by its path as given, or by its full path if another file has that."""
    for is_file, run in groupby(documents, lambda document: type(document.record) is FileRecord):
        if not is_file:
            yield from run
            continue
        for files in batched(run, _FILES, lambda file: len(file.text), _FILE_CHARACTERS):
            for file in files:
                file.owner = path_id(_full_path(file.source))
            names = {name for file in files for name in (file.id, _long_id(file))}
            held = stored(names) if stored else {}
            for file in files:
                if _long_id(file) in held or (file.id in held and _is_other(file, held[file.id])):
                    file.id = _long_id(file)
            yield from files


def _long_id(file: Document) -> str:
    whole = file.owner.encode()
    return file.owner if len(whole) <= MAX_ID_BYTES else digest(whole)


def _is_other(file: Document, stored: Document) -> bool:
    if not stored.owner:  # an older index, or one filled from an export, knows no paths
        similarity = Indel.normalized_similarity(file.text[:_SAMPLE], stored.text[:_SAMPLE])
        return similarity < _EDITED
    has_moved = file.text == stored.text and not os.path.exists(stored.owner)
    return file.owner != stored.owner and not has_moved


def _full_path(source: str) -> str:
    return _resolved(source, os.getcwd()) if source else source


@lru_cache(maxsize=64)
def _resolved(source: str, working_folder: str) -> str:
    """A program may change its folder between two runs."""
    path = os.path.join(working_folder, source)
    return os.path.realpath(path) if os.path.exists(path) else source
