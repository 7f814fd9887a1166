"""Deciding by a method's table of kinds: does a document say anything of its own?"""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.units import Units


class Counts(Enum):
    """What a kind of difference counts as."""

    NOTHING = "no change of wording"
    COPY_EDIT = "harmless"
    MILD = "harmless, except in a short text"
    EDITING = "tells, except in a text that is reworded in many places"
    TELLING = "tells, anywhere"


KINDS = (
    dict.fromkeys(["form", "furniture", "cut", "repeated"], Counts.NOTHING)
    | dict.fromkeys(["stop_word", "synonym", "same_value", "spelling"], Counts.COPY_EDIT)
    | dict.fromkeys(["dropped", "restated", "day", "kin"], Counts.MILD)
    | dict.fromkeys(["wording", "subject", "moved"], Counts.EDITING)
)
_SHORT, _BRIEF = 120, 250  # sizes under which editing, and mild changes, still tell
_PHRASE = 6  # the size from which additions in several places add up to a passage
_NEAR = 8  # units; changes with fewer between them are one place


class Table(NamedTuple):
    """Sizes are in Chinese characters, and a word of an alphabet counts as two."""

    kinds: Mapping[str, Counts] = KINDS  # any other kind tells
    places: float = 3  # changed ones, from which a text is reworded; a harmless one counts half
    passage: int = 16  # the size of the new words that make a passage of its own
    local: bool = False  # whether each clause is a place, and all may lie in one passage


class Weighed(NamedTuple):
    telling: list[Difference]
    others: list[Difference]
    is_reworded: bool = False  # some differences pass only as editing


def weigh(
    differences: Iterable[Difference], own: Units, other: Units, table: Table, *, all_of_them: bool
) -> Weighed:
    """Unless `all_of_them` are wanted, reading stops at the first difference that tells."""
    size = max(own.size, other.size)  # the digest of a long text is edited as freely as that is
    telling: list[Difference] = []
    edits: list[Difference] = []
    others: list[Difference] = []
    for difference in differences:
        counts = table.kinds.get(difference.kind, Counts.TELLING)
        if counts is Counts.MILD and size < _BRIEF:
            counts = Counts.EDITING
        if counts is Counts.TELLING or (counts is Counts.EDITING and size < _SHORT):
            telling.append(difference)
            if not all_of_them:
                return Weighed(telling, others)
        else:
            (edits if counts is Counts.EDITING else others).append(difference)
    if not edits:
        return Weighed(telling, others)
    edits.sort(key=lambda each: each.own.start)
    additions = [
        each for each in edits if each.size >= _PHRASE and each.words and not each.words[1]
    ]
    for place in (*_places(edits), additions):
        new, whole = sum(each.new for each in place), sum(each.size for each in place)
        if new >= table.passage and 2 * new >= min(whole, 3 * table.passage):
            telling += [each._replace(kind="passage") for each in place if each in edits]
            edits = [each for each in edits if each not in place]
    if not edits or not _is_reworded(edits, others, own, table):
        return Weighed(telling + edits, others)
    return Weighed(telling, others + edits, is_reworded=True)


def _is_reworded(
    edits: list[Difference], others: list[Difference], own: Units, table: Table
) -> bool:
    """A word replaced throughout, or things put for things, fill in a template."""
    replaced = [each.words for each in edits if each.words and all(each.words)]
    if len(set(replaced)) < len(replaced) >= len(edits) / 2:
        return False
    edits = list({each.words or each.own.start: each for each in edits}.values())
    mild = [
        each
        for each in others
        if table.kinds[each.kind] is not Counts.NOTHING
        or (each.kind == "cut" and 0 < each.own.start < len(own.folded))
    ]
    clauses = {own.clause_at(each.own.start) for each in edits}
    places = len(clauses if table.local else list(_places(edits))) + len(mild) / 2
    starts = [each.own.start for each in (*edits, *mild)]
    is_spread = table.local or 3 * (max(starts) - min(starts)) >= len(own.folded)
    subjects = sum(each.kind == "subject" for each in edits)
    return places >= table.places and is_spread and 2 * subjects < len(edits) + len(mild)


def _places(edits: list[Difference]) -> Iterator[list[Difference]]:
    place: list[Difference] = []
    reached = 0
    for edit in edits:
        assert edit.gap
        if place and edit.gap.start - reached >= _NEAR:
            yield place
            place = []
        place.append(edit)
        reached = edit.gap.end
    yield place
