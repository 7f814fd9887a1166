"""Deciding by a method's table of kinds: does a document say anything of its own?"""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.edits import Edit
from es_dedup.judging.story import SHORT
from es_dedup.judging.units import Units

Place = list[Difference]  # unexplained edits that lie close together


class Counts(Enum):
    """What a kind of difference counts as."""

    NOTHING = "no change of wording"
    COPY_EDIT = "harmless"
    MILD = "harmless, except in a short text"
    EDITING = "tells, except as part of a rewrite"
    TELLING = "tells, anywhere"


Table = Mapping[str, Counts]  # any other kind tells
KINDS: Table = (
    dict.fromkeys(["form", "furniture", "cut", "repeated"], Counts.NOTHING)
    | dict.fromkeys(["stop_word", "synonym", "same_value", "spelling"], Counts.COPY_EDIT)
    | dict.fromkeys(["dropped", "restated", "day", "kin"], Counts.MILD)
    | dict.fromkeys(["wording", "subject", "moved"], Counts.EDITING)
)
# Sizes are in Chinese characters, and a word of an alphabet counts as two.
_PASSAGE = 24  # the size of the new words that make a passage of its own
_CLAUSES = 2  # with unexplained edits, from which an editor has been over a text
_REWRITTEN = 12  # the size of both texts' unexplained words that makes a place a rewrite
_CLAUSE = 8  # the size from which words that are nearly all new say something of their own
_PHRASE = 6  # the size from which additions in several places add up to a passage
_NEAR = 8  # units; changes with fewer between them are one place


class Weighed(NamedTuple):
    telling: list[Difference]
    others: list[Difference]
    is_reworded: bool = False  # some differences pass only as editing


def weigh(
    differences: Iterable[Difference], own: Units, other: Units, table: Table, *, all_of_them: bool
) -> Weighed:
    """Unless `all_of_them` are wanted, reading stops at the first difference that tells."""
    # The digest of a long text is edited as freely as that is.
    is_short = max(own.size, other.size) < SHORT
    telling: list[Difference] = []
    others: list[Difference] = []
    places: list[Place] = []
    place: Place = []
    for difference in differences:
        if place and not _is_near(place[-1], difference):
            # Words that the keeper has may yet turn out to have changed places with others.
            if _is_swap(place) and any(each.edit.new for each in place):
                telling += place
            else:
                places.append(place)
            place = []
        counts = table.get(difference.kind, Counts.TELLING)
        if difference.edit.is_incidental:
            counts = Counts.EDITING
        if counts is Counts.EDITING and _is_own_clause(difference.edit) and not is_short:
            difference, counts = difference.named("passage"), Counts.TELLING
        if counts is Counts.TELLING or (is_short and counts in (Counts.MILD, Counts.EDITING)):
            telling.append(difference)
        else:
            (place if counts is Counts.EDITING else others).append(difference)
        if telling and not all_of_them:
            return Weighed(telling, others)
    if place:
        places.append(place)
    if not (edits := [each for place in places for each in place]):
        return Weighed(telling, others)
    if passage := _passage(places):
        return Weighed([*telling, *(each.named("passage") for each in passage)], others)
    if any(map(_is_swap, places)):
        places.sort(key=_is_swap, reverse=True)
        return Weighed(telling + [each for place in places for each in place], others)
    if _is_edited(edits, own, other) or all(map(_is_rephrased, places)):
        return Weighed(telling, others + edits, is_reworded=True)
    return Weighed(telling + edits, others)


def _passage(places: list[Place]) -> Place | None:
    """Enough new words in one place, or in the phrases that were added all over the text."""
    edits = [each for place in places for each in place]
    added = [each for each in edits if each.edit.size >= _PHRASE and not each.edit.other_size]
    for place in (*places, added):
        size, _, new = _sizes(place)
        if new >= _PASSAGE and 2 * new >= min(size, 3 * _PASSAGE):
            return place
    return None


def _is_edited(edits: list[Difference], own: Units, other: Units) -> bool:
    """Has an editor been over the text? Then somewhere it says the same in the keeper's own words.

    One change that is made throughout counts once: that is how a form gets another subject.
    """
    by_words = {(own.folded[each.own], other.folded[each.other]): each for each in edits}
    recast = (each for words, each in by_words.items() if all(words) or each.kind == "moved")
    clauses = {own.clause_at(each.own.start) for each in by_words.values()}
    return len(clauses) >= _CLAUSES and not all(each.edit.new for each in recast)


def _is_own_clause(edit: Edit) -> bool:
    return edit.new >= _CLAUSE and 4 * edit.new >= 3 * edit.size


def _is_swap(place: Place) -> bool:
    """Are words put for others here, and not so many that it is a rewrite?"""
    size, other_size, _ = _sizes(place)
    return size + other_size < _REWRITTEN and any(each.edit.is_swap for each in place)


def _is_rephrased(place: Place) -> bool:
    """Does it say in the keeper's own words what the keeper says otherwise?"""
    size, other_size, new = _sizes(place)
    if size + other_size >= _REWRITTEN:
        return 4 * new <= size <= 4 * other_size
    return not new and other_size > 0 and size + other_size >= _REWRITTEN / 2


def _sizes(place: Place) -> tuple[int, int, int]:
    """Of the document's unexplained words, of the keeper's, and of the document's new ones."""
    edits = [each.edit for each in place]
    return sum(e.size for e in edits), sum(e.other_size for e in edits), sum(e.new for e in edits)


def _is_near(edit: Difference, later: Difference) -> bool:
    return bool(edit.gap and later.gap and edit.gap.start <= later.gap.start < edit.gap.end + _NEAR)
