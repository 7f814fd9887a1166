"""Where the kept records go: one file, or a folder with a file for each input."""

import logging
import os
import posixpath
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path, PurePosixPath

from es_dedup.documents import Document, Record, Rejected
from es_dedup.errors import InputError, spelled
from es_dedup.files import columnar, storage
from es_dedup.files.atomic import atomic_folder, outputs_together
from es_dedup.files.columns import DocumentColumns, PlainSettings
from es_dedup.files.data_sets import copy_descriptions
from es_dedup.files.formats import COLUMNAR, EXTENSIONS, PACKED, WHOLE_FILES, split_name
from es_dedup.files.inputs import Input, Paths, as_whole, find_inputs
from es_dedup.files.json_files import has_utf8_lines, is_one_a_line
from es_dedup.files.merging import Extended
from es_dedup.files.office.sheets import Place, SheetRecord, file_of
from es_dedup.files.pipes import Pipe
from es_dedup.files.reading import Reading
from es_dedup.files.shards import Run, Shard, rows_in, write_in_draft, write_runs
from es_dedup.files.source import Source
from es_dedup.files.targets import check_folder, check_outputs
from es_dedup.files.writing import open_output, output_format, write_extended
from es_dedup.results import Result
from es_dedup.support.parallel import batched
from es_dedup.support.tasks import Tasks

log = logging.getLogger("es_dedup")

_WORKBOOKS = ("xlsx", "xls")
_PLACES = 100_000
_TASK_FILES, _TASK_BYTES = 100, 1 << 20  # small files share a task

# With the fields to add or replace, or None if it is left out.
Fate = tuple[Document, Record | None]


