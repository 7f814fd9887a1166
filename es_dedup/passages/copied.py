"""What `check` finds in a document."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.text.markup import FILLER, plain_text


class Source(NamedTuple):
    """A document that passages may come from."""

    name: str  # its id, with its file where several files use that id
    document: Document

    @property
    def text(self) -> str:
        return given_text(self.document)


@dataclass(frozen=True, slots=True)
class Passage:
    """`text[start:end]` of the checked document, from `[source_start:source_end]` of a source."""

    start: int
    end: int
    source: str
    source_start: int
    source_end: int
    score: float  # the share that is word for word; for a reworded passage, the cosine
    reworded: bool
    origin: Source = field(repr=False, compare=False)

    @property
    def source_text(self) -> str:
        return self.origin.text[self.source_start : self.source_end]

    def as_json(self) -> dict[str, Any]:
        names = ("start", "end", "source", "source_start", "source_end", "score", "reworded")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Checked:
    """A document and its passages, which are in order and do not overlap."""

    document: Document = field(repr=False)
    passages: list[Passage]

    @property
    def id(self) -> str:
        return self.document.id

    @cached_property
    def text(self) -> str:
        """The text that the offsets count in."""
        return given_text(self.document)

    @cached_property
    def sources(self) -> dict[str, float]:
        """Each source's share of the characters, the largest first. Spaces and markup are none."""
        shown = plain_text(self.text, FILLER) if self.passages else ""
        sizes: Counter[str] = Counter()
        for passage in self.passages:
            sizes[passage.source] += _size(shown[passage.start : passage.end])
        total = max(_size(shown), 1)
        return {name: size / total for name, size in sizes.most_common()}

    @property
    def copied(self) -> float:
        return round(sum(self.sources.values(), 0.0), 4)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "copied": self.copied,
            "sources": [{"id": name, "share": round(n, 4)} for name, n in self.sources.items()],
            "passages": [passage.as_json() for passage in self.passages],
        }


def given_text(document: Document) -> str:
    """Without what a method adds, such as tags for a file's pictures, which would shift offsets."""
    return document.text_with_options() or document.text


def _size(text: str) -> int:
    return sum(map(len, text.replace(FILLER, "").split()))
