"""Reasons to take two articles that share much of their text for two stories all the same."""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Postfix, Prefix

from es_dedup.keys import Hashes, held
from es_dedup.methods.containment import Containment, Measure, Sliced
from es_dedup.methods.objections import SHORT_SLICES, is_abridged, pictures_in
from es_dedup.text.credits import story
from es_dedup.text.facts import changed_figures, figures_in, flipped_negation
from es_dedup.text.markup import plain_text
from es_dedup.text.normalise import normalise_text
from es_dedup.text.titles import Title, announces_exhibit, jaccard
from es_dedup.text.words import hashes_of

_CORRECTION = re.compile(r"\bcorrect(?:ed|ion)\b|更正|勘误")
_SENTENCE_END = re.compile(r"[。！？!?]|\.(?!\S)")
_AMOUNT = re.compile(
    r"(?P<number>[0-9]++(?:\.[0-9]++)?) ?(?P<scale>[万亿]|(?:mln|million|billion) )?"
    r"(?P<unit>[美港欧日]?元|英镑|%|(?:dlrs|dollars|cts|cents|stg|pounds|euros|yen|yuan|pct|percent)\b)?"
)
_SHARES = ("%", "pct", "percent")
_MOST_AMOUNTS = 20  # that are each held against all of the other text's

_SENTENCE_SLICES, _NOTICE_SLICES, _LONG_SLICES = 20, 60, 250
_ALIKE = 0.4  # the Jaccard similarity of one title's two wordings
_PLACEHOLDER_CHARACTERS = 30
_NUMBER = re.compile(r"\d[\d.]*\d")  # a price or an issue; a lone digit is often a count
_HEADLINE_WORDS, _SERIES_WORDS = 3, 4
_FIGURE_SHARE = 0.2  # of a text's new words; in prose far fewer are figures
_CONTEXT = 2  # words on either side that show two names to stand in the same place
_AROUND = np.delete(np.arange(2 * _CONTEXT + 1), _CONTEXT)


