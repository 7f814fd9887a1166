"""Naming a change of words: a harmless edit, one that tells, or one that nothing explains."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from es_dedup.judging import lexicons, polarity
from es_dedup.judging.attribution import SOURCE_SIZE, only_attribute, without_short_form
from es_dedup.judging.changes import FEW_WORDS, Change, unexplained
from es_dedup.judging.figures import (
    bounds,
    by_value,
    changed_figure,
    figures,
    has_new_figure,
    qualifies,
    stated,
    with_short_years,
)
from es_dedup.judging.gaps import Gap
from es_dedup.judging.mild_edits import MildEdits
from es_dedup.judging.plain_edits import are_other_numbers, harmless_kind, puts_to_for_by
from es_dedup.judging.scene import disagree, timeless, without_scene
from es_dedup.judging.story import Story, letters_of
from es_dedup.judging.wording import (
    LATIN,
    Word,
    is_past_of,
    names,
    size_of,
    tagged,
    texts_of,
    unshared,
)
from es_dedup.text.words import joined

_NAME_SIZE = 3
_REWRITTEN = 8  # the size of both texts' unexplained words from which an edit is a rewrite
_TENSES = {"已", "已经", "was", "were"}, {"正", "正在", "is", "are"}
_BE = {"is", "are", "was", "were", "been", "being"}
_RELATIVE = {"which", "that", "who", "it", "there", "they"}
# A wire's angle brackets around a company's name, and its ticker in them.
_COMPANY_MARKS = re.compile(
    r"(?<!\S)＜(?:[a-z.]{1,8}>|(?=[a-z]{2}))|(?<=[a-z][a-z.])>(?![\w=]| \d)"
)


class Edit(NamedTuple):
    """Sizes are of the words that nothing explains, in Chinese characters: a word is two."""

    kind: str
    words: tuple[str, str] | None = None  # the document's, and the keeper's
    size: int = 0
    other_size: int = 0
    new: int = 0  # of the document's words that the keeper has nowhere
    may_turn: bool = False  # it is a word or two, which can make a sentence say something else
    is_incidental: bool = False  # its name is one of some new words, and replaces no other
    unexplained: tuple[Sequence[str], Sequence[str]] = (), ()  # the words of those sizes


class Editor:
    """Reads the gaps of one pair. `optional` are the user's stop words."""

    def __init__(
        self, own: Story, other: Story, optional: Collection[str], titles: tuple[str, str]
    ) -> None:
        self._own, self._other, self._optional = own, other, optional
        self._title, self._other_title = titles

    def read(self, whole: Gap, gap: Gap, text: str, rival: str, *, is_cut: bool) -> Edit:
        """`gap` is the `whole` one less its furniture, and `text` and `rival` are its two sides.

        They have shared units around them, so that both are read as whole words. A gap `is_cut`
        if the keeper's side is whole clauses.
        """
        own, other = self._own, self._other
        units = own.text(*gap[:2]), other.text(*gap[2:4])
        if (gap == whole and are_other_numbers(*units)) or puts_to_for_by(units, own, gap):
            return Edit("figures", units, 2, 2)
        if kind := harmless_kind(own, other, whole, gap, text, rival):
            return Edit(kind)
        if "＜" in text + rival or ">" in text + rival:
            text, rival = _COMPANY_MARKS.sub(" ", text), _COMPANY_MARKS.sub(" ", rival)
        text, rival = without_short_form(text, rival)
        is_lead = own.is_in_lead(gap.start)
        undated = without_scene(text, rival, other.folded.__contains__, is_lead=is_lead)
        text, rival = undated or (text, rival)
        words, others, preceding, following = unshared(tagged(text), tagged(rival))
        sides = joined(texts_of(words)), joined(texts_of(others))
        written = own.plain[own.span(gap.start - gap.before, gap.end + gap.after)]
        rest = unexplained(words, others, written, self._optional)
        # jieba may take one character for a word, and its rival for part of one: 正相关, 负相关.
        put = units if len(units[0]) == len(units[1]) == 1 else sides
        is_optional = rest.kind == "stop_word" and not undated and gap.is_in_place(own, other)
        is_put = max(len(words), len(others)) <= FEW_WORDS and (
            disagree(text, rival)
            or _changes_tense(words, others)
            or (_is_passive(words) != _is_passive(others) and gap.is_in_place(own, other))
            or (is_optional and _replaces_optional(*put))
        )
        is_explained = not (rest.words or rest.others or rest.is_reordered or is_put)
        if is_explained and (rest.kind == "synonym" or not polarity.changed_negation(text, rival)):
            return Edit("day" if undated else rest.kind, sides)
        change = Change(gap, text, rival, rest.words, rest.others, preceding, following, written)
        kind = self._telling(change)
        if is_put and not kind:
            return Edit("wording", sides, 1, 1, may_turn=True)
        return self._measured(change, sides, kind, is_cut=is_cut)

    def _measured(
        self, change: Change, sides: tuple[str, str], kind: str | None, *, is_cut: bool
    ) -> Edit:
        """With the sizes of what nothing explains, and a `kind` if it has no telling one."""
        pronouns = lexicons.words("function_words", "pronouns")
        words, others = (
            [word for word in side if word[0] not in pronouns] or side
            for side in (change.words, change.others)
        )
        size, other_size = size_of(words), size_of(others)
        new = size_of([word for word in words if not self._is_known(word[0])])
        if not kind:
            mild = MildEdits(self._own, self._other, self._is_known, self._title)
            kind = mild.kind(change, is_cut=is_cut)
        if kind in (None, "names") and self._spells_out_source(change):
            kind = "restated"
        if 3 * new > size and self._adds_clauses(change):
            return Edit(kind or "passage", sides, size, 0, new)
        is_incidental = kind == "names" and not self._puts_name_for_another(change)
        if not kind:
            is_single = len(words) == len(others) == 1
            kind = "subject" if is_single and new and words[0][1][0] == "n" else "wording"
        may_turn = size + other_size < _REWRITTEN and self._may_turn(change, words, others, new)
        rest = texts_of(words), texts_of(others)
        return Edit(kind, sides, size, other_size, new, may_turn, is_incidental, rest)

    def _may_turn(self, change: Change, words: list[Word], others: list[Word], new: int) -> bool:
        """Is a word put in, or one put for another? Or does one that governs come or go?"""
        if _are_hedges(words + others) or (others and new):
            return True
        if not (words and others):
            lone = words + others
            return len(lone) == 1 and bool(words or _is_governing(lone[0], change.following))
        # jieba splits many a name, and joins a changed character to the words beside it.
        characters = len(self._own.text(*change.gap[:2])), len(self._other.text(*change.gap[2:4]))
        size = min(max(size_of(words), size_of(others)), max(characters))
        is_party = names(words, change.written) or all(tag[0] == "n" for _, tag in words + others)
        return len(words) == len(others) == 1 or size <= _NAME_SIZE or bool(is_party)

    def _adds_clauses(self, change: Change) -> bool:
        is_whole = all(self._own.pauses[at] for at in change.gap[:2])
        return is_whole and bool(change.words) and not change.others

    def _telling(self, change: Change) -> str | None:
        words, others = change.words, change.others
        is_tight = max(len(words), len(others)) <= FEW_WORDS
        if is_tight and _symbols(words) != _symbols(others):
            return "sign"
        if kind := self._by_figures(change, is_tight=is_tight):
            return kind
        if not (words and others) and self._qualifies_figure(change):
            return "figures"
        if self._negates(change):
            return "negation"
        pair = joined(texts_of(words)), joined(texts_of(others))
        if is_tight and (polarity.opposite(*pair) or polarity.differ_in_opposites(*pair)):
            return "opposite"
        return None if all(map(self._is_known, names(words, change.written))) else "names"

    def _qualifies_figure(self, change: Change) -> bool:
        """Do the few words that only one text has say what a figure counts?"""
        gap = change.gap
        story, (start, end) = (self._own, gap[:2]) if change.words else (self._other, gap[2:4])
        if not 0 < end - start <= FEW_WORDS:
            return False
        first, last = story.clauses_around(start, end)
        before = story.text(max(first, start - gap.before), start)
        after = story.text(end, min(last, end + gap.after))
        return qualifies(timeless(before), story.text(start, end), timeless(after))

    def _puts_name_for_another(self, change: Change) -> bool:
        """Or does the name stand alone, as one more item of a list?"""
        gap, own, other = change.gap, self._own, self._other
        if len(change.words) <= FEW_WORDS and own.pauses[gap.start] and own.pauses[gap.end]:
            return True
        written = other.plain[other.span(gap.other_start - gap.before, gap.other_end + gap.after)]
        return any(name not in own.letters for name in names(change.others, written))

    def _spells_out_source(self, change: Change) -> bool:
        """Does it only say more of who spoke, and where? One word more may name another speaker."""
        gap, own = change.gap, self._own
        is_word = min(len(change.words), gap.end - gap.start) < 2 or size_of(change.words) < 4
        if is_word and not self._adds_clauses(change):
            return False
        start, end = own.clauses_around(gap.start, gap.end)
        sentence = own.text(*own.sentences_around(start, end))
        lost = (tag for word, tag in change.others if word not in sentence)
        if end - start > 2 * SOURCE_SIZE or any(tag[0] in "nej" for tag in lost):
            return False
        new = {word for word, _ in change.words if not self._is_known(word)}
        return only_attribute(new, own.text(start, end))

    def _negates(self, change: Change) -> bool:
        """A negation that comes or goes with its whole clause may turn nothing round."""
        if not polarity.changed_negation(change.text, change.rival):
            return False
        gap, own, other = change.gap, self._own, self._other
        added = len(polarity.negations(change.text)) - len(polarity.negations(change.rival))
        if added < 0:
            clauses = other.whole_clauses(gap.other_start, gap.other_end)
            return sum(len(polarity.negations(each)) for each in clauses if each[2:]) < -added
        if own.is_heading(gap.start, gap.end):
            return not all(each in other.letters for each in polarity.negated(change.text))
        repeated = [
            c for c in own.whole_clauses(*gap[:2]) if c[3:] and letters_of(c) in other.letters
        ]
        return not 0 < added <= sum(len(polarity.negations(each)) for each in repeated)

    def _by_figures(self, change: Change, *, is_tight: bool) -> str | None:
        _, text, rival, words, others, preceding, *_ = change
        text, rival = with_short_years(text, rival), with_short_years(rival, text)
        own, other = figures(text), figures(rival)
        if not (own or other):
            return None
        if by_value(text, own) == by_value(rival, other):
            return "same_value"
        if changed_figure(own, other):
            is_bare = is_tight or not any(word.isalpha() for word, _ in words)
            is_replaced = any(
                text[: first.start] == rival[: second.start] and first.value != second.value
                for first, second in zip(own, other, strict=False)
            )
            if is_replaced or (len(own) == len(other) and is_bare):
                return "figures"
            is_new = own and has_new_figure(
                text, own, stated(rival) | self._other.figures, self._other.folded
            )
            return "figures" if is_new else None
        if is_tight and bounds(text, own) != bounds(rival, other):
            return "figures"
        is_unit = len(words) == len(others) == 1 and words[0][1] in ("q", "m", LATIN)  # unlisted
        return "figures" if is_unit and preceding[-1:].isdigit() else None

    def _is_known(self, word: str) -> bool:
        """Has the keeper this word anywhere? The writer's own country goes without saying."""
        is_home = word in lexicons.words("scene", "home")
        word = letters_of(word) or word  # 4.5 has a mark
        return is_home or word in self._other.letters or word in self._other_title