class KeptOutput:
    """Writes a result's records as close to their inputs as the output's format allows.

    Make it before reading `inputs`: it refuses at once what could not be written. They are paths,
    or better what `read_documents` returned, which knows its encoding. A `path` that is a folder,
    or ends in a slash, gets a file for each input. Give `rewrites` if texts will be replaced: a
    Word or PDF file is then written as text.
    """

    def __init__(
        self,
        path: str | Path,
        inputs: Paths | Reading,
        *,
        format: str | None = None,
        mark: bool = False,
        source_field: str | None = None,
        rewrites: bool = False,
    ) -> None:
        self._path, self._mark, self._source_field = path, mark, source_field
        self._rewrites = rewrites
        self._added = {source_field: "string"} if source_field else {}  # with Arrow's types
        self._added |= {"dedup.group": "string", "dedup.keeper": "bool"} if mark else {}
        self._reading = None
        if isinstance(inputs, Reading):
            self._inputs, self._reading = list(inputs.inputs), inputs
        else:
            found = find_inputs(inputs, format, warn=False)
            self._inputs = list(map(as_whole, found)) if rewrites and format is None else found
        self._places: dict[Input, str] = {}  # in the output folder
        self._is_copy = False  # of the only input
        given = list(dict.fromkeys(each.folder or each.name for each in self._inputs))
        kinds = {each.kind for each in self._inputs}
        if str(path).endswith(("/", os.sep)) or storage.is_folder(path):
            self._places = _mirrored(self._inputs, rewrites)
            check_folder(path, given, self._places.values())
        elif len(self._inputs) == 1 and self._can_copy(self._inputs[0]):
            self._is_copy = True
            check_outputs(given, [], others=[path])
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
        if not self._places:
            return [self._path]
        files = (storage.below(self._path, place) for place in self._places.values())
        return [each for each in files if storage.is_remote(each) or Path(each).parent.is_dir()]

    @property
    def copies(self) -> bool:
        """Is each input written in its own format? Then HTML must be read with its tags."""
        return self._is_copy or bool(self._places)

    def write(self, result: Result, rejected: Sequence[Rejected] = ()) -> None:
        """Rows that were `rejected` are taken out of a workbook too."""
        if self._mark and result.story_positions is not None:
            self._added["dedup.story"] = "string"
        if self.needs_only_lines:
            self.write_runs(_runs(result), result.tasks)
        elif self._added or self.copies:
            self.write_fates(self._fates(result), rejected)
        else:
            self._convert((each, {}) for each in result.keepers())

    @property
    def is_piped(self) -> bool:
        """Then whatever is read before `write_fates` takes it waits on disk."""
        return not all(each.status for each in self._inputs)

    @cached_property
    def needs_only_lines(self) -> bool:
        """Is it enough to know which lines stay? Then no document is read back."""
        if self._added or self._reading is None:
            return False
        if self.copies:
            return not any(each.kind in _WORKBOOKS for each in self._inputs)
        how = self._reading.how
        return output_format(self._path) == "jsonl" and all(
            each.status and each.kind in ("jsonl", "json") and has_utf8_lines(how.of(each))
            for each in self._inputs
        )

    def write_runs(self, runs: Iterable[Run], tasks: Tasks) -> None:
        """`write` where it `needs_only_lines`. A folder's files are written by tasks."""
        by_name: dict[str, list[Run]] = {each.name: [] for each in self._inputs}
        for run in runs:
            if run.source not in by_name:
                raise _no_input(run.source)
            by_name[run.source].append(run)
        if not self.copies:
            with open_output(self._path) as file:
                for given in self._inputs:
                    self._shard(given, self._path).append(file, rows_in(by_name[given.name]))
            return
        with self._targets() as targets:
            jobs = [(self._shard(each, path), by_name[each.name]) for each, path in targets.items()]
            if self._is_copy:  # it waits in this process for the other outputs
                write_runs(jobs)
                return
            some = batched(jobs, _TASK_FILES, lambda job: job[0].given.size, _TASK_BYTES)
            with tasks:
                list(tasks.map(write_in_draft, list(some), remember=False))

    def write_fates(self, fates: Iterable[Fate], rejected: Sequence[Rejected] = ()) -> None:
        """`write` for a stream in input order."""
        if not self.copies:
            self._convert(_staying(fates))
            return
        by_file = groupby(fates, lambda fate: file_of(fate[0]))
        name, own = next(by_file, (None, iter(())))
        with self._targets() as targets:
            for given, target in targets.items():
                self._write_one(given, target, own if name == given.name else iter(()), rejected)
                if name == given.name:
                    name, own = next(by_file, (None, iter(())))
            if name is not None:
                raise _no_input(name)

    def _can_copy(self, given: Input) -> bool:
        """A pipe is told here to hold what it gives, as a copy reads its input again."""
        if not isinstance(pipe := given.name, Pipe):
            return _is_own_format(given, self._path, self._rewrites)
        if self._reading is None:  # whose pipe this is not
            return False
        kind = EXTENSIONS.get(split_name(self._path)[0])
        if {given.kind, kind} <= {"json", "jsonl"}:  # with no name, its content tells which
            pipe.is_needed_again = True
            is_lines = is_one_a_line(self._reading.how.of(given))
            given = given._replace(kind="jsonl" if is_lines else "json")
        pipe.is_needed_again = _is_own_format(given, self._path, self._rewrites)
        return pipe.is_needed_again

    def _convert(self, rows: Iterable[Extended]) -> None:
        kind = output_format(self._path)
        if kind == "xlsx" and any(each.kind in _WORKBOOKS for each in self._inputs):
            log.warning(
                "%s holds the cells' values. Links, comments and formats stay only where an "
                ".xlsx file is written by itself, as it is into a folder",
                self._path,
            )
        write_extended(self._path, kind, rows)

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
                if result.story_positions is not None:
                    added["dedup.story"] = result.story_of(document)
            yield document, added if self._mark or keeper is None else None

    @contextmanager
    def _targets(self) -> Iterator[Mapping[Input, str | Path]]:
        """Where to write each input. Nothing appears unless the block ends well."""
        if self._is_copy:
            with outputs_together():
                yield {self._inputs[0]: self._path}
            return
        with atomic_folder(self._path, self._places.values()) as draft:
            yield {given: storage.below(draft, place) for given, place in self._places.items()}
            copy_descriptions(self._places, draft, self._added)

    def _shard(self, given: Input, target: str | Path, first: Document | None = None) -> Shard:
        """With paths alone, a document tells which field the records were found by."""
        named = {"text": first.fields.text} if first else {}
        how = Source("", DocumentColumns(PlainSettings(None, None, named)))
        how = self._reading.how if self._reading else how
        return Shard(given, how, target, self._added, self._rewrites)

    def _write_one(
        self, given: Input, target: str | Path, fates: Iterator[Fate], rejected: Sequence[Rejected]
    ) -> None:
        start = list(islice(fates, 1))
        first, every = [document for document, _ in start], chain(start, fates)
        if given.kind == "xlsx":
            _copy_workbook(given, target, every, rejected)
        elif given.kind == "xls":
            header = [*first[0].record, *self._added] if first else []
            write_extended(target, "xlsx", _staying(every), header)
        else:
            rows = ((document.line, added) for document, added in _staying(every))
            self._shard(given, target, *first).write(rows)


