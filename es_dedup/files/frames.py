"""Tables in memory: pandas, Polars and Arrow."""

from collections.abc import Iterable, Sequence
from typing import Any

from es_dedup.documents import Document
from es_dedup.settings import Settings


def from_table(table: Any, settings: Settings | None = None) -> Iterable[Document] | None:
    return None


def take_rows(table: Any, positions: Sequence[int]) -> Any:
    raise NotImplementedError
