"""Words left out, and the keeper's words said again. Such edits tell only in a short text."""

from collections.abc import Callable

from es_dedup.judging import lexicons
from es_dedup.judging.changes import FEW_WORDS, Change
from es_dedup.judging.gaps import Gap
from es_dedup.judging.story import Story, letters_of
from es_dedup.judging.units import CAPITALS, CLAUSE
from es_dedup.judging.wording import (
    LATIN,
    is_name,
    is_noun,
    names,
    only_describe,
    size_of,
    tagged,
    texts_of,
)

_PHRASE_UNITS = 8


class MildEdits:
    """Of one pair. `is_known` says whether the keeper has a word, and `title` is the document's."""

    def __init__(
        self, own: Story, other: Story, is_known: Callable[[str], bool], title: str
    ) -> None:
        self._own, self._other, self._is_known, self._title = own, other, is_known, title

    def kind(self, change: Change, *, is_cut: bool) -> str | None:
        """A change `is_cut` if the keeper's side is whole clauses."""
        words, others = change.words, change.others
        pronouns = lexicons.words("function_words", "pronouns")
        is_bare, is_other_bare = (pronouns.issuperset(texts_of(side)) for side in (words, others))
        if is_bare and is_other_bare and bool(words) == bool(others):  # reordered, or he for she
            return None
        if is_bare:
            return "dropped" if self._may_drop(change) else None
        if is_other_bare or (is_cut and len(others) > 2 * len(words)):
            return "restated" if self._restates(change) else None
        return None

    def _may_drop(self, change: Change) -> bool:
        gap, other = change.gap, self._other
        has_pause = other.pauses[gap.other_start] or other.pauses[gap.other_end]
        is_phrase = bool(has_pause) and gap.other_end - gap.other_start >= _PHRASE_UNITS
        is_needed = not change.words and (self._governs(change) or self._renames(change))
        written = other.plain[other.span(*gap[2:4])]
        is_plain = only_describe(change.others, written) and not is_needed
        return (is_phrase or is_plain) and not self._limits(gap)

    def _limits(self, gap: Gap) -> bool:
        """Does the phrase left out say where a statement holds, as `in mice` and 对小鼠 do?"""
        other = self._other
        if gap.start < gap.end or not gap.before or other.pauses[gap.other_start]:
            return False
        prepositions = lexicons.words("negations", "prepositions")
        first = tagged(other.text(*gap[2:4]))[:1]
        return any(tag == "p" or word in prepositions for word, tag in first)

    def _renames(self, change: Change) -> bool:
        """Is another thing named without the words left out? As in 市长助理 and `South Sudan`."""
        gap, other, (word, tag) = change.gap, self._other, change.others[-1]
        if tag == LATIN:
            around = other.table[CAPITALS, max(gap.other_start - 1, 0) : gap.other_end + 1]
            opens_name = list(around > 0) == [False, True, True] and not other.pauses[gap.other_end]
            return opens_name and word not in self._own.letters
        before = tagged(change.preceding) if not other.pauses[gap.other_start] else []
        ends_phrase = other.pauses[gap.other_end] or not is_noun(change.following)
        return bool(before and is_noun(before[-1][1]) and is_noun(tag) and ends_phrase)

    def _governs(self, change: Change) -> bool:
        """Might the word left out turn the next one round, as 暂缓 and `ceased` do?"""
        word, tag = change.others[-1]
        if tag == LATIN:
            return word.endswith("ed")
        gap = change.gap
        if (gap.end - gap.start, gap.other_end - gap.other_start) == (0, 1):
            return True  # so does a part of a word: 试运营
        is_subject = is_name(tag) or (tag[0] == "n" and word in self._own.letters)
        is_subject &= len(change.others) == 1 or change.others[0][1] not in ("v", "d")
        return change.following in ("v", "p") and not is_subject

    def _restates(self, change: Change) -> bool:
        own, words, (start, end) = self._own, change.words, change.gap[:2]
        pause = min(own.pauses[start], own.pauses[end])
        new = [word for word in words if not self._is_known(word[0])]
        if pause < CLAUSE:
            return not new and only_describe(words, change.written) and self._spells_out(change)
        if own.is_heading(start, end):  # which may be the title in other words
            return 3 * size_of([w for w in new if w[0] not in self._title]) <= size_of(words)
        # Unless a clause has only moved, the keeper's words may make another statement. A few of
        # them may be one more item of a list.
        is_moved = letters_of(own.text(start, end)) in self._other.letters
        return is_moved and pause == CLAUSE and len(words) > FEW_WORDS

    def _spells_out(self, change: Change) -> bool:
        """Do the words name the writer's country, or what the keeper points at with 他 or 该?

        Any others say more, though the keeper has them elsewhere: 顶楼住户 are not all 住户.
        """
        pointing = lexicons.words("function_words", "pronouns", "pointers")
        replaced = texts_of(tagged(self._other.text(*change.gap[2:4])))
        is_home = lexicons.words("scene", "home").issuperset(texts_of(change.words))
        return is_home or not pointing.isdisjoint(replaced) or self._places_lead(change)

    def _places_lead(self, change: Change) -> bool:
        """Is it only a name before a word of the first sentence, as in `the U.S. Senate`?"""
        own, (start, end) = self._own, change.gap[:2]
        is_listed = own.pauses[start] == CLAUSE or own.pauses[end] == CLAUSE
        if is_listed or not own.is_in_lead(start):
            return False
        is_initials = own.plain[own.span(start, end)].isupper() and not change.written.isupper()
        words = tagged(own.text(start, end))
        return is_initials or names(words, change.written) == texts_of(words)
