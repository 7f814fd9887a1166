"""Deciding by a method's table of kinds: does a document say anything of its own?"""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from es_dedup.judging.differences import Difference
from es_dedup.judging.doubts import MOST_DOUBT, doubt
from es_dedup.judging.gaps import CONTEXT
from es_dedup.judging.places import Place, places
from es_dedup.judging.story import SHORT, Story


class Counts(Enum):
    """What a kind of difference counts as."""

    NOTHING = "no change of wording"
    COPY_EDIT = "harmless"
    MILD = "harmless, except in a short text"
    EDITING = "tells, unless it looks like an editor's work"
    TELLING = "tells, anywhere"


Table = Mapping[str, Counts]  # any other kind tells
KINDS: Table = (
    dict.fromkeys(["form", "furniture", "cut", "repeated"], Counts.NOTHING)
    | dict.fromkeys(["stop_word", "synonym", "same_value", "spelling"], Counts.COPY_EDIT)
    | dict.fromkeys(["dropped", "restated", "day", "kin"], Counts.MILD)
    | dict.fromkeys(["wording", "subject", "moved"], Counts.EDITING)
)
_PASSAGE = 16  # the size of the new words, anywhere in a text, that make a passage of its own
_REWRITE = 3  # edits in one place, from which it is a rewrite by itself


class Sorted(NamedTuple):
    telling: list[Difference]
    others: list[Difference]
    doubtful: list[Place]


class Weighed(NamedTuple):
    telling: list[Difference]
    others: list[Difference]
    is_reworded: bool = False  # some differences pass only as editing


def weigh(
    differences: Iterable[Difference], own: Story, other: Story, table: Table, *, all_of_them: bool
) -> Weighed:
    """Unless `all_of_them` are wanted, reading stops at the first difference that tells."""
    telling, others, doubtful = by_rule(differences, own, other, table, all_of_them=all_of_them)
    if not doubtful or (telling and not all_of_them):
        return Weighed(telling, others)
    doubts = {number: doubt(place, own, other) for number, place in enumerate(doubtful)}
    order = sorted(doubts, key=doubts.__getitem__, reverse=True)
    edits = [each for number in order for each in doubtful[number].edits]
    if sum(doubts.values()) > MOST_DOUBT:
        return Weighed(telling + edits, others)
    return Weighed(telling, others + edits, is_reworded=True)


def by_rule(
    differences: Iterable[Difference], own: Story, other: Story, table: Table, *, all_of_them: bool
) -> Sorted:
    """What is sure without the model, which is asked only about the rest."""
    # The digest of a long text is edited as freely as that is.
    is_short = max(own.size, other.size) < SHORT
    found, edits = Sorted([], [], []), list[Difference]()
    for difference in differences:
        counts = table.get(difference.kind, Counts.TELLING)
        if difference.edit.is_incidental:
            counts = Counts.EDITING
        if counts is Counts.EDITING and _is_sure_to_tell(difference):
            counts = Counts.TELLING
        if counts is Counts.TELLING or (is_short and counts in (Counts.MILD, Counts.EDITING)):
            found.telling.append(difference)
        else:
            (edits if counts is Counts.EDITING else found.others).append(difference)
        if found.telling and not all_of_them:
            return found
    if not edits:
        return found
    mild = [each for each in found.others if table[each.kind] is Counts.MILD]
    is_passage = sum(each.edit.new for each in edits) >= _PASSAGE
    for place in places(edits, mild, own, other):
        if is_passage and place.new:
            found.telling.extend(each.named("passage") for each in place.edits)
        elif _tells(place, own, other):
            found.telling.extend(place.edits)
        else:
            found.doubtful.append(place)
    return found


def _is_sure_to_tell(edit: Difference) -> bool:
    """`_tells` would say so whatever else differs, so the rest need not be read."""
    return bool(edit.edit.may_turn and edit.gap and edit.gap.before == edit.gap.after == CONTEXT)


def _tells(place: Place, own: Story, other: Story) -> bool:
    """No list holds every opposite. So new words need a rewrite around them, and one word tells."""
    if place.new and not place.recast and len(place.edits) < _REWRITE:
        return True
    return place.edits[0].edit.may_turn and place.stands_alone(own, other)
