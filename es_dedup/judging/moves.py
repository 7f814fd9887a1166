"""Words that a document has lost in one place and gained close by.

Leaving a word out may be harmless, and so may repeating one. Together they give it to another
owner: `older women and men` has become `women and older men`, or `A to B` has become `B to A`.
"""

from collections import deque

from es_dedup.judging import lexicons
from es_dedup.judging.gaps import CONTEXT, Gap
from es_dedup.judging.story import Story
from es_dedup.judging.wording import tagged
from es_dedup.support.caching import cached_property

_MOST_BETWEEN = 2  # other changes
_LEAST_BYTES = 4  # two Chinese characters, or more letters than two words share by chance
_AND = {"和", "与", "及", "and"}
_NO_PART_OF_ITEM = ("v", "d", "p")  # verbs, adverbs and prepositions


class _Change:
    """Each pair is the document's, then the keeper's."""

    def __init__(self, gap: Gap, own: Story, other: Story) -> None:
        self._gap, self._own, self._other = gap, own, other
        self.texts = own.text(*gap[:2]), other.text(*gap[2:4])

    @cached_property
    def words(self) -> tuple[list[str], list[str]]:
        return _own_words(*self.texts), _own_words(*self.texts[::-1])

    @property
    def is_free(self) -> bool:
        """Whole clauses and the items of a list may stand in any order."""
        gap = self._gap
        return _stands_apart(self._own, *gap[:2]) and _stands_apart(self._other, *gap[2:4])

    def is_undone_by(self, other: "_Change") -> bool:
        """Has the other lost most of what this gains, and gained what it loses?"""
        found = [
            word in text
            for words, text in zip(self.words, other.texts[::-1], strict=True)
            for word in words
        ]
        # Where `A blamed B` has become `B blamed C`, only the verb is on both sides.
        is_lone = not (all(self.texts) or all(other.texts))
        return any(found) if is_lone else 2 * sum(found) > len(found)


class Moves:
    """Is shown the changes of one pair, in the document's order."""

    def __init__(self, own: Story, other: Story) -> None:
        self._own, self._other = own, other
        self._recent = deque[_Change](maxlen=_MOST_BETWEEN + 1)

    def completes_one(self, gap: Gap) -> bool:
        change = _Change(gap, self._own, self._other)
        is_move = any(
            change.is_undone_by(earlier)
            and earlier.is_undone_by(change)
            and not (change.is_free and earlier.is_free)
            for earlier in self._recent
        )
        self._recent.append(change)
        return is_move


def _own_words(text: str, rival: str) -> list[str]:
    """Those that carry meaning, and that the `rival` lacks."""
    empty = lexicons.words("function_words")
    words = (word for word, _ in tagged(text) if word not in empty and word not in rival)
    return [word for word in words if len(word.encode(errors="replace")) >= _LEAST_BYTES]


def _stands_apart(story: Story, start: int, end: int) -> bool:
    """Are these units whole clauses, or a whole item of a list?"""
    if start == end or (_has_pause_or_and(story, start) and _has_pause_or_and(story, end)):
        return True
    if story.text(start, start + 1) in _AND:
        beside = tagged(story.text(end, end + CONTEXT))[:1]
    elif story.text(end - 1, end) in _AND:
        beside = tagged(story.text(start - CONTEXT, start))[-1:]
    else:
        return False
    return any(tag in _NO_PART_OF_ITEM for _, tag in beside)


def _has_pause_or_and(story: Story, unit: int) -> bool:
    beside = story.text(unit - 1, unit), story.text(unit, unit + 1)
    return bool(story.pauses[unit]) or not _AND.isdisjoint(beside)
