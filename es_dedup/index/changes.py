"""A change to an index as data: what each document was, and what it is to become."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.engine import batch as engine
from es_dedup.engine.batch import Batch
from es_dedup.engine.judge import Judge
from es_dedup.keys import KeyField, Keys
from es_dedup.results import Pair
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore


class Change(NamedTuple):
    """One document before and after."""

    before: Entry | None
    after: Entry
    pair: Pair | None  # with its keeper, or with the nearest one if it is a keeper itself

    @property
    def id(self) -> str:
        return self.after.document.id

    @property
    def has_moved(self) -> bool:
        return self.before is not None and self.before.group != self.after.group

    @property
    def was_keeper(self) -> bool:
        return self.before is not None and self.before.keeper is None


class Plan(NamedTuple):
    """All that a change is to write."""

    changes: list[Change]
    batch: Batch  # their keys, in the same order
    removed: Mapping[str, Entry]
    dissolved: Collection[str]  # the documents whose duplicates and followers are among the changes
    sources: Sequence[bytes] = ()  # what is stored for each change, where that was made ahead


@dataclass
class Changed:
    """What one change to an index did."""

    given: list[Change] = field(default_factory=list)  # the documents to add, in input order
    others: list[Change] = field(default_factory=list)  # stored documents that were decided again
    mended: list[Change] = field(default_factory=list)  # before it, for a writer that had stopped
    unchanged: set[str] = field(default_factory=set)
    replaced: set[str] = field(default_factory=set)  # ids that had an unrelated text
    postponed: list[Entry] = field(default_factory=list)  # not written, and not among the given
    ids: list[str] = field(default_factory=list)  # of the given and the postponed, in input order
    deleted: list[str] = field(default_factory=list)
    resumed: bool = False  # the same deletion had been stopped halfway

    @property
    def changes(self) -> list[Change]:
        """A document's last is the one that holds."""
        return [*self.mended, *self.given, *self.others]


@dataclass(frozen=True, slots=True)
class Standing:
    """A document's place in an index."""

    document: Document
    group: str  # its keeper's id, or its own
    pair: Pair | None  # with its keeper, or for a keeper that has just come, with the nearest one
    story: str  # the id of the first document in its story, which may be its own

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def duplicate(self) -> bool:
        return self.group != self.id

    @property
    def variant(self) -> bool:
        return bool(self.pair and self.pair.verdict.variant)

    def as_json(self) -> dict[str, Any]:
        named = {"id": self.id, "duplicate": self.duplicate, "group": self.group}
        judged = self.pair.as_json() if self.pair else {}
        return {**named, "story": self.story, "variant": self.variant, **judged}


def sign(
    judge: Judge, store: OpenSearchStore, documents: list[Document], into: Batch | None = None
) -> Batch:
    """Sign documents, first handing the method whatever the index holds of their payloads."""
    if keys := {key for document in documents for key in judge.payload_keys(document)}:
        judge.reuse(store.with_payloads(keys))
    return engine.sign(judge, documents, into)


def keep_keys(entries: Sequence[Entry], judge: Judge, signed: Batch) -> None:
    """Let entries carry their keys, so that no plan has to sign them again."""
    keys = {name: signed.keys(name) for name in judge.retrieval} if entries else {}
    for position, entry in enumerate(entries):
        entry.signed = keys, position


def kept_keys(entries: Sequence[Entry]) -> dict[KeyField, Keys] | None:
    """The keys that entries carry, if they all do."""
    signed = [entry.signed for entry in entries if entry.signed]
    if not signed or len(signed) < len(entries):
        return None
    runs = [list(run) for _, run in groupby(signed, lambda each: id(each[0]))]
    return {
        name: Keys.join([run[0][0][name].take([at for _, at in run]) for run in runs])
        for name in signed[0][0]
    }
