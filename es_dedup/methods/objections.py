"""Reasons to keep both texts although one holds most of the other."""

from typing import Any, NamedTuple

from es_dedup.methods.containment import FEW_SLICES, Containment, Measure, held, runs
from es_dedup.text.credits import without_credits
from es_dedup.text.facts import changed_figures, flipped_negation
from es_dedup.text.markup import plain_text
from es_dedup.text.normalise import normalise

_FEW_EDITS = 2  # up to here every difference is taken as meant; past it, some are slips
_OPENING_WORDS = 5
_NEGATION_CHARACTERS = 5000  # one negation does not make a longer text another document


class Objection(NamedTuple):
    reason: str
    details: dict[str, Any]


def objection(containment: Containment, measure: Measure, threshold: float) -> Objection | None:
    """Why a text whose score passes `threshold` is no copy all the same, if there is a reason."""
    if measure.equal:
        return None
    own, other = measure.own, measure.other
    if len(own.distinct) < FEW_SLICES and not exceeds(measure.contains, threshold):
        return Objection("few_words", {})
    edits = len(runs(~measure.shared))
    if figures := _figures(measure, edits):
        return Objection("figures", {"figures": figures[:5]})
    is_close = edits <= _FEW_EDITS and len(own.text) <= _NEGATION_CHARACTERS
    if is_close and (passage := flipped_negation(own.text, other.text)):
        return Objection("negation", {"passage": passage})
    if _own_openings(containment, measure):
        return Objection("opening", {})
    return None


def exceeds(score: float, threshold: float) -> bool:
    return score > threshold or score == 1


def _figures(measure: Measure, edits: int) -> list[tuple[str, str]]:
    if not changed_figures(measure.own.text, measure.other.text):
        return []
    stories = normalise([_story(measure.own.given), _story(measure.other.given)]).texts()
    changes = changed_figures(*stories)
    if edits - len(changes) > _FEW_EDITS:
        # In a copy full of slips, a lost digit is one more slip.
        changes = [change for change in changes if not _is_abridged(*sorted(change, key=len))]
    return changes


def _is_abridged(shorter: str, longer: str) -> bool:
    characters = iter(longer)
    return all(character in characters for character in shorter)


def _own_openings(containment: Containment, measure: Measure) -> bool:
    """Does each text open with words of its own? Then what they share may be a mere footer.

    This holds before any keeper has shown the footer to be boilerplate.
    """
    if measure.shared[:_OPENING_WORDS].any():
        return False
    if held(measure.other.slices[:_OPENING_WORDS], measure.own.distinct).any():
        return False
    own, other = (containment.sliced(_story(side.given)) for side in (measure.own, measure.other))
    openings = []
    for side, opposite in ((own, other), (other, own)):
        length = int(held(side.slices, opposite.distinct).argmax()) if len(side.slices) else 0
        if length < _OPENING_WORDS:
            return False
        openings.append(set(containment.segmenter.words(side.text)[:length]))
    # Openings with mostly the same words are one opening, edited.
    return len(openings[0] & openings[1]) < 0.6 * min(map(len, openings))


def _story(text: str) -> str:
    return without_credits(plain_text(text))
