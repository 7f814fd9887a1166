"""What `check` finds in a document."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from es_dedup.documents import Document
from es_dedup.support.caching import cached_property
from es_dedup.text.markup import FILLER, plain_text

# Why a shared passage does not count as copied.
Reason = Literal["template", "references", "boilerplate"]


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
    quoted: bool = False  # it stands in quotation marks
    widely_shared: bool = False  # many sources hold it, and `source` is one of them
    reason: Reason | None = None  # only for a passage that is not counted

    @property
    def source_text(self) -> str:
        return self.origin.text[self.source_start : self.source_end]

    def as_json(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Checked:
    """A document and what it shares with the sources, in order. No two passages overlap."""

    document: Document = field(repr=False)
    passages: list[Passage]  # those that count as copied
    not_counted: list[Passage] = field(default_factory=list)  # each has its `reason`

    @property
    def id(self) -> str:
        return self.document.id

    @cached_property
    def text(self) -> str:
        """The text that the offsets count in."""
        return given_text(self.document)

    @cached_property
    def sources(self) -> dict[str, float]:
        """Each source's share of the text, the largest first."""
        by_source: dict[str, list[Passage]] = defaultdict(list)
        for passage in self.passages:
            by_source[passage.source].append(passage)
        shares = {name: self.share(own) for name, own in by_source.items()}
        return dict(sorted(shares.items(), key=lambda each: -each[1]))

    @property
    def copied(self) -> float:
        share = round(self.share(self.passages), 4)
        return max(share, 0.0001) if self.passages else 0.0  # one passage in a book is not nothing

    def share(self, passages: Iterable[Passage]) -> float:
        """Their share of the characters. Spaces, markup and a template's words are none."""
        size = self._size(passages)
        return size / self._own_size if size else 0.0

    @cached_property
    def _shown(self) -> str:
        return plain_text(self.text, FILLER)

    @cached_property
    def _own_size(self) -> int:
        given = (each for each in self.not_counted if each.reason == "template")
        return max(_size(self._shown) - self._size(given), 1)

    def _size(self, passages: Iterable[Passage]) -> int:
        return sum(_size(self._shown[each.start : each.end]) for each in passages)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "copied": self.copied,
            "sources": [{"id": name, "share": round(n, 4)} for name, n in self.sources.items()],
            "passages": [passage.as_json() for passage in self.passages],
            "not_counted": [passage.as_json() for passage in self.not_counted],
        }


def given_text(document: Document) -> str:
    """Without what a method adds, such as tags for a file's pictures, which would shift offsets."""
    return document.text_with_options() or document.text


def _size(text: str) -> int:
    return sum(map(len, text.replace(FILLER, "").split()))
