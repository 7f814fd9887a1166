"""Text deduplication for OpenSearch, Chinese first."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from es_dedup.errors import DedupError

if TYPE_CHECKING:
    from es_dedup.connection import connect as connect
    from es_dedup.deduplication import compare as compare
    from es_dedup.deduplication import deduplicate as deduplicate
    from es_dedup.existing.actions import with_groups as with_groups
    from es_dedup.existing.attachment import attach as attach
    from es_dedup.existing.attachment import follow as follow
    from es_dedup.existing.folding import StorySearch as StorySearch
    from es_dedup.existing.marks import component_template as component_template
    from es_dedup.existing.searching import collapsed as collapsed
    from es_dedup.existing.searching import count_groups as count_groups
    from es_dedup.existing.searching import search_groups as search_groups
    from es_dedup.existing.searching import without_duplicates as without_duplicates
    from es_dedup.files import read_documents as read_documents
    from es_dedup.index.api import DedupIndex as DedupIndex
    from es_dedup.passages.checking import Checker as Checker
    from es_dedup.passages.checking import check as check
    from es_dedup.passages.decontamination import Decontaminator as Decontaminator
    from es_dedup.passages.decontamination import decontaminate as decontaminate
    from es_dedup.passages.stripping import Stripper as Stripper
    from es_dedup.passages.stripping import strip as strip
    from es_dedup.review.evaluation import evaluate as evaluate
    from es_dedup.review.training import train as train
    from es_dedup.settings import Settings as Settings
    from es_dedup.stories.finding import find_stories as find_stories

# Imported on first use, so that `es-dedup --help` loads neither NumPy nor the client.
_HOMES = {
    "Checker": "passages.checking",
    "Decontaminator": "passages.decontamination",
    "DedupIndex": "index.api",
    "Settings": "settings",
    "StorySearch": "existing.folding",
    "Stripper": "passages.stripping",
    "attach": "existing.attachment",
    "check": "passages.checking",
    "collapsed": "existing.searching",
    "compare": "deduplication",
    "component_template": "existing.marks",
    "connect": "connection",
    "count_groups": "existing.searching",
    "decontaminate": "passages.decontamination",
    "deduplicate": "deduplication",
    "evaluate": "review.evaluation",
    "train": "review.training",
    "find_stories": "stories.finding",
    "follow": "existing.attachment",
    "read_documents": "files",
    "search_groups": "existing.searching",
    "strip": "passages.stripping",
    "with_groups": "existing.actions",
    "without_duplicates": "existing.searching",
}

__all__ = ["DedupError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
