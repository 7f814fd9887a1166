"""Naming a change of words: a harmless edit, one that tells, or one that nothing explains."""

import re
from collections.abc import Collection
from typing import NamedTuple

from es_dedup.judging import lexicons, polarity, slips
from es_dedup.judging.changes import unexplained
from es_dedup.judging.copy_edits import copy_edit
from es_dedup.judging.figures import (
    bounds,
    by_value,
    changed_figure,
    figures,
    has_new_figure,
    stated,
    with_short_years,
)
from es_dedup.judging.gaps import Gap
from es_dedup.judging.scene import without_scene
from es_dedup.judging.story import Story, letters_of
from es_dedup.judging.units import CLAUSE, SENTENCE
from es_dedup.judging.wording import (
    HAN,
    LATIN,
    Word,
    are_kin,
    are_synonyms,
    is_name,
    names,
    only_describe,
    tagged,
    texts_of,
    unshared,
)
from es_dedup.text.numerals import NUMERAL, value_of
from es_dedup.text.words import joined

_FEW_WORDS = 3  # on each side of a gap that only puts one thing for another
_PHRASE_UNITS = 8
_SOURCE_SIZE = 30
_MOST_RESTATED = 4  # the size of the new words in a sentence that only says something again
_FEW_CHINESE = re.compile(r"[\u3400-\u9fff,。、“”\"—\s]{0,10}")
# A wire's angle brackets around a company's name, and its ticker in them.
_COMPANY_MARKS = re.compile(
    r"(?<!\S)＜(?:[a-z.]{1,8}>|(?=[a-z]{2}))|(?<=[a-z][a-z.])>(?![\w=]| \d)"
)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_ITEM = re.compile(r"(?:\d\d?|[一二三四五六七八九十])(?:[.、)]\s*|是)")


class Edit(NamedTuple):
    """Sizes are of the words that nothing explains, in Chinese characters: a word is two."""

    kind: str
    words: tuple[str, str] | None = None  # the document's, and the keeper's
    size: int = 0
    other_size: int = 0
    new: int = 0  # of the document's words that the keeper has nowhere
    is_swap: bool = False  # a word or two are put for others
    is_incidental: bool = False  # its name is one of some new words, and replaces no other


