"""Which files the given paths stand for, and the format of each."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.files import storage
from es_dedup.files.formats import EXTENSIONS, FORMATS, WHOLE_FILES, split_name
from es_dedup.files.pipes import Pipe

Paths = str | Path | Iterable[str | Path]

# What Hugging Face keeps beside the data.
DATA_SET_FILES = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_CACHE = re.compile(r"cache-\w+\.arrow")  # the same rows again, from `map` or `filter`
_ABOUT = re.compile(r"(?:readme|licen[cs]e)(?:[._-][\w-]+)?(?:\.md|\.txt)?", re.IGNORECASE)
_SAVE_AS = {".et": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".wps": ".docx"}
_LITTER = frozenset({"_SUCCESS", "_metadata", "_common_metadata", "Thumbs.db", "desktop.ini"})

log = logging.getLogger("es_dedup")


class Input(NamedTuple):
    name: str  # a path, or a `Pipe`
    kind: str
    folder: str = ""  # the input folder that it was found in
    status: storage.Status | None = None  # when it was found; None for a pipe
    is_guessed: bool = False  # its name does not say what it holds, and neither did the user

    @property
    def size(self) -> int:
        return self.status.size if self.status else 0

    def check_unchanged(self) -> None:
        if storage.status_of(self.name) != self.status:
            raise InputError(f"{self.name} changed during the run, so nothing was written")


def find_inputs(paths: Paths, format: str | None, *, warn: bool = True) -> list[Input]:
    if format is not None:
        format = EXTENSIONS.get(f".{format.lower()}", format.lower())
        if format not in FORMATS:
            raise SettingsError(f"unknown format {format!r}. The formats: {', '.join(FORMATS)}")
    found: dict[str, Input] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name = os.fspath(path)
        is_folder = storage.is_folder(name)
        for each in _in_folder(name, format, warn) if is_folder else [_file(name, format)]:
            # Every document would be its own duplicate.
            if found.setdefault(storage.full_name(each.name), each) is not each:
                raise InputError(f"{each.name} is given twice")
    return list(found.values())


def as_whole(given: Input) -> Input:
    """For jobs on parts of documents, a .txt file is one document outside a folder too."""
    return given._replace(kind="text") if split_name(given.name)[0] == ".txt" else given


def _file(name: str, format: str | None) -> Input:
    status = storage.status_of(name)
    if not (status or name == "-" or storage.exists(name)):
        raise InputError(f"{name}: no such file or folder")
    extension = split_name(name)[0]
    if kind := format or EXTENSIONS.get(extension) or (not extension and "jsonl"):
        is_guessed = extension == ".txt" and not format
        return Input(name if status else Pipe(name), kind, "", status, is_guessed)
    if extension in _SAVE_AS:
        raise InputError(f"{name}: {extension} is not read. Save it as {_SAVE_AS[extension]}")
    raise InputError(
        f"{name}: unknown extension. Pass {spelled('format')}, one of {', '.join(FORMATS)}"
    )


def _in_folder(folder: str, format: str | None, warn: bool) -> list[Input]:
    """A format picks the files of that format, or else is that of all files."""
    files = storage.files_in(folder)
    kinds = {name: _kind(name, format) for name in files if os.path.basename(name) not in _LITTER}
    has_arrow = "arrow" in kinds.values()
    kinds = {name: kind for name, kind in kinds.items() if not _is_bookkeeping(name, has_arrow)}
    # A README tells nothing of the folder's format, and is a document only among documents.
    about = {name for name in kinds if _ABOUT.fullmatch(os.path.basename(name))}
    if len(about) == len(kinds):
        about = set()
    chosen = {name: kind for name, kind in kinds.items() if kind and format in (None, kind)}
    if format and chosen.keys() <= about:
        chosen = dict.fromkeys(kinds, format)
    others = {kind for name, kind in chosen.items() if name not in about}
    if others and others.isdisjoint(WHOLE_FILES):
        chosen = {name: kind for name, kind in chosen.items() if name not in about}
    if not chosen:
        raise InputError(
            f"{folder}: no file to read. The extensions that are read: "
            f"{' '.join(EXTENSIONS)}. For others, pass {spelled('format')}"
        )
    if warn and (left := [name for name in kinds if name not in chosen and name not in about]):
        log.warning("%s: %d not read for their extension, such as %s", folder, len(left), left[0])
    return [Input(name, kind, folder, files[name]) for name, kind in chosen.items()]


def _kind(name: str, format: str | None) -> str | None:
    """In a folder a .txt file is one document."""
    extension = split_name(name)[0]
    return "text" if extension == ".txt" and format != "lines" else EXTENSIONS.get(extension)


def _is_bookkeeping(path: str, has_arrow: bool) -> bool:
    name = os.path.basename(path)
    if name == "state.json":  # which elsewhere may be anybody's data
        return has_arrow
    return name in DATA_SET_FILES or bool(_CACHE.fullmatch(name))
