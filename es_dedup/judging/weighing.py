"""Deciding by the kinds of its differences: does a document say anything of its own?"""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.gaps import CONTEXT
from es_dedup.judging.places import Place, places
from es_dedup.judging.story import SHORT, Story


class Counts(Enum):
    """What a kind of difference counts as."""

    NOTHING = "no change of wording"
    COPY_EDIT = "harmless"
    MILD = "harmless, except in a short text"
    EDITING = "tells, except as part of a rewrite"
    TELLING = "tells, anywhere"


KINDS = (  # any other kind tells
    dict.fromkeys(["form", "furniture", "cut", "repeated"], Counts.NOTHING)
    | dict.fromkeys(["stop_word", "synonym", "same_value", "spelling"], Counts.COPY_EDIT)
    | dict.fromkeys(["dropped", "restated", "day"], Counts.MILD)
    | dict.fromkeys(["wording", "subject", "moved"], Counts.EDITING)
)
_PASSAGE = 16  # the size of the new words, anywhere in a text, that make a passage of its own
_REWRITE = 4  # edits in one place, from which it is a rewrite by itself


class Weighed(NamedTuple):
    telling: list[Difference]
    others: list[Difference]
    is_reworded: bool = False  # some differences pass only as editing


def weigh(
    differences: Iterable[Difference], own: Story, other: Story, *, all_of_them: bool
) -> Weighed:
    """Unless `all_of_them` are wanted, reading stops at the first difference that tells."""
    # The digest of a long text is edited as freely as that is.
    is_short = max(own.size, other.size) < SHORT
    telling, others, edits = list[Difference](), list[Difference](), list[Difference]()
    for difference in differences:
        counts = KINDS.get(difference.kind, Counts.TELLING)
        if difference.edit.is_incidental:
            counts = Counts.EDITING
        if counts is Counts.EDITING and _is_sure_to_tell(difference):
            counts = Counts.TELLING
        if counts is Counts.TELLING or (is_short and counts in (Counts.MILD, Counts.EDITING)):
            telling.append(difference)
        else:
            (edits if counts is Counts.EDITING else others).append(difference)
        if telling and not all_of_them:
            return Weighed(telling, others)
    if not edits:
        return Weighed(telling, others)
    mild = [each for each in others if KINDS[each.kind] is Counts.MILD]
    every = list(places(edits, mild, own, other))
    is_passage = sum(place.new for place in every) >= _PASSAGE
    # A change that is made throughout counts once, and two lone ones must not excuse each other.
    recast = {place.words: 0.5 if place.stands_alone else 1 for place in every if place.is_recast}
    total = sum(recast.values())
    for place in every:
        if is_passage and place.new:
            telling += [each.named("passage") for each in place.edits]
        elif _is_editing(place, is_recast_elsewhere=total - recast.get(place.words, 0) >= 1):
            others += place.edits
        else:
            telling += place.edits
    return Weighed(telling, others, is_reworded=not telling)


def _is_editing(place: Place, *, is_recast_elsewhere: bool) -> bool:
    """No list holds every opposite. So one word tells, and more pass only within a rewrite."""
    if place.stands_alone and place.edits[0].edit.may_turn:
        return False
    is_rewrite = is_recast_elsewhere or len(place.edits) >= _REWRITE
    return is_rewrite or (place.is_recast and not place.stands_alone)


def _is_sure_to_tell(difference: Difference) -> bool:
    """A new word between shared ones. For a known one, the rest may yet give a better reason."""
    edit, gap = difference.edit, difference.gap
    return bool(edit.may_turn and edit.new and gap and gap.before == gap.after == CONTEXT)
