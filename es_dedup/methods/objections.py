"""Reasons to keep both texts although one holds most of the other."""

import re
from typing import Any, NamedTuple

from es_dedup.keys import held
from es_dedup.methods.containment import FEW_SLICES, Containment, Measure, runs
from es_dedup.text.credits import story
from es_dedup.text.facts import changed_figures, figures_in, flipped_negation, without_figures
from es_dedup.text.normalise import normalise

_FEW_EDITS = 2  # up to here every difference is taken as meant; past it, some are slips
_OPENING_WORDS = 5
SHORT_SLICES = 120  # a caption or a notice
_CAPTION_CHARACTERS = 64  # under a picture, so short a text is not the content
_SEE_PICTURE = re.compile(r"[如下上左右据读看]图|图[中示]|\b(?:figure|diagram|graph|picture)\b")
_PICTURE = re.compile(r"""<img\s[^<>]*?\bsrc\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d]")
MOST_CHARACTERS = 5000  # one word does not make a longer text another document


class Objection(NamedTuple):
    reason: str
    details: dict[str, Any]


def objection(containment: Containment, measure: Measure, threshold: float) -> Objection | None:
    """Why a text whose score passes `threshold` is no copy all the same, if there is a reason."""
    own, other = measure.own, measure.other
    if len(own.distinct) <= SHORT_SLICES and (
        len(own.text) < _CAPTION_CHARACTERS or _SEE_PICTURE.search(own.text)
    ):
        pictures, other_pictures = pictures_in(own.given), pictures_in(other.given)
        if pictures and other_pictures and not pictures <= other_pictures:
            return Objection("picture", {})
    if measure.equal:
        return None
    if len(own.distinct) < FEW_SLICES and not exceeds(measure.contains, threshold):
        return Objection("few_words", {})
    edits = len(runs(~measure.shared))
    if figures := _figures(containment, measure):
        return Objection("figures", {"figures": figures[:5]})
    is_close = edits <= _FEW_EDITS and len(own.text) <= MOST_CHARACTERS
    if is_close and (passage := flipped_negation(own.text, other.text)):
        return Objection("negation", {"passage": passage})
    if edits <= _FEW_EDITS and _own_openings(containment, measure):
        return Objection("opening", {})
    return None


def pictures_in(text: str) -> set[str]:
    return set(_PICTURE.findall(text))


def exceeds(score: float, threshold: float) -> bool:
    return score > threshold or score == 1


def _figures(containment: Containment, measure: Measure) -> list[tuple[str, str]]:
    own, other = measure.own, measure.other
    if not changed_figures(own.text, other.text):
        return []
    changes = changed_figures(*_unshared_figures(story(own.given), story(other.given)))
    if len(own.text) < 0.9 * len(other.text):  # an excerpt may begin or end inside a figure
        changes = [
            (figure, rival)
            for figure, rival in changes
            if not (own.text.startswith(figure) and rival.endswith(figure))
            and not (own.text.endswith(figure) and rival.startswith(figure))
        ]
    # In a copy full of slips, a digit lost or a known figure in strange company is one more slip.
    known = set(figures_in(other.text))
    sure = [c for c in changes if c[0] not in known and not is_abridged(*sorted(c, key=len))]
    if sure or not changes:
        return sure
    wording = containment.measure(without_figures(own.text), without_figures(other.text))
    return changes if len(runs(~wording.shared)) <= _FEW_EDITS else []


def _unshared_figures(text: str, other: str) -> list[str]:
    """Both texts normalised, without the figures of lines that both have: those have only moved."""
    lines, other_lines = text.split("\n"), other.split("\n")
    normal = normalise(lines + other_lines).texts()
    shared = set(normal[: len(lines)]).intersection(normal[len(lines) :])
    kept = [
        without_figures(line) if line in shared and _LETTER.search(line) else given
        for given, line in zip(lines + other_lines, normal, strict=True)
    ]
    return normalise(["\n".join(kept[: len(lines)]), "\n".join(kept[len(lines) :])]).texts()


def is_abridged(shorter: str, longer: str) -> bool:
    characters = iter(longer)
    return all(character in characters for character in shorter)


def _own_openings(containment: Containment, measure: Measure) -> bool:
    """Are these two openings before one and the same passage? Then that may be a mere footer.

    This holds before any keeper has shown the footer to be boilerplate.
    """
    if measure.shared[:_OPENING_WORDS].any():
        return False
    other_shared = held(measure.other.slices, measure.own.distinct)
    if other_shared[:_OPENING_WORDS].any() or len(runs(~other_shared)) > _FEW_EDITS:
        return False
    own, other = (containment.sliced(story(side.given)) for side in (measure.own, measure.other))
    openings = []
    for side, opposite in ((own, other), (other, own)):
        length = int(held(side.slices, opposite.distinct).argmax()) if len(side.slices) else 0
        if length < _OPENING_WORDS:
            return False
        openings.append(set(containment.segmenter.words(side.text)[:length]))
    # Openings with mostly the same words are one opening, edited.
    return len(openings[0] & openings[1]) < 0.6 * min(map(len, openings))
