"""Naming each gap of an alignment. What a kind counts as is left to `weighing`."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from es_dedup.judging import polarity, signs, typography
from es_dedup.judging.conditions import loses_condition
from es_dedup.judging.edits import Edit, Editor
from es_dedup.judging.furniture import Features, features, may_be_furniture
from es_dedup.judging.gaps import CONTEXT, Alignment, Gap
from es_dedup.judging.moves import Moves
from es_dedup.judging.scene import disagree
from es_dedup.judging.story import SHORT, Story, letters_of
from es_dedup.judging.titles import warns
from es_dedup.judging.units import CLAUSE
from es_dedup.support.caching import cached_property

_LONGEST_READ = 2000  # units; a longer gap is a passage without more ado
_SENTENCE_UNITS = 6  # a shorter one, such as `Yes.`, says something else in another place
_LONG_RUN = 32
_REORDERED = 4  # junctions; two lines that change places make three
_CUT_UNITS = 8  # that an excerpt leaves out of its first or last sentence
_FEW_UNITS = 4
_MAY_MOVE = ("restated", "dropped", "wording", "subject")
_FULL_STOP = re.compile(r"[^()\n]*?(?:。|[a-z]{2}\.(?!\S))")
_OUTCOME = re.compile(r"已(?!有)[经被]*\w\w|\bha(?:s|ve) (?:since )?been \w+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NOWHERE = slice(0, 0)


class Difference(NamedTuple):
    edit: Edit
    own: slice = _NOWHERE  # characters of the document's `Units`; none in a title or in markup
    other: slice = _NOWHERE
    gap: Gap | None = None

    @property
    def kind(self) -> str:
        return self.edit.kind

    def named(self, kind: str) -> "Difference":
        return self._replace(edit=self.edit._replace(kind=kind))


class Reader:
    """The differences of one aligned pair."""

    def __init__(
        self,
        own: Story,
        other: Story,
        optional: Collection[str] = (),
        titles: tuple[str, str] = ("", ""),
    ) -> None:
        """`optional` are the user's stop words. A line that repeats the `titles` is nothing new."""
        self.alignment, self._own, self._other = Alignment(own, other), own, other
        title, other_title = (letters_of(each.lower()) for each in titles)
        self._editor = Editor(own, other, optional, (title, other_title))
        self._titles = title + other_title

    def figure_first(self) -> Iterator[Difference]:
        """`differences`, but a changed number leads. It is by far the quickest to read."""
        read = map(self._read, self.alignment.swapped_numbers())
        if first := next((each for each in read if each.kind == "figures"), None):
            yield first
        yield from (each for each in self.differences() if not first or each.gap != first.gap)

    def differences(self) -> Iterator[Difference]:
        own, other = self._own, self._other
        moves = Moves()
        for gap in self.alignment.gaps():
            difference = self._read(gap)
            text, rival = own.folded[difference.own], other.folded[difference.other]
            if difference.kind in _MAY_MOVE and moves.completes_one(text, rival):
                difference = difference.named("word_order")
            if difference.kind in ("cut", "dropped") and loses_condition(own, other, gap):
                difference = difference.named("condition")
            yield difference
        for seam in self.alignment.seams:
            if not (own.furniture[seam] or self._is_repeated(Gap(seam, seam + 1, 0, 0))):
                yield Difference(Edit("moved"), own.span(seam, seam + 1), gap=Gap(seam, seam, 0, 0))
        yield from self._unequal_forms()
        for kind, *sides in typography.meaningful_form(own.given, other.given, len(own)):
            yield Difference(Edit(kind, (sides[0], sides[1])))
        if code := typography.other_code(own.given, other.given):
            yield Difference(Edit("code", code))

    def _unequal_forms(self) -> Iterator[Difference]:
        own, other = self._own, self._other
        for is_case, at, other_at in self.alignment.unequal_forms():
            if own.furniture[min(at, len(own) - 1)]:
                continue
            if is_case and signs.other_capitals(own, at, other, other_at):
                spans = own.span(at, at + 1), other.span(other_at, other_at + 1)
                yield Difference(Edit("case"), *spans)
            elif not is_case and signs.other_signs(own, at, other, other_at):
                yield Difference(Edit("sign"), own.signs(at), other.signs(other_at))

    def _read(self, whole: Gap) -> Difference:
        def placed(edit: Edit, gap: Gap = whole) -> Difference:
            return Difference(edit, self._own.span(*gap[:2]), self._other.span(*gap[2:4]), gap)

        if whole.start == whole.end and self._is_cut(whole):
            return placed(Edit("cut"))
        if self._is_respaced(whole):
            return placed(Edit("form"))
        if self._is_in_shared_sentence(whole):
            return placed(self._editor.read(whole, whole, *self._with_context(whole), is_cut=False))
        whole = self._without_label(whole)
        gap = self._without_furniture(whole)
        is_cut = self._is_cut(gap)
        if gap.start == gap.end and (gap.other_start == gap.other_end or is_cut):
            return placed(self._furniture(whole))
        may_repeat = gap.start < gap.end or self.alignment.junctions >= _REORDERED
        if may_repeat and self._is_repeated(gap):
            return placed(Edit("repeated"), gap)
        if gap.end - gap.start > _LONGEST_READ:
            return placed(Edit("passage"), gap)
        if (is_cut or gap.other_start == gap.other_end) and self._adds_furniture(gap):
            return placed(self._furniture(whole))
        other_end = min(whole.other_end, whole.other_start + _LONGEST_READ)
        text = self._own.bare_text(whole.start, whole.end, whole.before, whole.after)
        rival = self._other.bare_text(whole.other_start, other_end, whole.before, whole.after)
        return placed(self._editor.read(whole, gap, text, rival, is_cut=is_cut), gap)

    def _with_context(self, gap: Gap) -> tuple[str, str]:
        return (
            self._own.text(gap.start - gap.before, gap.end + gap.after),
            self._other.text(gap.other_start - gap.before, gap.other_end + gap.after),
        )

    def _is_in_shared_sentence(self, gap: Gap) -> bool:
        """Is it a few words in furniture that both texts have, and that reads like the story?

        The model may be wrong about such a sentence. Another year in it is still harmless.
        """
        own, sizes = self._own, (gap.end - gap.start, gap.other_end - gap.other_start)
        if max(sizes) > _FEW_UNITS or gap.before + gap.after < CONTEXT or not gap.before:
            return False
        marks = own.furniture[gap.start - 1], self._other.furniture[gap.other_start - 1]
        if not any(marks) or ":" in own.text(gap.start - _FEW_UNITS, gap.end + 1):
            return False
        if not all(marks):  # the model took it for furniture in one text alone
            return gap.before == gap.after == CONTEXT
        story = own.furniture.find(0, gap.end)
        rest = own.folded[own.ends[gap.start - 1] : own.starts[len(own) if story < 0 else story]]
        return bool(_FULL_STOP.match(rest)) and not _YEAR.fullmatch(own.text(*gap[:2]))

    def _furniture(self, gap: Gap) -> Edit:
        """A notice that withdraws the text or gives its outcome stands where furniture does."""
        notice, other = self._own.text(*gap[:2]), self._other.folded
        if warns(notice, other) or any(each not in other for each in _OUTCOME.findall(notice)):
            return Edit("correction")
        return Edit("day" if self._is_redated(gap) else "furniture")

    def _adds_furniture(self, gap: Gap) -> bool:
        own, start, end = self._own, gap.start, gap.end
        if start == end or own.size < SHORT:
            return False
        if start >= own.first_link:
            return True
        is_whole = end - start <= _LONG_RUN and own.pauses[start] and own.pauses[end]
        return bool(is_whole) and may_be_furniture(self._features, own.furniture, start, end)

    @cached_property
    def _features(self) -> Features:
        return features(self._own)

    def _is_redated(self, gap: Gap) -> bool:
        """Has a dateline another date? That is all that tells two days' short bulletins apart."""
        is_short = max(self._own.size, self._other.size) < SHORT
        return is_short and disagree(*self._with_context(gap))

    def _without_furniture(self, gap: Gap) -> Gap:
        start, end = (
            _trimmed(self._own.furniture, gap.start, gap.end) if gap.start < gap.end else gap[:2]
        )
        other_start, other_end = gap[2:4]
        if other_start < other_end:
            other_start, other_end = _trimmed(self._other.furniture, other_start, other_end)
        before = gap.before * ((start, other_start) == (gap.start, gap.other_start))
        after = gap.after * ((end, other_end) == (gap.end, gap.other_end))
        # Only one of the two may have been seen to be furniture, where they share most of it.
        if (
            _is_inside(self._own.furniture, gap[:2], gap)
            and gap.other_end - gap.other_start <= _CUT_UNITS
        ):
            other_end = other_start
        elif _is_inside(self._other.furniture, gap[2:4], gap) and gap.end - gap.start <= _FEW_UNITS:
            end = start
        return Gap(start, end, other_start, other_end, before, after)

    def _without_label(self, gap: Gap) -> Gap:
        """A label may come or go. Another label may be another clause of a contract."""
        start = self._own.after_label(gap.start)
        other_start = self._other.after_label(gap.other_start)
        is_one = (start == gap.start) != (other_start == gap.other_start)
        if not is_one or start > gap.end or other_start > gap.other_end:
            return gap
        return gap._replace(start=start, other_start=other_start, before=0)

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
        for first, last, least in ((start, end, 4), (*gap[:2], 2 * _SENTENCE_UNITS)):
            is_short = len(self._titles) >= last - first >= least
            if is_short and letters_of(own.text(first, last)) in self._titles:
                return True
        if gap.end - gap.start >= _LONG_RUN:
            clauses = own.clauses_around(gap.start, gap.end)
            if own.codes[slice(*clauses)].tobytes() in other.codes.tobytes():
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


def _is_inside(marks: bytearray, side: tuple[int, ...], gap: Gap) -> bool:
    """Is one side of a gap furniture, and so are all the shared units that touch it?"""
    start, end = side[0] - min(gap.before, 2), side[1] + min(gap.after, 2)
    return bool(gap.before or gap.after) and marks.find(0, start, end) < 0


def _trimmed(marks: bytearray, start: int, end: int) -> tuple[int, int]:
    first = marks.find(0, start, end)
    return (start, start) if first < 0 else (first, marks.rfind(0, start, end) + 1)
