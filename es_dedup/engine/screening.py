"""Screening and preparing many pairs at once, which a method does far quicker than one by one."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from es_dedup.documents import Document
from es_dedup.methods.base import Method, Pairs


def looks_ahead(method: Method[Any]) -> bool:
    hooks = (method.screen, Method.screen), (method.prepare, Method.prepare)
    return any(getattr(own, "__func__", None) is not usual for own, usual in hooks)


def prepare_passed(method: Method[Any], pairs: Pairs, passed: Sequence[bool]) -> None:
    """Let the method fill its caches for the pairs that it will judge."""
    keepers: dict[Document, list[Document]] = {}
    for document, keeper in compress(pairs, passed):
        keepers.setdefault(document, []).append(keeper)
    wanted: list[Document] = []
    for document, others in keepers.items():
        wanted += document, *method.shortlist(document, others)
    method.prepare(list(dict.fromkeys(wanted)))
