"""Unexplained edits that lie close together, and what the rest of a text says about them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.gaps import CONTEXT, Gap
from es_dedup.judging.story import Story

Located = tuple[Gap, Difference]


class Place(NamedTuple):
    edits: list[Difference]
    gaps: list[Gap]  # one for each edit
    changes: int  # the edits, and the milder changes among them
    recast: int  # clauses elsewhere that are put otherwise in the keeper's own words

    @property
    def new(self) -> int:
        return sum(each.edit.new for each in self.edits)

    def stands_alone(self, own: Story, other: Story) -> bool:
        """Is it one edit between shared words or breaks? Else its sides may meet by chance."""
        gap = self.gaps[0]
        opens = gap.before or (own.has_break(gap.start) and other.has_break(gap.other_start))
        closes = gap.after or (own.has_break(gap.end) and other.has_break(gap.other_end))
        return self.changes == 1 and bool(opens and closes)


def places(
    edits: Sequence[Difference], mild: Sequence[Difference], own: Story, other: Story
) -> Iterator[Place]:
    """The `mild` changes may stand among the edits. They are harmless, so they recast nothing."""
    recast, unexplained = _recast(edits, own, other), set(map(id, edits))
    for run in _runs([*edits, *mild]):
        if some := [(gap, each) for gap, each in run if id(each) in unexplained]:
            here = {own.clause_at(each.own.start) for _, each in run}
            gaps, found = map(list, zip(*some, strict=True))
            yield Place(found, gaps, len(run), len(recast) - len(recast & here))


def _runs(changes: Sequence[Difference]) -> list[list[Located]]:
    runs: list[list[Located]] = []
    end = -CONTEXT
    for gap, change in sorted(((e.gap, e) for e in changes if e.gap), key=lambda each: each[0]):
        if gap.start - end >= CONTEXT:
            runs.append([])
        runs[-1].append((gap, change))
        end = max(end, gap.end)
    return runs


def _recast(edits: Sequence[Difference], own: Story, other: Story) -> set[int]:
    """The clauses with an edit that has no new word, which show an editor at work.

    One change that is made throughout counts once: that is how a form gets another subject.
    """
    by_words = {(own.folded[each.own], other.folded[each.other]): each for each in edits}
    return {own.clause_at(each.own.start) for each in by_words.values() if not each.edit.new}
