"""Words that a document has lost in one place and gained close by.

Each of the two changes may pass as editing. Together they give the words to another owner:
`older women and men` has become `women and older men`, or `A to B` has become `B to A`.
"""

from collections import deque

from es_dedup.judging import lexicons
from es_dedup.judging.wording import tagged
from es_dedup.support.caching import cached_property

_MOST_BETWEEN = 2  # other changes
_LEAST_BYTES = 4  # two Chinese characters, or more letters than two words share by chance


class Moves:
    """Is shown the changes of one pair, in the document's order."""

    def __init__(self) -> None:
        self._recent = deque[_Change](maxlen=_MOST_BETWEEN + 1)

    def completes_one(self, text: str, rival: str) -> bool:
        """For the document's folded `text`, which stands where the keeper has `rival`."""
        change = _Change(text, rival)
        is_move = any(
            change.is_undone_by(earlier) and earlier.is_undone_by(change)
            for earlier in self._recent
        )
        self._recent.append(change)
        return is_move


class _Change:
    def __init__(self, text: str, rival: str) -> None:
        self.text, self.rival = text, rival

    @cached_property
    def gained(self) -> list[str]:
        return _own_words(self.text, self.rival)

    @cached_property
    def lost(self) -> list[str]:
        return _own_words(self.rival, self.text)

    def is_undone_by(self, other: "_Change") -> bool:
        """Has the other lost most of what this gains, and gained what it loses?"""
        found = [word in other.rival for word in self.gained]
        found += [word in other.text for word in self.lost]
        if (self.text and self.rival) or (other.text and other.rival):
            return 2 * sum(found) > len(found)
        # Where `A blamed B` has become `B blamed C`, only the verb is both gained and lost.
        return any(found)


def _own_words(text: str, rival: str) -> list[str]:
    """Those that carry meaning, and that the `rival` lacks."""
    empty = lexicons.words("function_words")
    words = (word for word, _ in tagged(text) if word not in empty and word not in rival)
    return [word for word in words if len(word.encode(errors="replace")) >= _LEAST_BYTES]
