"""The most that a file may ask of us. Each limit is far above what real corpora hold."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from es_dedup.errors import InputError

MIB = 1 << 20
MAX_RECORD = 128 * MIB  # a novel of twenty million Chinese characters fits, even as \u escapes
MAX_NESTING = 100
MAX_COLUMNS = 16_384  # as in Excel
# A compressed file may unpack to the larger of this size, and this many times its own.
FREE_EXPANSION = 256 * MIB
MAX_RATIO = 300

TOO_DEEP = f"the record is nested more than {MAX_NESTING} levels deep"
_CONTAINERS = frozenset({dict, list})


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_RATIO * packed):
        raise InputError(
            f"{name}: unpacks to over {FREE_EXPANSION // MIB} MiB and over {MAX_RATIO} times its "
            "size, which is the limit. If it is a real corpus, pass it uncompressed"
        )


def too_large(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: the record is over the limit of {MAX_RECORD // MIB} MiB"
    )


def too_deep(*records: dict[str, Any]) -> bool:
    if _CONTAINERS.isdisjoint(map(type, chain.from_iterable(map(dict.values, records)))):
        return False
    level: Sequence[Any] = records
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in _CONTAINERS
        ]
        if not level:
            return False
    return True