class Articles(NamedTuple):
    """A document and a keeper whose bodies pass `overlap`'s judgement at some threshold."""

    containment: Containment
    measure: Measure
    title: Title
    other_title: Title

    def template_reason(self) -> str | None:
        """Why the document is no repost, however much of its body the keeper has."""
        title, other_title = self.title.text, self.other_title.text
        is_retitled = bool(title and other_title) and title != other_title
        if is_retitled and self._titles_say_more():
            return "titles_differ"
        if is_retitled and self._introduces_exhibit():
            return "picture"
        if is_retitled and _CORRECTION.search(title) and not _CORRECTION.search(other_title):
            return "correction"
        if is_retitled and (self._is_anonymous() or self._is_series()):
            return "names"
        is_short = len(self.measure.own.distinct) <= SHORT_SLICES
        if self.measure.equal and not is_short:
            return None
        if is_retitled and is_short and changed_figures(title, other_title):
            return "figures"
        if self._has_other_amounts(is_retitled):
            return "figures"
        return "names" if is_retitled and self._swaps_names() else None

    def rewrite_reason(self, threshold: float) -> str | None:
        """Why a body that falls short of `threshold` is not the keeper's story in other words."""
        title, other_title = self.title, self.other_title
        own, other = self._story(self.measure.own), self._story(self.measure.other)
        # Rewriting leaves a text about as long. What it grows by is new, and pass 4 limits that.
        sizes = (len(own.slices), len(other.slices)), (len(own.distinct), len(other.distinct))
        if all(other_size < threshold * size for size, other_size in sizes):
            return "contains" if self.measure.contains > threshold else "longer"
        if changed_figures(title.text, other_title.text):
            return "figures"
        if flipped_negation(title.text, other_title.text):
            return "negation"

        words, other_words = (set(self._words(side.text)) for side in (own, other))
        new = words - other_words
        is_filled_in = sum(map(_is_figure, new)) >= max(_FIGURE_SHARE * len(new), 1)
        if is_filled_in and any(map(_is_figure, other_words - words)):
            return "figures"

        subjects, other_subjects = self._subjects()
        if len(own.distinct) > SHORT_SLICES:  # a text of this length names what it is about
            subjects, other_subjects = subjects & words, other_subjects & other_words
        if subjects and other_subjects:
            return "names"

        # A column's name says nothing of the text. Under one, only the words can show a rewrite.
        headline = _held(_held(title.words & other_title.words, own.text), other.text)
        if len(new) > (1 - threshold) * len(words) and len(headline) < _HEADLINE_WORDS:
            return "column"
        return None

    def _titles_say_more(self) -> bool:
        """Reposts are retitled, so titles part two bodies only where those say too little."""
        measure, title, other_title = self.measure, self.title, self.other_title
        slices = len(measure.own.distinct)
        if slices > (SHORT_SLICES if measure.equal else _LONG_SLICES):
            return False
        # A body such as "see the pictures" stands in for the content, which only the title names.
        if len(measure.own.text) < _PLACEHOLDER_CHARACTERS and title.words and other_title.words:
            fewest = min(len(title.words), len(other_title.words))
            differs = 2 * len(title.words & other_title.words) <= fewest
            if differs or changed_figures(title.text, other_title.text):
                return True
        own, other = f"{title.text} {measure.own.text}", f"{other_title.text} {measure.other.text}"
        if _has_own_number(title, other) and _has_own_number(other_title, own):
            return True
        # A caption under a shared introduction: the little that is new is what the title is about.
        new = (word for word in _long(title.words) if word not in other)
        return slices <= SHORT_SLICES and any(word in measure.own.text for word in new)

    def _introduces_exhibit(self) -> bool:
        """Is the body a few lines beside pictures or the like, which the keeper may not show?

        The pages of a gallery repeat one introduction, so only their titles tell them apart.
        """
        own, other = self.measure.own, self.measure.other
        is_alike = jaccard(self.title.words, self.other_title.words) > _ALIKE
        if len(own.distinct) > (SHORT_SLICES if is_alike else _LONG_SLICES):
            return False
        if pictures := pictures_in(own.given):
            return not pictures <= pictures_in(other.given)
        if announces_exhibit(self.title.given):
            return True
        return len(other.distinct) <= SHORT_SLICES and announces_exhibit(self.other_title.given)

    def _is_anonymous(self) -> bool:
        """Does only its title say what the body is about, as with `Dividend 5 cts` or a legend?"""
        own, other = self.measure.own, self.measure.other
        slices = max(len(own.distinct), len(other.distinct))
        is_unheaded = slices <= SHORT_SLICES and not (
            _heads(self.title, own.text) or _heads(self.other_title, other.text)
        )
        # A page of pictures may have no text but the links that end other articles too.
        is_links = slices > _NOTICE_SLICES and not _prose(own) and bool(_prose(other))
        says_little = slices <= _SENTENCE_SLICES or is_unheaded or is_links
        return says_little and all(self._subjects())

    def _is_series(self) -> bool:
        """Is it one title with another name filled in, over a body that serves either name?"""
        if len(self.title.words & self.other_title.words) < _SERIES_WORDS:
            return False
        words, other_words = self._words(self.title.text), self._words(self.other_title.text)
        start = Prefix.similarity(words, other_words)
        end = Postfix.similarity(words[start:], other_words[start:])
        names = [each[start : len(each) - end] for each in (words, other_words)]
        sides = [_long(frozenset(each)) for each in names]
        if not all(sides) or max(map(len, names)) > 2:
            return False
        if any(Indel.normalized_similarity(a, b) > 0.5 for a, b in product(*sides)):
            return False  # another spelling
        own = self.measure.own
        named = [bool(_held(side, own.text)) for side in sides]
        if len(own.distinct) <= SHORT_SLICES:
            return named[0] == named[1]
        # Both are named in the series' list of links; in a long story they are synonyms.
        prose = normalise_text(_prose(own))
        return all(named) and not any(_held(side, prose) for side in sides)

    def _has_other_amounts(self, is_retitled: bool) -> bool:
        """Are these two reports with their own prices or rates, however those are worded?"""
        own = f"{self.title.text} {self.measure.own.text}"
        other = f"{self.other_title.text} {self.measure.other.text}"
        amounts, other_amounts = _amounts(own), _amounts(other)
        new, old = _lacking(amounts, other_amounts), _lacking(other_amounts, amounts)
        for number, scale, unit in new[:_MOST_AMOUNTS]:
            rivals = [each for each, *kind in old if kind == [scale, unit]]
            # A digit lost is a slip of the copy.
            if any(is_abridged(*sorted((number, rival), key=len)) for rival in rivals):
                continue
            is_price = not scale and unit not in _SHARES and len(number) > 2
            if rivals or (is_retitled and is_price):
                return True
        return False

    def _swaps_names(self) -> bool:
        """Does a word of one title stand, in its body, where one of the other's does in that?"""
        words, other_words = self.title.words, self.other_title.words
        names, other_names = words - other_words, other_words - words
        if not (names and other_names and words & other_words):
            return False
        own, other = self.measure.own, self.measure.other
        if not any(name in own.text for name in names):
            return False
        hashes, other_hashes = hashes_of(names), hashes_of(other_names)
        places = _places(own, hashes) - _places(own, other_hashes)
        return bool(places & (_places(other, other_hashes) - _places(other, hashes)))

    def _subjects(self) -> tuple[frozenset[str], frozenset[str]]:
        """The words of each title that the other article has nowhere."""

        def absent(title: Title, other_title: Title, other: Sliced) -> frozenset[str]:
            return _long(title.words) - _held(title.words, f"{other_title.text} {other.text}")

        return (
            absent(self.title, self.other_title, self.measure.other),
            absent(self.other_title, self.title, self.measure.own),
        )

    def _story(self, body: Sliced) -> Sliced:
        return self.containment.sliced(story(body.given))

    def _words(self, text: str) -> list[str]:
        return self.containment.segmenter.words(text)


