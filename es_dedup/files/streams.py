"""A file as bytes or text, whatever its compression and encoding."""

import codecs
import io
import json
import os
import sys
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from itertools import chain, count, takewhile
from typing import IO, Any

from es_dedup.errors import DedupError, InputError, spelled
from es_dedup.files import limits, storage
from es_dedup.files.pipes import Pipe
from es_dedup.support.parallel import map_ahead
from es_dedup.support.workers import is_worker

_SAMPLE = limits.MIB
_GZIP = b"\x1f\x8b"
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # the second is how pzstd starts
# The guesses that are taken. Any other is mostly a short or damaged file in one of these.
_CODECS = {"gbk": "gb18030", "gb18030": "gb18030", "big5": "cp950", "windows-1252": "cp1252"}

# Bytes that cannot be decoded become this mark and their hex, so that only their record is lost.
UNDECODED = "\udcff"
MARK_UNDECODED = "es_dedup.mark"


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    bad = error.object[error.start : error.end]
    if bad[:1] == b"\x80" and error.encoding.startswith("gb"):
        return "€", error.start + 1  # as Windows writes it in GBK; Python's codecs lack it
    return UNDECODED + "".join(f"\\x{byte:02x}" for byte in bad), error.end


codecs.register_error(MARK_UNDECODED, _mark)


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


@contextmanager
def explained(name: str, kind: str) -> Iterator[None]:
    """Parsers raise errors of every type for a damaged file: turn them into one message."""
    try:
        yield
    except (DedupError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or f"not a readable {kind} ({error})"
        raise InputError(f"{name}: {cause}") from None


class Stream:
    """An open file, decompressed. `head` is its start, for a look before reading."""

    def __init__(self, blocks: "_Blocks", encoding: str | None) -> None:
        first = next(blocks.unpacked, b"")
        self._blocks = blocks
        self.head = first[:_SAMPLE]
        self.encoding = codecs.lookup(encoding or _guess_encoding(self.head)).name
        self.bytes = io.BufferedReader(Joined(chain([first], blocks.unpacked)), limits.MIB)
        self.text: io.TextIOWrapper = io.TextIOWrapper(
            self.bytes, self.encoding, MARK_UNDECODED, newline=""
        )

    @property
    def head_text(self) -> str:
        return self.head.decode(self.encoding, MARK_UNDECODED).lstrip("\ufeff")

    @property
    def is_packed(self) -> bool:
        return self._blocks.is_packed

    def share_on_disk(self, unpacked: int) -> int:
        """About how many of the file's own bytes gave so many."""
        return unpacked * self._blocks.taken // max(self._blocks.given, 1)

    def lines(self, name: str) -> Iterator[str]:
        """The lines with their ends, which are LF, CRLF or CR."""
        for number, line in enumerate(iter(partial(self.text.readline, limits.MAX_RECORD), ""), 1):
            if len(line) >= limits.MAX_RECORD:
                raise limits.too_large(name, number)
            yield line.removeprefix("\ufeff")  # files that were joined have a mark on each part


def undecodable(encoding: str) -> str:
    return (
        f"not valid {encoding.removesuffix('-sig')} text. If the file is in another encoding, "
        f"name it in {spelled('encoding')}, such as gb18030, big5, utf-16-le or cp1252"
    )


@contextmanager
def open_stream(name: str, encoding: str | None) -> Iterator[Stream]:
    blocks = _Blocks(name)
    with closing(blocks.unpacked):
        try:
            stream = Stream(blocks, encoding)
            if stream.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"%PDF-")):
                raise InputError(
                    f"{name}: not a text file. Name its real format in {spelled('format')}"
                )
            yield stream
        except UnicodeEncodeError:
            raise  # of an output that is written meanwhile
        except UnicodeError as error:  # such as UTF-16 without the mark that gives its byte order
            raise InputError(f"{name}: {error}. Check {spelled('encoding')}") from None


