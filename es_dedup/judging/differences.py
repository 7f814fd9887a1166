"""Naming each gap of an alignment. What a kind counts as is left to a method's table."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from es_dedup.judging import lexicons, polarity, signs, slips
from es_dedup.judging.figures import (
    bounds,
    by_value,
    changed_figure,
    figures,
    has_new_figure,
    stated,
    with_short_years,
)
from es_dedup.judging.gaps import Alignment, Gap
from es_dedup.judging.story import Story, letters_of
from es_dedup.judging.units import CLAUSE, Units
from es_dedup.judging.wording import (
    HAN,
    LATIN,
    Word,
    are_kin,
    are_synonyms,
    is_short_form,
    names,
    only_describe,
    tagged,
    unshared,
)

_FEW_WORDS = 3  # on each side of a gap that only puts one thing for another
_LONGEST_READ = 2000  # units; a longer gap is a passage without more ado
_SENTENCE_UNITS = 6  # a shorter one, such as `Yes.`, says something else in another place
_LONG_RUN = 32
_REORDERED = 4  # junctions; two lines that change places make three
_CUT_UNITS = 8  # that an excerpt leaves out of its first or last sentence


class Difference(NamedTuple):
    kind: str
    own: slice  # characters of the document's `Units`
    other: slice
    gap: Gap | None = None
    words: tuple[str, str] | None = None  # each side, where that is not the text at its place
    new: int = 0  # the size of its words that the keeper has nowhere
    size: int = 0  # and of all its words, function words aside


class Change(NamedTuple):
    """A gap as words. Each of the first three pairs is the document's, then the keeper's."""

    text: str  # with a few shared units on either side
    rival: str
    words: list[Word]  # those that differ
    others: list[Word]
    content: list[Word]  # the same without function words
    other_content: list[Word]
    preceding: str  # the shared word before them
    units: tuple[str, str]  # the gap alone


class Reader:
    """The differences of one aligned pair."""

    def __init__(
        self, own: Story, other: Story, optional: Collection[str] = (), titles: str = ""
    ) -> None:
        """`optional` are the user's stop words. A line that repeats the `titles` is nothing new."""
        self.alignment, self._own, self._other = Alignment(own, other), own, other
        self._optional, self._titles = optional, letters_of(titles)

    def differences(self) -> Iterator[Difference]:
        own, other = self._own, self._other
        for kind, text, rival in signs.other_embedded(own, other):
            yield Difference(kind, slice(0, 0), slice(0, 0), words=(text, rival))
        replaced = set()
        for gap in self.alignment.gaps:
            difference = self._read(gap)
            if difference.words and difference.kind in ("wording", "subject", "names", "kin"):
                if difference.words[::-1] in replaced and all(difference.words):
                    difference = difference._replace(kind="word_order")
                replaced.add(difference.words)
            yield difference
        for seam in self.alignment.seams:
            if not (self._own.furniture[seam] or self._is_repeated(Gap(seam, seam + 1, 0, 0))):
                yield Difference(
                    "moved", own.span(seam, seam + 1), slice(0, 0), Gap(seam, seam, 0, 0)
                )
        for is_case, at, other_at in self.alignment.unequal_forms():
            if is_case and signs.other_capitals(own, at, other, other_at):
                found = Difference("case", own.span(at, at + 1), other.span(other_at, other_at + 1))
            elif not is_case and signs.other_signs(own, at, other, other_at):
                found = Difference("sign", own.signs(at), other.signs(other_at))
            else:
                continue
            if not self._own.furniture[min(at, len(own) - 1)]:
                yield found

    def _read(self, whole: Gap) -> Difference:
        own, other = self._own, self._other

        def named(kind: str, gap: Gap = whole, *more: Any) -> Difference:
            return Difference(kind, own.span(*gap[:2]), other.span(*gap[2:4]), gap, *more)

        if whole.start == whole.end and self._is_cut(whole):
            return named("cut")
        if self._is_respaced(whole):
            return named("form")
        gap = self._without_furniture(whole)
        if gap.start == gap.end and (gap.other_start == gap.other_end or self._is_cut(gap)):
            return named("furniture")
        if (gap.start < gap.end or self.alignment.junctions >= _REORDERED) and self._is_repeated(
            gap
        ):
            return named("repeated", gap)
        if gap.end - gap.start > _LONGEST_READ:
            return named("passage", gap)
        # With the shared units around it, so that both sides are read as whole words.
        spans = (
            own.span(gap.start - gap.before, gap.end + gap.after),
            other.span(
                gap.other_start - gap.before,
                min(gap.other_end + gap.after, gap.other_start + _LONGEST_READ),
            ),
        )
        text, rival = own.folded[spans[0]], other.folded[spans[1]]
        units = own.text(*gap[:2]), other.text(*gap[2:4])
        if kind := _plainly_harmless(*units, text, rival):
            return named(kind, gap)
        words, others, preceding = unshared(tagged(text), tagged(rival))
        content = self._content(words), self._content(others)
        change = Change(text, rival, words, others, *content, preceding, units)
        sides = _joined(words), _joined(others)
        if kind := self._harmless(change, gap):
            return named(kind, gap, sides)
        new = _size([word for word, _ in change.content if word not in self._other.letters])
        size = _size(_texts(change.content))
        kind = self._telling(change, gap) or self._edit(change, gap, new, size)
        return named(kind, gap, sides, new, size)

    def _harmless(self, change: Change, gap: Gap) -> str | None:
        text, rival, words, others, content, other_content, _, (own, other) = change
        if are_synonyms(_texts(words), _texts(others)):
            return "synonym"
        if polarity.changed_negation(text, rival):
            return None
        if _texts(content) == _texts(other_content):
            tenses = [{word[0] for word, _ in side} & set("已正") for side in (words, others)]
            return None if all(tenses) and tenses[0] != tenses[1] else "stop_word"
        if are_synonyms(_texts(content), _texts(other_content)):
            return "synonym"
        if is_short_form(content, other_content) or is_short_form(other_content, content):
            return "synonym"
        if slips.is_mistyped(letters_of(text), letters_of(rival)):
            return "spelling"
        written = self._own.plain[self._own.span(gap.start - gap.before, gap.end + gap.after)]
        if len(own) == len(other) and HAN.match(own) and HAN.match(other):
            span = self._other.span(gap.other_start - gap.before, gap.other_end + gap.after)
            if slips.are_two_scripts(written, self._other.plain[span]):
                return "form"
        pairs = list(zip(_texts(content), _texts(other_content), strict=False))
        is_respelt = len(content) == len(other_content) and all(
            are_synonyms([word], [other]) or slips.is_misspelling(word, other)
            for word, other in pairs
        )
        return "spelling" if is_respelt and not names(content, written) else None

    def _telling(self, change: Change, gap: Gap) -> str | None:
        text, rival, _, _, words, others, preceding, sides = change
        is_tight = max(len(words), len(others)) <= _FEW_WORDS
        pair = _joined(words), _joined(others)
        if any(_is_day(*each) or _is_day(*each[::-1]) for each in (sides, pair)):
            return "day"
        if is_tight and _symbols(words) != _symbols(others):
            return "sign"
        text, rival = with_short_years(text, rival), with_short_years(rival, text)
        own, other = figures(text), figures(rival)
        if own or other:
            if by_value(text, own) == by_value(rival, other):
                return "same_value"
            if changed_figure(own, other):
                if own and has_new_figure(text, own, stated(rival) | self._other.figures):
                    return "figures"
                if len(own) == len(other) and (is_tight or not any(w.isalpha() for w, _ in words)):
                    return "figures"
            elif is_tight and bounds(text, own) != bounds(rival, other):
                return "figures"
            elif preceding[-1:].isdigit() and len(words) == len(others) == 1 and all(sides):
                return "figures" if words[0][1] in ("q", "m", LATIN) else None  # an unlisted unit
        if is_tight and polarity.changed_negation(text, rival):
            return "negation"
        if words and others:
            if is_tight and (polarity.opposite(*pair) or polarity.differ_in_opposites(*pair)):
                return "opposite"
            if _has_new_name(words, self._own, gap[:2], self._other) and _has_new_name(
                others, self._other, gap[2:4], self._own
            ):
                return "names"
        return None

    def _edit(self, change: Change, gap: Gap, new: int, size: int) -> str:
        words, others = change.content, change.other_content
        if polarity.changed_negation(change.text, change.rival):
            is_whole = min(self._own.pauses[gap.start], self._own.pauses[gap.end]) >= CLAUSE
            if not is_whole or polarity.negations(_joined(words)):
                return "wording"
        if len(words) == len(others) == 1 and are_kin(words[0], others[0]):
            return "kin"
        pronouns = lexicons.words("function_words", "pronouns")
        is_bare, is_other_bare = (pronouns.issuperset(_texts(side)) for side in (words, others))
        if is_bare and not (words and is_other_bare):
            pauses = self._other.pauses[gap.other_start], self._other.pauses[gap.other_end]
            is_phrase = any(pauses) and gap.other_end - gap.other_start >= _CUT_UNITS
            written = self._other.plain[self._other.span(*gap[2:4])]
            return "dropped" if is_phrase or only_describe(others, written) else "wording"
        if min(self._own.pauses[gap.start], self._own.pauses[gap.end]) >= CLAUSE:
            is_added = is_other_bare or (self._is_cut(gap) and len(others) > 2 * len(words))
            if is_added and 5 * new <= size and len(words) > 1:  # a subheading, or a summary
                return "restated"
        elif (
            is_other_bare
            and not is_bare
            and not new
            and only_describe(words, self._own.plain[self._own.span(*gap[:2])])
        ):
            return "restated"
        if len(words) == len(others) == 1 and new and words[0][1][0] == others[0][1][0] == "n":
            return "subject"
        return "wording"

    def _content(self, words: list[Word]) -> list[Word]:
        optional = lexicons.words("function_words", "optional", "prose")
        return [each for each in words if each[0] not in optional and each[0] not in self._optional]

    def _without_furniture(self, gap: Gap) -> Gap:
        start, end = (
            _trimmed(self._own.furniture, gap.start, gap.end) if gap.start < gap.end else gap[:2]
        )
        other_start, other_end = gap[2:4]
        if other_start < other_end:
            other_start, other_end = _trimmed(self._other.furniture, other_start, other_end)
        before = gap.before * ((start, other_start) == (gap.start, gap.other_start))
        after = gap.after * ((end, other_end) == (gap.end, gap.other_end))
        if (
            gap.start == gap.end
            and gap.before
            and self._own.furniture[gap.start - 1 : gap.start + 1] == b"\1\1"
        ):
            other_end = other_start
        return Gap(start, end, other_start, other_end, before, after)

    def _is_cut(self, gap: Gap) -> bool:
        """Has the keeper whole clauses here, or the rest of a sentence that an excerpt cuts?"""
        pauses, size = self._other.pauses, gap.other_end - gap.other_start
        opens, closes = pauses[gap.other_start] >= CLAUSE, pauses[gap.other_end] >= CLAUSE
        if opens and closes:
            return size > 2 or not polarity.negations(self._other.text(*gap[2:4]))
        is_excerpt = len(self._other) - len(self._own) >= _CUT_UNITS
        if not gap.before and not gap.start:
            last = self._other.text(gap.other_end - 3, gap.other_end).rstrip("会能可得要是再")
            return is_excerpt and not last.endswith(tuple(polarity.negations(last)))
        # In a language that negates at the end of a sentence, it must not lose only that end.
        return (
            is_excerpt
            and gap.end == len(self._own)
            and (size >= 4 or gap.other_end < len(self._other))
        )

    def _is_respaced(self, gap: Gap) -> bool:
        """The same characters, parted otherwise by a wrap, a hyphen or an excerpt's end."""
        text, other = self._own.text(*gap[:2]), self._other.text(*gap[2:4])
        if not (text and other):
            return False
        if text[0] == other[0]:  # no unit opens with a mark
            is_number = re.search(r"\d\W+\d", f"{text}x{other}")
            marks = r"\n|,(?=\d{3}\b)" if is_number else r"[\s\"'-]"
            if re.sub(marks, "", text) == re.sub(marks, "", other):
                return True
        is_excerpt = len(self._other) - len(self._own) >= _CUT_UNITS and gap.end - gap.start == 1
        ends_bare = (
            gap.end == len(self._own) and not self._own.folded[self._own.before(gap.end)].strip()
        )
        return is_excerpt and (
            (not gap.start and other.endswith(text)) or (ends_bare and other.startswith(text))
        )

    def _is_repeated(self, gap: Gap) -> bool:
        """Is it the title, or made of sentences that the keeper has elsewhere?"""
        own, other = self._own, self._other
        start, end = own.sentences_around(gap.start, gap.end)
        if (
            len(self._titles) >= end - start > 3
            and letters_of(own.text(start, end)) in self._titles
        ):
            return True
        is_long = gap.end - gap.start >= _LONG_RUN and own.pauses[gap.start]
        if is_long and own.codes[gap.start : gap.end].tobytes() in other.codes.tobytes():
            return True
        found = [
            (len(each), self._other.sentence_starts.get(each))
            for each, _ in own.sentences(start, end)
        ]
        if not found or any(at is None for _, at in found):
            return False
        # Where little else has moved, two short lines that change places may be a form's values.
        if self.alignment.junctions >= _REORDERED:
            return True
        is_added = gap.other_start == gap.other_end
        return (is_added or (start, end) == gap[:2]) and all(
            size >= 4 * _SENTENCE_UNITS or (is_added and not self.alignment.is_paired(at or 0))
            for size, at in found
        )


