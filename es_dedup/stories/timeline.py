"""One story in the order of its dates, each document with the earlier one that it draws on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.judging import story
from es_dedup.judging.screen import estimates
from es_dedup.reports.explanation import shortened
from es_dedup.stories.dates import Date
from es_dedup.stories.members import Found
from es_dedup.text.markup import plain_text

Relation = Literal["first", "copy", "version"]

COLUMNS = ("rank", "story", "size", "relation", "date", "hours_later")
LAST_COLUMNS = ("title", "new", "id", "based_on")

_EARLIEST, _LATEST = 10, 20  # of the earlier documents, those that one is compared with
_TITLE_CHARACTERS = 100
_RUN = 4  # units in a row, by which a share is estimated


@dataclass(frozen=True)
class Member:
    id: str
    document: Document
    relation: Relation
    date: Date
    fields: Mapping[str, Any]  # those that were asked for
    based_on: "Member | None" = None  # the earlier one that has most of its text
    new: float | None = None  # the share of its text, furniture aside, that that one lacks

    @property
    def title(self) -> str:
        """If it has none, its opening."""
        return shortened(plain_text(self.document.title or self.document.text), _TITLE_CHARACTERS)

    def hours_after(self, first: "Member") -> float | None:
        """None unless both have a time of day."""
        if self is first or not (self.date.has_time and first.date.has_time):
            return None
        return round((self.date.start - first.date.start) / 3600, 1)


@dataclass(frozen=True)
class Story:
    id: str  # as in `dedup.story`: the document that arrived first, which need not be the earliest
    members: list[Member]  # the earliest first

    @property
    def size(self) -> int:
        return len(self.members)

    def as_json(self) -> dict[str, Any]:
        members = [
            self.about(each) | ({"fields": dict(each.fields)} if each.fields else {})
            for each in self.members
        ]
        return {"story": self.id, "size": self.size, "members": members}

    def rows(self, rank: int) -> Iterator[dict[str, Any]]:
        """One for each member. A field that is named like a column gets `field.` before it."""
        for member in self.members:
            known = {"rank": rank, "story": self.id, "size": self.size, **self.about(member)}
            named = {"field." * (n in known) + n: value for n, value in member.fields.items()}
            yield {n: known[n] for n in COLUMNS} | named | {n: known[n] for n in LAST_COLUMNS}

    def about(self, member: Member) -> dict[str, Any]:
        return {
            "id": member.id,
            "relation": member.relation,
            "date": member.date.written or None,
            "hours_later": member.hours_after(self.members[0]),
            "title": member.title,
            "based_on": member.based_on and member.based_on.id,
            "new": member.new,
        }


def timeline(
    found: Sequence[tuple[Found, Date, Mapping[str, Any]]], judge: Judge
) -> Iterator[Member]:
    """The order of arrival made the story. Who copied whom is decided again, by date."""
    ordered = sorted(found, key=lambda each: (each[1].end, each[0].document.place))
    members: list[Member] = []
    keepers: dict[str, Member] = {}
    for (document, name, group, _), date, fields in ordered:
        if not members:
            member = Member(name, document, "first", date, fields)
        else:
            keeper = keepers.get(group)
            earlier = members[:_EARLIEST] + members[_EARLIEST:][-_LATEST:]
            source, new = _source_of(document, [keeper] if keeper else earlier)
            is_copy = keeper or _copies(document, source.document, judge)
            relation: Relation = "copy" if is_copy else "version"
            member = Member(name, document, relation, date, fields, source, new)
        members.append(member)
        if name == group:
            keepers[name] = member
        yield member


def _copies(document: Document, source: Document, judge: Judge) -> bool:
    """Only a decision can put an empty text into a story, and no method judges one."""
    [verdict] = judge.verdicts([(document, source)]) if document.text and source.text else [None]
    return bool(verdict and verdict.duplicate)


def _source_of(document: Document, earlier: Sequence[Member]) -> tuple[Member, float]:
    """Of those that hold as much, the earliest."""
    bare = story.Story(document.text).bare
    held = estimates([(bare, each.document.text) for each in earlier], _RUN)[0].tolist()
    new, number = min((round(1 - share, 2), number) for number, share in enumerate(held))
    return earlier[number], new