class Change(NamedTuple):
    """A gap as words. Each pair is the document's, then the keeper's."""

    gap: Gap
    text: str  # with a few shared units on either side
    rival: str
    words: list[Word]  # those that no copy edit explains
    others: list[Word]
    preceding: str  # the shared word before them
    following: str  # the tag of the shared word after them
    written: str  # `text` with its capitals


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
        if gap == whole and _are_other_numbers(*units):  # the commonest change in a template
            return Edit("figures", units, 2, 2)
        if kind := self._plainly_harmless(whole, gap, text, rival):
            return Edit(kind)
        if "＜" in text + rival or ">" in text + rival:
            text, rival = _COMPANY_MARKS.sub(" ", text), _COMPANY_MARKS.sub(" ", rival)
        is_lead = not own.pauses.count(SENTENCE, own.furniture.find(0) + 1, gap.start + 1)
        timeless = without_scene(text, rival, other.folded.__contains__, is_lead=is_lead)
        text, rival = timeless or (text, rival)
        words, others, preceding, following = unshared(tagged(text), tagged(rival))
        sides = joined(texts_of(words)), joined(texts_of(others))
        written = own.plain[own.span(gap.start - gap.before, gap.end + gap.after)]
        rest = unexplained(words, others, written, self._optional)
        if not (rest.words or rest.others or rest.is_reordered):
            if _changes_tense(words, others):
                return Edit("wording", sides, 1, 1, is_swap=True)
            if rest.kind == "synonym" or not polarity.changed_negation(text, rival):
                return Edit("day" if timeless else rest.kind, sides)
        change = Change(gap, text, rival, rest.words, rest.others, preceding, following, written)
        pronouns = lexicons.words("function_words", "pronouns")
        words, others = ([w for w in side if w[0] not in pronouns] or side for side in rest[:2])
        new = _size([word for word in words if not self._is_known(word[0])])
        kind = self._telling(change) or self._mild(change, new, is_cut=is_cut)
        if kind in (None, "names") and self._spells_out_source(change):
            kind = "restated"
        is_incidental = kind == "names" and not self._puts_name_for_another(change)
        is_single = len(words) == len(others) == 1
        if not kind:
            kind = "subject" if is_single and new and words[0][1][0] == "n" else "wording"
        is_swap = is_single or bool(words and others and new) or _are_hedges(words + others)
        return Edit(kind, sides, _size(words), _size(others), new, is_swap, is_incidental)

    def _plainly_harmless(self, whole: Gap, gap: Gap, text: str, rival: str) -> str | None:
        """The commonest edits, for which the two sides need not be compared word by word."""
        own, other = self._own, self._other
        units, others = own.text(*gap[:2]), other.text(*gap[2:4])
        if units + others in lexicons.words("function_words", "particles"):
            return None if polarity.changed_negation(text, rival) else "stop_word"
        if not (units and others):
            story, (start, end) = (own, gap[:2]) if units else (other, gap[2:4])
            is_item = _ITEM.fullmatch(story.folded, story.starts[start], story.starts[end])
            if is_item and story.pauses[start] == SENTENCE:
                return "form"
            if end - start == 1 and _abbreviates(story, start):
                return "synonym"
        elif _by_digits(units) == _by_digits(others):
            return "same_value"
        for before, after in ((0, 0), (min(gap.before, 1), 0), (0, min(gap.after, 1))):
            word = own.text(gap.start - before, gap.end + after)
            rival_word = other.text(gap.other_start - before, gap.other_end + after)
            if word[1:] and are_synonyms([word], [rival_word]):
                return "synonym"
        is_lower_case = own.plain[own.span(*gap[:2])] == units
        if units and others and is_lower_case and slips.is_misspelling(units, others):
            return "spelling"
        if not (_FEW_CHINESE.fullmatch(units) and _FEW_CHINESE.fullmatch(others)):
            return None
        if kind := copy_edit(text, rival):
            return kind
        written = own.plain[own.span(whole.start - whole.before, whole.end + whole.after)]
        span = other.span(whole.other_start - whole.before, whole.other_end + whole.after)
        is_converted = len(units) == len(others) and slips.are_two_scripts(
            written, other.plain[span]
        )
        return "form" if is_converted else None

    def _telling(self, change: Change) -> str | None:
        words, others = change.words, change.others
        is_tight = max(len(words), len(others)) <= _FEW_WORDS
        if is_tight and _symbols(words) != _symbols(others):
            return "sign"
        if kind := self._by_figures(change, is_tight=is_tight):
            return kind
        if self._negates(change):
            return "negation"
        pair = joined(texts_of(words)), joined(texts_of(others))
        if is_tight and (polarity.opposite(*pair) or polarity.differ_in_opposites(*pair)):
            return "opposite"
        return None if all(map(self._is_known, names(words, change.written))) else "names"

    def _puts_name_for_another(self, change: Change) -> bool:
        """Or does the name stand alone, as one more item of a list?"""
        gap, own, other = change.gap, self._own, self._other
        if len(change.words) <= _FEW_WORDS and own.pauses[gap.start] and own.pauses[gap.end]:
            return True
        written = other.plain[other.span(gap.other_start - gap.before, gap.other_end + gap.after)]
        return any(name not in own.letters for name in names(change.others, written))

    def _spells_out_source(self, change: Change) -> bool:
        """Does it only say more of who spoke, and where? One word more may name another speaker."""
        gap, own = change.gap, self._own
        if len(change.words) < 2 or _size(change.words) < 4:
            return False
        if any(tag[0] in "nej" and word not in own.letters for word, tag in change.others):
            return False
        start, end = own.clauses_around(gap.start, gap.end)
        if end - start > 2 * _SOURCE_SIZE:
            return False
        new = {word for word, _ in change.words if not self._is_known(word)}
        clauses = list(map(tagged, own.whole_clauses(start, end)))
        said = [each for each in clauses if not _names_source(each)]
        return len(said) < len(clauses) and all(new.isdisjoint(texts_of(each)) for each in said)

    def _negates(self, change: Change) -> bool:
        """A negation that comes or goes with its whole clause may turn nothing round."""
        if not polarity.changed_negation(change.text, change.rival):
            return False
        gap, own, other = change.gap, self._own, self._other
        added = len(polarity.negations(change.text)) - len(polarity.negations(change.rival))
        if added < 0:
            clauses = other.whole_clauses(gap.other_start, gap.other_end)
            return sum(len(polarity.negations(each)) for each in clauses if each[2:]) < -added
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
            is_replaced = (
                own and other and own[0].start == other[0].start and own[0].value != other[0].value
            )
            if is_replaced or (len(own) == len(other) and is_bare):
                return "figures"
            is_new = own and has_new_figure(text, own, stated(rival) | self._other.figures)
            return "figures" if is_new else None
        if is_tight and bounds(text, own) != bounds(rival, other):
            return "figures"
        is_unit = len(words) == len(others) == 1 and words[0][1] in ("q", "m", LATIN)  # unlisted
        return "figures" if is_unit and preceding[-1:].isdigit() else None

    def _mild(self, change: Change, new: int, *, is_cut: bool) -> str | None:
        """An edit that tells only in a short text."""
        gap, words, others = change.gap, change.words, change.others
        pause = min(self._own.pauses[gap.start], self._own.pauses[gap.end])
        if len(words) == len(others) == 1 and are_kin(words[0], others[0]):
            return "kin"
        pronouns = lexicons.words("function_words", "pronouns")
        is_bare, is_other_bare = (pronouns.issuperset(texts_of(side)) for side in (words, others))
        if is_bare and is_other_bare and bool(words) == bool(others):  # reordered, or he for she
            return None
        if is_bare:
            pauses = self._other.pauses[gap.other_start], self._other.pauses[gap.other_end]
            is_phrase = any(pauses) and gap.other_end - gap.other_start >= _PHRASE_UNITS
            written = self._other.plain[self._other.span(*gap[2:4])]
            is_plain = only_describe(others, written) and not self._governs(change)
            return "dropped" if is_phrase or is_plain else None
        if not (is_other_bare or (is_cut and len(others) > 2 * len(words))):
            return None
        if pause < CLAUSE:
            return "restated" if not new and only_describe(words, change.written) else None
        if self._own.is_heading(gap.start, gap.end):  # it may be the title in other words
            new = (
                _size([w for w in words if not (self._is_known(w[0]) or w[0] in self._title)]) // 2
            )
        return "restated" if new <= min(_size(words) / 3, _MOST_RESTATED) else None

    def _governs(self, change: Change) -> bool:
        """Might the word left out turn the next one round, as 暂缓 and `ceased` do?"""
        if not change.others:
            return False
        word, tag = change.others[-1]
        if tag == LATIN:
            return word.endswith("ed")
        is_subject = is_name(tag) or (tag[0] == "n" and word in self._own.letters)
        return change.following == "v" and not is_subject

    def _is_known(self, word: str) -> bool:
        """Has the keeper this word anywhere? The writer's own country goes without saying."""
        is_home = word in lexicons.words("scene", "home")
        return is_home or word in self._other.letters or word in self._other_title