def _plainly_harmless(own: str, other: str, text: str, rival: str) -> str | None:
    """The commonest edits need no segmenting. `text` and `rival` have some units around them."""
    if own[1:] and other and are_synonyms([own], [other]):
        return "synonym"
    is_particle = own + other in lexicons.words("function_words", "particles")
    return "stop_word" if is_particle and not polarity.changed_negation(text, rival) else None


def _is_day(text: str, other: str) -> bool:
    """A day as seen from the day of writing, where the other names it, blurs it or has none."""
    if text.removeprefix("于") not in lexicons.words("function_words", "near days", "vague days"):
        return False
    is_named = other.removeprefix("on ") in lexicons.words(
        "function_words", "named days", "vague days"
    )
    return not other or is_named or bool(re.fullmatch(r"(?:\d\d?月)?\d\d?日", other))


def _has_new_name(words: list[Word], text: Units, units: tuple[int, ...], other: Units) -> bool:
    written = text.plain[text.span(max(units[0] - 2, 0), min(units[1] + 2, len(text)))]
    return any(name not in other.folded for name in names(words, written))


def _symbols(words: list[Word]) -> list[str]:
    return [word for word, _ in words if not word[0].isalnum()]


def _trimmed(marks: bytearray, start: int, end: int) -> tuple[int, int]:
    first = marks.find(0, start, end)
    return (start, start) if first < 0 else (first, marks.rfind(0, start, end) + 1)


def _texts(words: list[Word]) -> list[str]:
    return [word for word, _ in words]


def _joined(words: list[Word]) -> str:
    text = "".join(_texts(words))
    return text if HAN.search(text) else " ".join(_texts(words))


def _size(words: list[str]) -> int:
    """In Chinese characters. A word of an alphabet counts as two."""
    return sum(len(word) if HAN.match(word) else 2 for word in words)
