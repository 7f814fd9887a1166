"""Reasons to take two articles that share much of their text for two stories all the same."""

import re

from es_dedup.methods.containment import Containment, Measure
from es_dedup.methods.news.titles import Title
from es_dedup.text.credits import without_credits
from es_dedup.text.facts import changed_figures, figures_in, flipped_negation
from es_dedup.text.markup import plain_text

_CORRECTION = re.compile(r"\bcorrect(?:ed|ion)\b|更正|勘误")
_SHORT_SLICES = 120
_HEADLINE_WORDS = 3
_FIGURE_SHARE = 0.2  # of a text's new words; in prose far fewer are figures
_CONTEXT = 2  # words on either side that show two names to stand in the same place


def template_reason(
    containment: Containment, measure: Measure, title: Title, other_title: Title
) -> str | None:
    """Why an article is no repost, however much of its body the keeper has."""
    if title.text == other_title.text or not other_title.text:
        return None
    if _CORRECTION.search(title.text) and not _CORRECTION.search(other_title.text):
        return "correction"
    if not measure.equal and _swaps_names(containment, measure, title, other_title):
        return "names"
    return None


def rewrite_reason(
    containment: Containment, measure: Measure, title: Title, other_title: Title, threshold: float
) -> str | None:
    """Why a body that falls short of `threshold` is not the keeper's story in other words."""
    own, other = measure.own, measure.other
    # Rewriting leaves a text about as long. What it grows by is new, and pass 4 limits that.
    if len(other.distinct) < threshold * len(own.distinct):
        return "longer"
    if changed_figures(title.text, other_title.text):
        return "figures"
    if title.text != other_title.text and flipped_negation(title.text, other_title.text):
        return "negation"

    words, other_words = (_story_words(containment, side.given) for side in (own, other))
    new = words - other_words
    new_figures = sum(map(_is_figure, new))
    if new_figures >= max(_FIGURE_SHARE * len(new), 1) and any(
        map(_is_figure, other_words - words)
    ):
        return "figures"

    subjects = _absent(title, other_title, other.text), _absent(other_title, title, own.text)
    if len(own.distinct) > _SHORT_SLICES:  # a text of this length names what it is about
        subjects = subjects[0] & words, subjects[1] & other_words
    if all(subjects):
        return "names"

    # A column's name says nothing of the text. Under one, only the words can show a rewrite.
    headline = title.words & other_title.words & words & other_words
    if len(new) > (1 - threshold) * len(words) and _count_long(headline) < _HEADLINE_WORDS:
        return "column"
    return None


def _swaps_names(containment: Containment, measure: Measure, title: Title, other: Title) -> bool:
    """Does a word of one title alone stand, in its body, where the other's stands in the other?"""
    names, other_names = title.words - other.words, other.words - title.words
    if not (names and other_names and title.words & other.words):
        return False
    places = _places(containment, measure.own.text, names, other_names)
    other_places = _places(containment, measure.other.text, other_names, names)
    return not places.isdisjoint(other_places)


def _places(
    containment: Containment, text: str, names: frozenset[str], rivals: frozenset[str]
) -> set[tuple[str, ...]]:
    """The contexts in which a text has one of `names` and never one of `rivals`."""
    edge = [""] * _CONTEXT
    words = [*edge, *containment.segmenter.words(text), *edge]

    def around(wanted: frozenset[str]) -> set[tuple[str, ...]]:
        return {
            (*words[at - _CONTEXT : at], *words[at + 1 : at + 1 + _CONTEXT])
            for at, word in enumerate(words)
            if word in wanted
        }

    return around(names) - around(rivals)


def _absent(title: Title, other_title: Title, other_text: str) -> set[str]:
    """The words of a title that the other article has nowhere."""
    whole = f"{other_title.text} {other_text}"
    return {word for word in title.words if len(word) > 1 and word not in whole}


def _story_words(containment: Containment, text: str) -> set[str]:
    story = containment.sliced(without_credits(plain_text(text)))
    return set(containment.segmenter.words(story.text))


def _is_figure(word: str) -> bool:
    return word[0].isdigit() or figures_in(word) == [word]


def _count_long(words: frozenset[str]) -> int:
    return sum(len(word) > 1 for word in words)
