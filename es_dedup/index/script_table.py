"""OpenCC's table of simplified characters shapes keys, and its releases differ in a few of them."""

from collections.abc import Mapping
from functools import cache

import opencc

from es_dedup.errors import IndexMismatchError
from es_dedup.support.encoding import digest

# The blocks of Han characters. Those for compatibility are folded by Unicode's own tables.
_HAN = (range(0x3400, 0xA000), range(0x20000, 0x2F800), range(0x30000, 0x33480))


@cache
def installed() -> dict[str, str]:
    """What an index records of the table."""
    characters = "\n".join(chr(code) for block in _HAN for code in block)
    table = opencc.OpenCC("t2s").convert(characters)
    return {"version": opencc.__version__, "digest": digest(table.encode())}


def check(index: str, recorded: Mapping[str, str] | None) -> None:
    """Another version is fine if its table is the same."""
    if not recorded or recorded["version"] == opencc.__version__:
        return
    if recorded["digest"] != installed()["digest"]:
        raise IndexMismatchError(
            f"{index!r} was built with OpenCC {recorded['version']}, and OpenCC "
            f"{opencc.__version__} simplifies some characters in another way, so copies could be "
            f"missed. Run `pip install opencc=={recorded['version']}`, or rebuild the index:\n"
            f"  es-dedup export --index {index} -o documents.jsonl\n"
            f"  es-dedup index documents.jsonl --index NEW_NAME [its settings]"
        )
