"""Methods by name: ours, and those that other packages register."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from es_dedup.errors import SettingsError
from es_dedup.methods.base import Method

ENTRY_POINT_GROUP = "es_dedup.methods"

# Named, not imported: a method's libraries load only when it is used.
BUILT_IN = {
    "overlap": "es_dedup.methods.overlap:Overlap",
    "news": "es_dedup.methods.news:News",
    "questions": "es_dedup.methods.questions:Questions",
    "semantic": "es_dedup.methods.semantic:Semantic",
    "exact": "es_dedup.methods.exact:Exact",
}


def method_type(name: str) -> type[Method[Any]]:
    known = BUILT_IN
    if name not in known:
        known = BUILT_IN | {e.name: e.value for e in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in known:
        raise SettingsError(f"unknown method {name!r}. The methods are: {', '.join(known)}")
    found: type[Method[Any]] = resolve_name(known[name])
    return found
