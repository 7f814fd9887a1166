"""What the library hands back: plain dataclasses, each with the JSON that the commands print."""

import heapq
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

from es_dedup.documents import Document
from es_dedup.errors import InputError, SettingsError
from es_dedup.support.encoding import digest
from es_dedup.support.tasks import Tasks

KEPT_BY_DECISION, REMOVED_BY_DECISION = "kept_by_decision", "decision"  # reasons
_ID_DIGITS = 4


@dataclass(frozen=True, slots=True)
class Verdict:
    """A method's judgement of one document against one keeper."""

    score: float  # 0 to 1
    duplicate: bool
    reason: str  # a short fixed name for the rule or pass that decided
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON; goes into every output
    variant: bool = False  # it passes the threshold, and is kept as it says something of its own
    reworded: bool = False  # a duplicate only by its score: a nearer keeper's verdict comes first

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle's own way is slow with frozen slots."""
        return Verdict, attrgetter(*Verdict.__slots__)(self)


class Progress(Protocol):
    """Told that `count` more documents have passed a stage, of `total` where that is known."""

    def __call__(self, stage: str, count: int, total: int | None = None) -> None: ...


def no_progress(stage: str, count: int, total: int | None = None) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Pair:
    """A document and the keeper that it was judged against."""

    document: Document
    keeper: Document
    verdict: Verdict

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def duplicate_of(self) -> str | None:
        return self.keeper.id if self.verdict.duplicate else None

    @property
    def score(self) -> float:
        return self.verdict.score

    @property
    def reason(self) -> str:
        return self.verdict.reason

    @property
    def characters(self) -> int:
        return len(self.document.text) + len(self.keeper.text)

    @property
    def fingerprint(self) -> str:
        """Goes into a decision on this pair, which then lapses when either text changes."""
        return f"{fingerprint(self.document)}-{fingerprint(self.keeper)}"

    def as_json(self) -> dict[str, Any]:
        relation = "variant_of" if self.verdict.variant else "compared_with"
        return {
            "id": self.id,
            "duplicate_of" if self.verdict.duplicate else relation: self.keeper.id,
            **verdict_json(self.verdict),
        }


def fingerprint(document: Document) -> str:
    """A hash of its id, then one of its title and text without their spacing."""
    said = "".join(f"{document.title}\0{document.text}".replace("\u2063", "").split())
    name, text = (digest(each.encode("utf-8", "surrogatepass")) for each in (document.id, said))
    return name[:_ID_DIGITS] + text[:12]


def is_outdated(fingerprints: str, document: Document) -> bool:
    """Does `Pair.fingerprint` name this document, and with another text?"""
    own, given = fingerprint(document), fingerprints.strip().split("-")
    return own not in given and any(each[:_ID_DIGITS] == own[:_ID_DIGITS] for each in given)


def titled(document: Document) -> dict[str, str]:
    return {"title": title} if (title := document.title) else {}


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {"score": round(verdict.score, 4), "reason": verdict.reason, **verdict.details}