Amount = tuple[str, str, str]  # number, scale and unit; a bare number has no unit


def _places(body: Sliced, names: Hashes) -> set[tuple[int, ...]]:
    """The contexts in which a body has one of these words."""
    edge = np.zeros(_CONTEXT, np.uint64)
    padded = np.concatenate([edge, body.words, edge])
    found = held(body.words, np.sort(names)).nonzero()[0]
    return set(map(tuple, padded[found[:, None] + _AROUND].tolist()))


def _amounts(text: str) -> list[Amount]:
    return list(dict.fromkeys(_AMOUNT.findall(text)))


def _lacking(amounts: list[Amount], others: list[Amount]) -> list[Amount]:
    """The amounts with a unit whose number the other text has nowhere."""
    known = {float(number) for number, _, _ in others}
    return [amount for amount in amounts if amount[2] and float(amount[0]) not in known]


def _prose(body: Sliced) -> str:
    """A body up to the end of its last sentence."""
    text = plain_text(body.given)
    return text[: max((found.end() for found in _SENTENCE_END.finditer(text)), default=0)]


def _has_own_number(title: Title, other: str) -> bool:
    return any(number not in other for number in _NUMBER.findall(title.text))


def _is_figure(word: str) -> bool:
    return word[0].isdigit() or figures_in(word) == [word]


def _heads(title: Title, text: str) -> bool:
    """Does the text have half of the title's words?"""
    return 2 * len(_held(title.words, text)) >= len(_long(title.words))


def _held(words: frozenset[str], text: str) -> frozenset[str]:
    """The longer words that a text has, however it was segmented."""
    return frozenset(word for word in _long(words) if word in text)


def _long(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if len(word) > 1)
