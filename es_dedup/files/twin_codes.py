"""Characters that an encoding has two codes for, such as Big5's 十. Python writes only one.

In a text that is being copied, the other code stands as a private character that holds its bytes.
"""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from es_dedup.files import limits
from es_dedup.files.streams import Joined

CODECS = frozenset({"big5", "big5hkscs", "cp950", "cp932"})
AS_GIVEN = "es_dedup.as_given"  # an error handler: `surrogateescape`, and those characters

_PRIVATE = 0x100000  # the last plane has a place for each pair of bytes


def _as_given(error: Any) -> tuple[str | bytes, int]:
    if isinstance(error, UnicodeEncodeError) and error.encoding in CODECS:
        code = ord(error.object[error.start]) - _PRIVATE
        if code >= 0x8000:
            return code.to_bytes(2), error.start + 1
    return codecs.lookup_error("surrogateescape")(error)


codecs.register_error(AS_GIVEN, _as_given)


def told_apart(file: IO[bytes], codec: str) -> io.TextIOWrapper:
    """The file's text, which gives the same bytes again under AS_GIVEN."""
    blocks = (
        "".join([_decoded(line, codec) for line in lines]).encode("utf-8", "surrogatepass")
        for lines in iter(partial(file.readlines, limits.MIB), [])
    )
    return io.TextIOWrapper(io.BufferedReader(Joined(blocks)), "utf-8", "surrogatepass", "")


def usual(text: str, codec: str) -> str:
    """As a plain reader sees it."""
    return text.encode(codec, AS_GIVEN).decode(codec, AS_GIVEN) if codec in CODECS else text


def _decoded(line: bytes, codec: str) -> str:
    text = line.decode(codec, AS_GIVEN)
    return text if text.encode(codec, AS_GIVEN) == line else "".join(_one_by_one(line, codec))


def _one_by_one(line: bytes, codec: str) -> Iterator[str]:
    decoder, start = codecs.getincrementaldecoder(codec)(AS_GIVEN), 0
    for end in range(1, len(line) + 1):
        if text := decoder.decode(line[end - 1 : end], final=end == len(line)):
            given, start = line[start:end], end
            is_twin = len(given) == 2 and text.encode(codec, AS_GIVEN) != given
            yield chr(_PRIVATE + int.from_bytes(given)) if is_twin else text
