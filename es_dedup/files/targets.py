"""Refusing, before any work, outputs that could not be written or would destroy something."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from es_dedup.errors import InputError
from es_dedup.files import columnar, storage
from es_dedup.files.atomic import is_stream
from es_dedup.files.writing import output_format

Identity = tuple[int, int]


def check_outputs(
    inputs: Iterable[str | Path | None],
    outputs: Iterable[str | Path | None],
    others: Iterable[str | Path | None] = (),
) -> None:
    """`others` hold no records, as a report does not, and may have any extension."""
    paths = [path for path in outputs if path is not None]
    for path in paths:
        if output_format(path) == "parquet":
            columnar.require(str(path))
    guard, taken = _Guard(inputs), set()
    for path in (*paths, *(other for other in others if other is not None)):
        target = str(path) if storage.is_remote(path) else os.path.realpath(path)
        if target in taken and str(path) != os.devnull:
            raise InputError(f"{path} is given for two outputs")
        taken.add(target)
        if os.path.isdir(target) or str(path).endswith(("/", os.sep)):
            raise InputError(f"cannot write {path}: it is a folder")
        if not is_stream(path):
            guard.check(path)


def check_folder(path: str | Path, inputs: Iterable[str], places: Iterable[str]) -> None:
    """`check_outputs` for a folder, and the files to be written in it."""
    if storage.exists(path) and not storage.is_folder(path):
        raise InputError(f"cannot write {path}: it is a file")
    (guard := _Guard(inputs)).check(path)
    for target in (storage.below(path, place) for place in places):
        if os.path.isdir(target):
            raise InputError(f"cannot write {target}: it is a folder")
        if storage.is_remote(target) or Path(target).parent.is_dir():
            guard.check(target)


class _Guard:
    def __init__(self, inputs: Iterable[str | Path | None]) -> None:
        names = [str(each) for each in inputs if each is not None]
        self._remote = {storage.full_name(name) for name in names if storage.is_remote(name)}
        self._local = {
            identity: name
            for name in names
            if (identity := _identity("/dev/stdin" if name == "-" else name))
        }
        self._writable: set[str] = set()  # buckets

    def check(self, path: str | Path) -> None:
        if storage.is_remote(path):
            self._check_remote(storage.full_name(path))
            return
        target = Path(os.path.realpath(path))
        if not target.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
        if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
            raise InputError(f"cannot write {path}: permission denied")
        if (own := _identity(target)) and (own in self._local or own in self._in_folders):
            raise _is_input(path)
        for folder in filter(None, map(_identity, target.parents)):
            if folder in self._local:
                raise _is_inside(path, self._local[folder])

    @cached_property
    def _in_folders(self) -> set[Identity | None]:
        """A link in an input folder may lead anywhere."""
        folders = filter(storage.is_folder, self._local.values())
        return {_identity(name) for folder in folders for name in storage.files_in(folder)}

    def _check_remote(self, path: str) -> None:
        if path in self._remote:
            raise _is_input(path)
        folder = path
        while storage.is_remote(folder := folder.rpartition("/")[0]):
            if folder in self._remote:
                raise _is_inside(path, folder)
        bucket, _, key = path.removeprefix(storage.SCHEME).partition("/")
        if bucket not in self._writable:
            # Starting an upload needs the right to write, and makes no object.
            with storage.reached(f"cannot write {path}") as remote:
                place = {"Bucket": bucket, "Key": f"{key}/".lstrip("/") + ".es-dedup"}
                started = remote.call_s3("create_multipart_upload", **place)
                with suppress(PermissionError):
                    remote.call_s3("abort_multipart_upload", UploadId=started["UploadId"], **place)
            self._writable.add(bucket)


def _identity(path: str | Path) -> Identity | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _is_input(path: str | Path) -> InputError:
    return InputError(f"{path} is also an input. Write to another file")


def _is_inside(path: str | Path, folder: str) -> InputError:
    return InputError(
        f"{path} is inside the input folder {folder}, so it could replace an input or be read as "
        "one. Write it elsewhere"
    )
