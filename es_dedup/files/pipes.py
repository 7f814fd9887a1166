"""Inputs that give their bytes only once: standard input, named pipes and devices."""

import os
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import tee
from typing import IO, Any

from es_dedup.files import limits

_Block = bytes | tuple[int, int]  # or its start and size in the temporary file


class Pipe(str):
    """Such an input's name, which goes wherever a file's does.

    While it `is_needed_again`, what is read waits in a temporary file for the next reader. The last
    reader may run beside an earlier one, and only what lies between the two is then held.
    """

    is_needed_again = False

    def __reduce__(self) -> tuple[Any, ...]:
        """To another process it is a mere name."""
        return str, (str(self),)

    def blocks(self) -> Iterator[bytes]:
        """From its start."""
        if self.is_needed_again:
            own, self._unread = tee(self._unread)
        else:
            own, self._unread = self._unread, iter(())
        return map(self._recalled, own)

    @cached_property
    def _unread(self) -> Iterator[_Block]:
        with nullcontext(sys.stdin.buffer) if self == "-" else open(self, "rb") as file:
            for block in iter(partial(file.read, limits.MIB), b""):
                if self.is_needed_again:
                    yield self._file.seek(0, os.SEEK_END), self._file.write(block)
                else:
                    yield block

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _recalled(self, block: _Block) -> bytes:
        if isinstance(block, bytes):
            return block
        self._file.seek(block[0])
        return self._file.read(block[1])