@dataclass
class Summary:
    """What a run did. Every record read is counted as kept, a duplicate or rejected."""

    method: str
    threshold: float
    passes: tuple[str, ...] = ()  # the method's passes in order, if it has any
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by label and reason
    empty: int = 0  # kept, as nothing is left of them after normalisation
    variants: int = 0  # kept, and reported beside a similar keeper
    overruled: int = 0  # kept by someone's decision, against the method
    rejected: int = 0
    unchanged: int = 0  # already in the index
    regrouped: int = 0  # stored earlier, and now in another group
    replaced: int = 0  # stored texts whose id came again with an unrelated one
    compared: list[str] = field(default_factory=list)  # the fields that were
    passed_over: list[str] = field(default_factory=list)  # and the others that hold text
    resumed: int = field(default=0, compare=False)  # tasks that a work folder had finished
    index: str = field(default="", compare=False)
    # Those in force, as rows that can be given again. Of an index, only `outcome` lists them.
    decisions: list[dict[str, Any]] = field(default_factory=list, repr=False, compare=False)

    def count(self, label: str, verdict: Verdict | None, times: int = 1) -> None:
        """Count a document, or with -1 take it back. The reason is empty for one that is kept."""
        reason = verdict.reason if verdict and verdict.duplicate else ""
        self.outcomes[label, reason] += times
        self.variants += times * bool(verdict and verdict.variant)
        self.overruled += times * bool(verdict and verdict.reason == KEPT_BY_DECISION)

    @property
    def documents(self) -> int:
        return self.outcomes.total()

    @property
    def duplicates(self) -> int:
        return self.reasons.total()

    @property
    def kept(self) -> int:
        return self.documents - self.duplicates

    @property
    def reasons(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (_, reason), count in self.outcomes.items():
            if reason and count:
                counts[reason] += count
        return counts

    @property
    def stages(self) -> list[str]:
        """The passes, and then whatever else has removed documents: `other`, and `decision`."""
        return [*self.passes, *sorted({*map(self._stage, self.reasons)} - {*self.passes})[::-1]]

    def _stage(self, reason: str) -> str:
        return reason if reason in (*self.passes, REMOVED_BY_DECISION) else "other"

    def funnel(self) -> dict[str, list[int]]:
        """For each class: how many documents came in, then how many survived each of `stages`."""
        table: dict[str, list[int]] = {}
        stages = self.stages
        for (label, reason), count in sorted(self.outcomes.items()):
            row = table.setdefault(label, [0] * (len(stages) + 1))
            survived = stages.index(self._stage(reason)) if reason and count else len(stages)
            for stage in range(survived + 1):
                row[stage] += count
        return table


@dataclass(frozen=True)
class Group:
    """A keeper and its duplicates."""

    keeper: Document
    duplicates: list[Pair]

    @property
    def size(self) -> int:
        return len(self.duplicates) + 1

    def as_json(self) -> dict[str, Any]:
        duplicates = [
            {"id": pair.id, **titled(pair.document), **verdict_json(pair.verdict)}
            for pair in self.duplicates
        ]
        named = {"group": self.keeper.id, **titled(self.keeper)}
        return {**named, "size": self.size, "duplicates": duplicates}


def group_pairs(duplicates: Iterable[Pair]) -> list[Group]:
    """The groups that these duplicates form, largest first."""
    groups: dict[tuple[str, int], Group] = {}
    for pair in duplicates:
        name = pair.keeper.id, pair.keeper.arrival  # a reference set may use the same ids
        groups.setdefault(name, Group(pair.keeper, [])).duplicates.append(pair)
    return sorted(groups.values(), key=lambda group: -group.size)


@dataclass(frozen=True)
class Outcome:
    """The pairs that a run found, in input order."""

    summary: Summary
    duplicates: Sequence[Pair]
    close_calls: Sequence[Pair]  # kept documents, each with the nearest keeper that it met

    @property
    def variants(self) -> list[Pair]:
        return [pair for pair in self.close_calls if pair.verdict.variant]

    @cached_property
    def groups(self) -> list[Group]:
        return group_pairs(self.duplicates)


class Documents(Sequence[Document]):
    """Those of a run. Each one's arrival is its position."""

    @abstractmethod
    def each(self, positions: Iterable[int]) -> Iterator[Document]:
        """Those at any positions. This is far quicker than asking for them singly."""

    @abstractmethod
    def places(self, positions: Iterable[int]) -> list[tuple[str, int]]:
        """The source and the line of each, in input order, without reading the documents."""


@dataclass(frozen=True)
class Result(Outcome):
    """What `deduplicate` returns."""

    documents: Documents = field(repr=False)
    kept_positions: Sequence[int] = field(repr=False)  # in `documents`
    # For each duplicate's position, its keeper's. Reference documents come before all others.
    keeper_positions: dict[int, int] = field(default_factory=dict, repr=False)
    ids_repeat: bool = False  # two files use the same id, so an id alone names no document
    empty_positions: list[int] = field(default_factory=list, repr=False)
    tasks: Tasks = field(default_factory=Tasks, repr=False, compare=False)  # for writing shards
    # If stories were asked for: for each document in another's, the position of its first.
    story_positions: dict[int, int] | None = field(default=None, repr=False)
    # Of a table that was given.
    take_rows: Callable[[Sequence[int]], Any] | None = field(
        default=None, repr=False, compare=False
    )

    def placed(self) -> Iterator[tuple[Document, Document | None]]:
        """Every document in input order, with its keeper if it is a duplicate."""
        keepers = self.keeper_positions
        theirs = self.documents.each(keepers.values())
        for document in self.documents.each(heapq.merge(self.kept_positions, keepers)):
            yield document, next(theirs) if document.arrival in keepers else None

    def name_of(self, document: Document) -> str:
        """Its id, behind its file where ids repeat."""
        return f"{document.source}:{document.id}" if self.ids_repeat else document.id

    def story_of(self, document: Document) -> str:
        """The name of the first document in its story, which may be its own."""
        return self._story_names.get(document.arrival) or self.name_of(document)

    @cached_property
    def _story_names(self) -> dict[int, str]:
        if (positions := self.story_positions) is None:
            raise SettingsError("this run did not look for stories. Pass stories=True")
        firsts = self.documents.each(sorted(set(positions.values())))
        names = {each.arrival: self.name_of(each) for each in firsts}
        return {position: names[first] for position, first in positions.items()}

    def keepers(self) -> Iterator[Document]:
        return self.documents.each(self.kept_positions)

    @cached_property
    def kept(self) -> list[Any]:
        """The kept records as they were given, strings or mappings, in input order."""
        return [document.given for document in self.keepers()]

    @property
    def kept_table(self) -> Any:
        """The kept rows, as the kind of table that was given."""
        if self.take_rows is None:
            raise InputError("kept_table needs a pandas, Polars or Arrow table as input. Use kept")
        return self.take_rows([line - 1 for _, line in self.documents.places(self.kept_positions)])


@dataclass(frozen=True, slots=True)
class Match:
    """A stored document that a query found."""

    document: Document
    group: str
    verdict: Verdict

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def score(self) -> float:
        return self.verdict.score

    @property
    def duplicate(self) -> bool:
        """Would the query be removed in favour of this document?"""
        return self.verdict.duplicate

    def as_json(self) -> dict[str, Any]:
        named: Mapping[str, Any] = {"id": self.id, **titled(self.document), "group": self.group}
        return {
            **named,
            "duplicate": self.duplicate,
            "variant": self.verdict.variant,
            **verdict_json(self.verdict),
        }


class Answer(NamedTuple):
    """One query and its matches, best first."""

    query: Document
    matches: list[Match]
    ranked: Sequence[Match] = ()  # with `nearest`: the best documents, matches or not

    @property
    def nearest(self) -> list[Match]:
        """Those among the best that stay under the threshold."""
        matched = {match.id for match in self.matches}
        return [each for each in self.ranked if each.id not in matched]

    def as_json(self) -> dict[str, Any]:
        found = {"id": self.query.id, "matches": [match.as_json() for match in self.matches]}
        return found | ({"nearest": [e.as_json() for e in self.nearest]} if self.ranked else {})


@dataclass(frozen=True)
class Stats:
    documents: int
    duplicates: int
    groups: int  # one for each keeper, with or without duplicates
    method: str
    threshold: float | None