def _runs(result: Result) -> Iterator[Run]:
    """A few at a time, as a place takes ten times the memory of its line."""
    lines: dict[str, array[int]] = defaultdict(lambda: array("q"))
    positions = result.kept_positions
    for start in range(0, len(positions), _PLACES):
        places = result.documents.places(positions[start : start + _PLACES])
        for source, own in groupby(places, itemgetter(0)):
            lines[source].extend(map(itemgetter(1), own))
    return (Run(source, array("q", sorted(own))) for source, own in lines.items())


def _copy_workbook(
    given: Input, target: str | Path, fates: Iterable[Fate], rejected: Sequence[Rejected]
) -> None:
    from es_dedup.files.office import copying
    from es_dedup.files.office.rows import Edit

    edits: dict[Place, Edit] = defaultdict(lambda: Edit(set(), {}))
    records = ((document.record, added) for document, added in fates)
    for record, added in chain(records, ((bad.content, None) for bad in rejected)):
        if isinstance(record, SheetRecord) and record.place.file == given.name:
            if added is None:
                edits[record.place].removed.add(record.row)
            elif added:
                edits[record.place].added[record.row] = added
    given.check_unchanged()
    with open_output(target) as file:
        copying.copy(given.name, file, edits, macros=split_name(target)[0] == ".xlsm")


def _is_own_format(given: Input, path: str | Path, rewrites: bool) -> bool:
    """Does the output's name ask for this input's own format?"""
    extension, compression = split_name(path)
    kind = EXTENSIONS.get(extension)
    if given.kind in WHOLE_FILES:
        return rewrites and kind in ("lines", "text", "html")
    if kind == "xlsx":
        fits = extension in (".xlsx", split_name(given.name)[0])
        return given.kind == kind and fits and not compression
    if kind in COLUMNAR and (compression or columnar.partition_of(given.name, given.folder)):
        return False
    return given.kind == kind != "xls"


def _no_input(name: str) -> InputError:
    return InputError(f"the result has records of {name!r}, which is not an input here")


def _staying(fates: Iterable[Fate]) -> Iterator[Extended]:
    return ((document, added) for document, added in fates if added is not None)


def _mirrored(inputs: Sequence[Input], rewrites: bool) -> dict[Input, str]:
    """Each input's path below the folder that holds them all."""
    names, homes = [], []
    for given in inputs:
        if not given.status:
            raise InputError(f"a folder gets a file for each input, and {given.name} is no file")
        names.append(name := _rooted(given.name))
        homes.append(_rooted(given.folder) if given.folder else posixpath.dirname(name))
    root = posixpath.commonpath(homes)
    places: dict[str, Input] = {}
    for given, name in zip(inputs, names, strict=True):
        place = PurePosixPath(name).relative_to(root)
        if given.kind == "xls":  # which is only read
            place = (place.with_suffix("") if split_name(name)[1] else place).with_suffix(".xlsx")
        elif rewrites and given.kind in PACKED:
            place = place.with_name(f"{place.name}.txt")
        if (other := places.setdefault(str(place), given)) is not given:
            raise InputError(f"{other.name} and {given.name} would both be written as {place}")
    return {given: place for place, given in places.items()}


def _rooted(name: str) -> str:
    """A path from one root, in which a bucket or a drive is a folder."""
    if storage.is_remote(name):
        return "/" + storage.full_name(name).removeprefix(storage.SCHEME)
    drive, rest = os.path.splitdrive(storage.full_name(name))
    return "/" + f"{drive.replace(':', '')}{rest}".replace(os.sep, "/").lstrip("/")
