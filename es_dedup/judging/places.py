"""Unexplained edits that lie close together, read as one change of their sentence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.gaps import CONTEXT, Gap
from es_dedup.judging.story import Story

_SENTENCE_UNITS = 200  # that are read on either side of a place's start

Located = tuple[Gap, Difference]


class Place(NamedTuple):
    edits: list[Difference]
    words: frozenset[str]  # of both texts, that nothing explains; a seam has none
    new: int  # the size of the document's that the keeper has nowhere
    replaces: bool  # each text has a word here that the other's sentence lacks
    stands_alone: bool  # it is one edit between shared words or breaks

    @property
    def is_recast(self) -> bool:
        """Does it only move the keeper's words, repeat them or leave some out?

        That the keeper has a word somewhere does not let it replace another: a report names both
        parties to a dispute.
        """
        return bool(self.words) and not (self.new or self.replaces)


def places(
    edits: Sequence[Difference], mild: Sequence[Difference], own: Story, other: Story
) -> Iterator[Place]:
    """The `mild` changes are harmless. They only join the edits on either side of them."""
    unexplained = set(map(id, edits))
    for run in _runs([*edits, *mild]):
        if found := [(gap, each) for gap, each in run if id(each) in unexplained]:
            yield _place([gap for gap, _ in found], [each for _, each in found], own, other)


def _runs(changes: Sequence[Difference]) -> list[list[Located]]:
    runs: list[list[Located]] = []
    end = -CONTEXT
    for gap, change in sorted(((e.gap, e) for e in changes if e.gap), key=lambda each: each[0]):
        if gap.start - end >= CONTEXT:
            runs.append([])
        runs[-1].append((gap, change))
        end = max(end, gap.end)
    return runs


def _place(gaps: list[Gap], edits: list[Difference], own: Story, other: Story) -> Place:
    words = {word for each in edits for word in each.edit.unexplained[0]}
    others = {word for each in edits for word in each.edit.unexplained[1]}
    sentence = _sentence(own, gaps[0].start, gaps[-1].end)
    rival = _sentence(other, min(g.other_start for g in gaps), max(g.other_end for g in gaps))
    return Place(
        edits,
        frozenset(words | others),
        new=sum(each.edit.new for each in edits),
        replaces=any(w not in rival for w in words) and any(w not in sentence for w in others),
        stands_alone=len(gaps) == 1 and gaps[0].is_in_place(own, other),
    )


def _sentence(text: Story, start: int, end: int) -> str:
    """Without its furniture."""
    first, last = text.sentences_around(start, end)
    first, last = max(first, start - _SENTENCE_UNITS), min(last, start + _SENTENCE_UNITS)
    return text.bare_text(first, last, 0, 0)
