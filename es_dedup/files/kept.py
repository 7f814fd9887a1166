"""Where the kept records go: one file, or a folder with a file for each input."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path

from es_dedup.documents import Document, Record, Rejected
from es_dedup.errors import InputError, spelled
from es_dedup.files import columnar
from es_dedup.files.atomic import atomic_folder
from es_dedup.files.data_sets import copy_description
from es_dedup.files.formats import COLUMNAR, EXTENSIONS, WHOLE_FILES, split_name
from es_dedup.files.inputs import Input, Paths, as_whole, find_inputs
from es_dedup.files.merging import Extended
from es_dedup.files.office.sheets import Place, SheetRecord, file_of
from es_dedup.files.streams import open_stream
from es_dedup.files.writing import (
    check_folder,
    check_outputs,
    open_output,
    output_format,
    write_extended,
)
from es_dedup.results import Result

log = logging.getLogger("es_dedup")

_PACKED = ("docx", "pdf")

Fate = tuple[
    Document, Record | None
]  # with the fields to add or replace, or None if it is left out


class KeptOutput:
    """Writes a result's records as close to their inputs as the output's format allows.

    Make it before reading `inputs`: it refuses at once what could not be written. A `path` that is
    a folder, or ends in a slash, gets a file for each input. Give `rewrites` if texts will be
    replaced: a Word or PDF file is then written as text, and a text file in its own `encoding`.
    """

    def __init__(
        self,
        path: str | Path,
        inputs: Paths,
        *,
        format: str | None = None,
        mark: bool = False,
        source_field: str | None = None,
        rewrites: bool = False,
        encoding: str | None = None,
    ) -> None:
        self._rewrites, self._encoding = rewrites, encoding
        self._path, self._mark, self._source_field = path, mark, source_field
        self._added = {source_field: "string"} if source_field else {}  # with Arrow's types
        self._added |= {"dedup.group": "string", "dedup.keeper": "bool"} if mark else {}
        self._inputs = find_inputs(inputs, format, warn=False)
        if rewrites and format is None:
            self._inputs = list(map(as_whole, self._inputs))
        self._states = {each.name: _state(each.name) for each in self._inputs}
        self._places: dict[str, Path] = {}  # for each input, in the output folder
        given = list(dict.fromkeys(each.folder or each.name for each in self._inputs))
        if str(path).endswith(("/", os.sep)) or os.path.isdir(path):
            self._places = _mirrored(self._inputs, rewrites)
            check_folder(path, given, self._places.values())
            kinds = {each.kind for each in self._inputs}
        elif self._copies_workbook() or self._is_one_text():
            check_outputs(given, [], others=[path])
            kinds = {self._inputs[0].kind}
        else:
            check_outputs(given, [path])
            kinds = {output_format(path)}
        if (mark or source_field) and kinds & {"lines", *WHOLE_FILES}:
            raise InputError(
                f"{spelled('mark' if mark else 'source_field')} adds fields, which a text, Word "
                "or PDF file cannot hold. Write one .jsonl or .csv file"
            )

    @property
    def files(self) -> list[str | Path]:
        """What it may write into folders that exist, where other outputs could be too."""
        files = (Path(self._path, place) for place in self._places.values())
        return [file for file in files if file.parent.is_dir()] if self._places else [self._path]

    def write(self, result: Result, rejected: Sequence[Rejected] = ()) -> None:
        """Rows that were `rejected` are taken out of a workbook too."""
        keepers: Iterable[Extended] = ((each, {}) for each in result.keepers())
        self.write_fates(self._fates(result), rejected, None if self._added else keepers)

    def write_fates(
        self,
        fates: Iterable[Fate],
        rejected: Sequence[Rejected] = (),
        staying: Iterable[Extended] | None = None,
    ) -> None:
        """`write` for a stream in input order. `staying` is a quicker way to those that stay."""
        if self._places:
            self._write_folder(fates, rejected)
        elif self._copies_workbook():
            self._copy_workbook(self._inputs[0].name, self._path, fates, rejected)
        elif self._is_one_text():
            for document, added in _staying(fates):
                self._write_text(self._inputs[0], self._path, {**document.record, **added}["text"])
        else:
            kind = output_format(self._path)
            if kind == "xlsx" and any(each.kind in ("xlsx", "xls") for each in self._inputs):
                log.warning(
                    "%s holds the cells' values. Links, comments and formats stay only where an "
                    ".xlsx file is written by itself, as it is into a folder",
                    self._path,
                )
            write_extended(self._path, kind, staying or _staying(fates))

    def _fates(self, result: Result) -> Iterator[Fate]:
        for document, keeper in result.placed():
            added: dict[str, object] = {}
            if field := self._source_field:
                if field in document.record:
                    raise InputError(
                        f"{document.origin} has a field {field!r} already. "
                        f"Give {spelled('source_field')} another name"
                    )
                added[field] = document.source
            if self._mark:
                added["dedup.group"] = result.name_of(keeper or document)
                added["dedup.keeper"] = keeper is None
            yield document, added if self._mark or keeper is None else None

    @property
    def keeps_markup(self) -> bool:
        """Is an HTML file written as one, so that its text must be read with its tags?"""
        return bool(self._places) or self._is_one_text()

    def _is_one_text(self) -> bool:
        (name, kind, *_), *others = self._inputs
        is_text = EXTENSIONS.get(split_name(self._path)[0]) in ("lines", "text", "html")
        return self._rewrites and is_text and kind in WHOLE_FILES and not others and name != "-"

    def _copies_workbook(self) -> bool:
        (name, kind, *_), *others = self._inputs
        extension, compression = split_name(self._path)
        fits = extension in (".xlsx", ".xlsm") and extension in (".xlsx", split_name(name)[0])
        return kind == "xlsx" and fits and not (others or compression) and os.path.isfile(name)

    def _write_folder(self, every: Iterable[Fate], rejected: Sequence[Rejected]) -> None:
        by_file = groupby(every, lambda fate: file_of(fate[0]))
        name, fates = next(by_file, (None, iter(())))
        with atomic_folder(self._path, self._places.values()) as draft:
            for each in self._inputs:
                (target := draft / self._places[each.name]).parent.mkdir(
                    parents=True, exist_ok=True
                )
                self._write_one(each, target, fates if name == each.name else [], rejected)
                if name == each.name:
                    name, fates = next(by_file, (None, iter(())))
                if each.kind == "arrow":
                    copy_description(each, target, self._added)
            if name is not None:
                raise InputError(f"the result has records of {name!r}, which is not an input here")

    def _write_one(
        self, given: Input, target: Path, fates: Iterable[Fate], rejected: Sequence[Rejected]
    ) -> None:
        name, kind, *_ = given
        rest = iter(fates)
        first = list(islice(rest, 1))
        rows = _staying(fates := chain(first, rest))
        if kind == "xlsx":
            self._copy_workbook(name, target, fates, rejected)
        elif kind in COLUMNAR:
            self._check_unchanged(name)
            with open_output(target) as file:
                columnar.copy(
                    name, kind, file, {row.line: added for row, added in rows}, self._added
                )
        elif kind in WHOLE_FILES:
            for document, added in rows:
                self._check_unchanged(name)
                if added or (self._rewrites and kind in _PACKED):
                    self._write_text(given, target, {**document.record, **added}["text"])
                else:
                    shutil.copyfile(name, target)
        else:
            if kind == "json" and first and first[0][0].raw:
                kind = "jsonl"
            header = [*first[0][0].record, *self._added] if first else []
            write_extended(target, "xlsx" if kind == "xls" else kind, rows, header)

    def _write_text(self, given: Input, target: str | Path, text: str) -> None:
        encoding = "utf-8"
        if given.kind not in _PACKED:
            with open_stream(given.name, self._encoding) as stream:
                encoding = stream.encoding
        with open_output(target) as file:
            file.write(text.encode(encoding))

    def _copy_workbook(
        self, name: str, target: str | Path, fates: Iterable[Fate], rejected: Sequence[Rejected]
    ) -> None:
        from es_dedup.files.office import copying

        self._check_unchanged(name)
        edits: dict[Place, copying.Edit] = defaultdict(lambda: copying.Edit(set(), {}))
        records = ((document.record, added) for document, added in fates)
        for record, added in chain(records, ((bad.content, None) for bad in rejected)):
            if isinstance(record, SheetRecord) and record.place.file == name:
                if added is None:
                    edits[record.place].removed.add(record.row)
                elif added:
                    edits[record.place].added[record.row] = added
        with open_output(target) as file:
            copying.copy(name, file, edits, macros=split_name(target)[0] == ".xlsm")

    def _check_unchanged(self, name: str) -> None:
        if _state(name) != self._states[name]:
            raise InputError(f"{name} changed during the run, so nothing was written")


def _staying(fates: Iterable[Fate]) -> Iterator[Extended]:
    return ((document, added) for document, added in fates if added is not None)


def _state(name: str) -> tuple[int, int] | None:
    if not os.path.isfile(name):
        return None
    status = os.stat(name)
    return status.st_size, status.st_mtime_ns


def _mirrored(inputs: Sequence[Input], rewrites: bool) -> dict[str, Path]:
    """Each input's path below the folder that holds them all."""
    for each in inputs:
        if each.name == "-" or not os.path.isfile(each.name):
            raise InputError(f"a folder gets a file for each input, and {each.name} is no file")
    homes = (os.path.abspath(each.folder or os.path.dirname(each.name)) for each in inputs)
    root = os.path.commonpath(list(homes))
    places: dict[Path, str] = {}
    for name, kind, *_ in inputs:
        place = Path(os.path.relpath(name, root))
        if kind == "xls":  # which is only read
            place = (place.with_suffix("") if split_name(name)[1] else place).with_suffix(".xlsx")
        elif rewrites and kind in _PACKED:
            place = place.with_name(f"{place.name}.txt")
        if places.setdefault(place, name) != name:
            raise InputError(f"{places[place]} and {name} would both be written as {place}")
    return {name: place for place, name in places.items()}