def _names_source(clause: list[Word]) -> bool:
    """As `the mayor said` and 据市长介绍 do, with no more."""
    reporting = lexicons.words("function_words", "reporting")
    return _size(clause) <= _SOURCE_SIZE and not reporting.isdisjoint(texts_of(clause[-1:]))


def _are_hedges(words: list[Word]) -> bool:
    return bool(words) and lexicons.words("negations", "hedges").issuperset(texts_of(words))


def _are_other_numbers(text: str, other: str) -> bool:
    """A year of two digits, as 98 or 09, is left to the reader of figures."""
    if not (_NUMBER.fullmatch(text) and _NUMBER.fullmatch(other)):
        return False
    return value_of(text) != value_of(other) and text[2:] != other and other[2:] != text


def _abbreviates(text: Story, unit: int) -> bool:
    """Is this unit short for the words before it, as in `Monetary Fund (IMF)`?"""
    word = text.plain[text.span(unit, unit + 1)]
    if not (word[1:] and word.isupper() and text.folded[text.before(unit)].endswith("(")):
        return False
    initials = (text.folded[text.starts[at]] for at in range(max(unit - 10, 0), unit))
    return all(letter in initials for letter in word.lower())


def _changes_tense(words: list[Word], others: list[Word]) -> bool:
    tenses = [{word[0] for word, _ in side} & set("已正") for side in (words, others)]
    return all(tenses) and tenses[0] != tenses[1]


def _by_digits(text: str) -> str:
    """With 1 for 一, which `figures` takes for an article, and 8.31 for the date 8·31."""
    if "一" in text:
        text = NUMERAL.sub(lambda numeral: value_of(numeral[0]), text)
    return text.replace("·", ".")


def _symbols(words: list[Word]) -> list[str]:
    return [word for word, _ in words if not word[0].isalnum()]


def _size(words: list[Word]) -> int:
    return sum(len(word) if HAN.match(word) else 2 for word, _ in words)
