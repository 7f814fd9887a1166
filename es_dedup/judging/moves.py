"""Words that a document has lost in one place and gained close by.

Leaving a word out may be harmless, and so may repeating one. Together they give it to another
owner: `older women and men` has become `women and older men`, or `A to B` has become `B to A`.
"""

from collections import deque

from es_dedup.judging import lexicons
from es_dedup.judging.gaps import Gap
from es_dedup.judging.story import Story
from es_dedup.judging.wording import tagged
from es_dedup.support.caching import cached_property

_MOST_BETWEEN = 2  # other changes
_LEAST_BYTES = 4  # two Chinese characters, or more letters than two words share by chance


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
        """Whole clauses may stand in any order."""
        gap = self._gap
        return _is_whole(self._own, *gap[:2]) and _is_whole(self._other, *gap[2:4])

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


def _is_whole(story: Story, start: int, end: int) -> bool:
    return start == end or bool(story.pauses[start] and story.pauses[end])