def _is_governing(word: Word, following: str) -> bool:
    """As 放弃 is before 受理, and `ceased` anywhere."""
    text, tag = word
    if tag == LATIN:
        return text.endswith("ed")
    return len(text) > 1 and tag[0] in "vd" and following.startswith("v")


def _are_hedges(words: list[Word]) -> bool:
    hedges = lexicons.words("negations", "hedges", "conditions")
    return bool(words) and hedges.issuperset(texts_of(words))


def _replaces_optional(text: str, rival: str) -> bool:
    """`and` may come or go, but not stand for `or`. A pronoun may stand for anything."""
    if not len(tagged(text)) == len(tagged(rival)) == 1:
        return False
    both = {text, rival}
    optional = both & lexicons.words("function_words", "optional", "prose", "reporting")
    return len(optional) == 1 and both.isdisjoint(lexicons.words("function_words", "pronouns"))


def _changes_tense(words: list[Word], others: list[Word]) -> bool:
    if len(words) == len(others) == 1:
        pair = words[0][0], others[0][0]
        if is_past_of(*pair) or is_past_of(*pair[::-1]):
            return True
    own, other = ([not t.isdisjoint(texts_of(side)) for t in _TENSES] for side in (words, others))
    return any(own) and any(other) and own != other


def _is_passive(words: list[Word]) -> bool:
    """`was sued` names another party than `sued`. With `which was`, only a clause is shortened."""
    texts = texts_of(words)
    has_agent = any(word.endswith("ed") and after == "by" for word, after in pairwise(texts))
    return (has_agent or not _BE.isdisjoint(texts)) and _RELATIVE.isdisjoint(texts)


def _symbols(words: list[Word]) -> list[str]:
    return [word for word, _ in words if not word[0].isalnum()]