@contextmanager
def open_seekable(name: str) -> Iterator[IO[bytes]]:
    """For the formats that keep their table of contents at the end."""
    if storage.status_of(name):
        with storage.open_input(name) as file:
            if not file.read(4).startswith((_GZIP, *_ZSTD)):
                file.seek(0)
                yield file
                return
    import tempfile

    with tempfile.TemporaryFile() as copy:
        copy.writelines(_Blocks(name).unpacked)
        copy.seek(0)
        yield copy


def check_archive(name: str, file: IO[bytes]) -> zipfile.ZipFile:
    """Open an Office file. zipfile never unpacks more than the sizes that are checked here."""
    if not zipfile.is_zipfile(file):
        raise InputError(
            f"{name}: damaged, protected by a password, or in another format than its name says"
        )
    archive = zipfile.ZipFile(file)
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(name, file.seek(0, os.SEEK_END), unpacked)
    return archive


def _guess_encoding(head: bytes) -> str:
    """UTF-8 unless the file shows otherwise. A wrong UTF-8 is never silent: it does not decode."""
    marked = json.detect_encoding(head)  # by byte-order mark, or by the zeros in ASCII characters
    if marked.endswith(("-le", "-be")):
        return marked if head[:4].decode(marked, "replace").isascii() else "utf-8"
    if marked != "utf-8":
        return marked
    try:
        codecs.utf_8_decode(head, "strict", False)  # not final: the sample may cut a character
    except UnicodeDecodeError:
        if not find_spec("chardetng_py"):  # it has no wheels for the newest Pythons
            return "utf-8"
        from chardetng_py import EncodingDetector

        detector = EncodingDetector()
        detector.feed(head, last=False)
        codec = _CODECS.get(detector.guess(tld=None, allow_utf8=False).lower(), "utf-8")
        # Nearly any bytes pass as cp1252, damaged UTF-8 and UTF-16 too. Real cp1252 holds no UTF-8.
        if codec != "cp1252" or (head.decode("utf-8", "ignore").isascii() and b"\0" not in head):
            return codec
    return "utf-8"


class _Blocks:
    """A file's content, decompressed."""

    def __init__(self, name: str) -> None:
        self.is_packed = False
        self.taken = self.given = 0  # bytes, before and after unpacking
        self.unpacked = self._read(name)

    def _read(self, name: str) -> Generator[bytes]:
        with explained(name, "compressed file"), _as_stored(name) as stored:
            first = next(stored, b"")
            raw = Joined(packed := chain([first], stored))
            self.is_packed = first.startswith((_GZIP, *_ZSTD))
            if not self.is_packed:
                for block in packed:
                    self.taken = self.given = self.given + len(block)
                    yield block
                return
            unpacker = _unpacker(io.BufferedReader(raw), first)
            # A second thread unpacks ahead, but not from a pipe: it could wait there past a Ctrl-C.
            is_ahead = not (isinstance(name, Pipe) or is_worker())
            ahead = partial(map_ahead, workers=1) if is_ahead else map
            blocks: Any = ahead(lambda _: (unpacker.read(_SAMPLE), raw.given), count())
            with closing(blocks) if is_ahead else nullcontext():
                for block, self.taken in takewhile(lambda read: read[0], blocks):
                    self.given += len(block)
                    limits.check_expansion(name, self.taken, self.given)
                    yield block


@contextmanager
def _as_stored(name: str) -> Iterator[Iterator[bytes]]:
    if isinstance(name, Pipe):
        yield name.blocks()
    else:
        with storage.open_input(name) as file:
            yield iter(partial(file.read, _SAMPLE), b"")


def _unpacker(file: IO[bytes], start: bytes) -> Any:
    if start.startswith(_GZIP):
        from isal import igzip

        return igzip.open(file)  # type: ignore[no-untyped-call]
    zstd = zstd_module()
    limit = zstd.DecompressionParameter.window_log_max  # as far as `zstd --long` goes
    return zstd.open(file, options={limit: limit.bounds()[1]})


class Joined(io.RawIOBase):
    """Blocks of bytes as a file."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")
        self.given = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self.given += size
        return size
