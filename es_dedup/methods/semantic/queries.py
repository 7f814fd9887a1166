"""Short questions and titles. One word hardly moves their vector, so their words decide."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from es_dedup.judging import lexicons
from es_dedup.judging.alignment import align_items
from es_dedup.judging.figures import changed_figure, figures
from es_dedup.judging.polarity import changed_negation, differ_in_opposites
from es_dedup.judging.wording import LATIN, Word, are_synonyms, tagged
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.prices import Edit
from es_dedup.text.words import joined

Sides = tuple[str, str]
Likeness = Callable[[str, str], float]  # of two words, from 0 to 1

_BRIEF_BYTES = 45  # fifteen Chinese characters
_QUESTION_BYTES = 120
_YES_OR_NO = re.compile(r"(\w\w?)[不没]\1")  # 好不好 asks what 好吗 does
_ASKER = re.compile(r"^\s*我(?![们的])")
_ASKS = "ask"  # the tag of a word that asks
_EMPTY_TAGS = "uyeq"  # jieba's particles, exclamations and measure words
SAME_WORD = 0.9  # the likeness of synonyms, where nothing else bears a word out
_TOKEN = re.compile(r"[a-z0-9]+|\S")


def is_query(given: str, text: str) -> bool:
    """Is it a question, or only a few words? `text` is `given`, normalised."""
    last = given.rstrip()[-1:]
    asks = last in "?？" or (last not in "。." and lexicons.pattern("asking", "asks").search(text))
    return size_of(text) <= (_QUESTION_BYTES if asks else _BRIEF_BYTES)


class Extra(NamedTuple):
    """A word that the other question has no counterpart for."""

    word: str
    tag: str
    new: str  # its characters that are not among the other's extra words either

    @property
    def is_light(self) -> bool:
        return self.word == self.new and self.word in _light()


class Questions:
    """Two normalised questions, and what sets them apart."""

    def __init__(self, own: str, other: str) -> None:
        self._texts = own, other
        self._words = _asked(own), _asked(other)
        first, second = _unpaired(*self._words)
        self._extras = list(_extras(first, second)), list(_extras(second, first))

    def conflict(self) -> tuple[str, str, str] | None:
        """A difference that nothing outweighs: its reason, and each side's words."""
        if sides := changed_figure(*map(figures, self._texts)):
            return "figures", *sides
        if sides := changed_negation(*(joined([e.word for e in own]) for own in self._extras)):
            return "negation", *sides
        for own, other in product(*self._extras):
            if differ_in_opposites(own.new, other.new):
                return "opposite", own.word, other.word
        return (sides := _exchanged(*self._texts)) and ("word_order", *sides)

    def edits(self, likeness: Likeness) -> list[Edit]:
        asks = [[each.word for each in side if each.tag == _ASKS] for side in self._extras]
        extras = [[each for each in side if each.tag != _ASKS] for side in self._extras]
        own, other = ([each for each in side if not each.is_light] for side in extras)
        found = [_other_question(*asks)] if any(asks) else []
        if len(own) == len(other) == 1:
            found.append(_replaced(own[0], other[0], likeness))
            extras = [[each for each in side if each.is_light] for side in extras]
            own = other = []
        for side in (0, 1):
            for extra in extras[side]:
                if extra.is_light:
                    features, is_slight = _light_word(extra, is_answered=all(extras))
                else:
                    features, is_slight = self._word(extra, 1 - side, bool(own and other))
                sides = ("", extra.word) if side else (extra.word, "")
                found.append(Edit(*sides, features, is_slight))
        return found + self._moves()

    def _word(self, extra: Extra, rival: int, is_answered: bool) -> tuple[list[str], bool]:
        """The features of a word that says something, and whether it is slight."""
        word, tag, new = extra
        kind = "repeated" if word in self._texts[rival] else "longer" if new != word else "new"
        # As 查询 has grown from 查.
        has_grown = kind == "longer" and any(
            short in word and short_tag[0] == tag[0] and (word.startswith(short) or tag[0] == "v")
            for short, short_tag in self._words[rival]
        )
        is_listed = new in lexicons.words("function_words", "light"), new in _light()
        features = [new, "word:", f"{kind}:{min(len(word), 2)}", f"answered:{is_answered}"]
        features += [f"tag:{tag[0]}", f"listed:{is_listed}", *[f"grown:{tag[0]}"] * has_grown]
        features += [f"in:{each}" for each in sorted(set(new)) if new[1:] and tag != LATIN]
        is_empty = tag != LATIN and (tag[0] in _EMPTY_TAGS or new in _light())
        is_said = (kind == "repeated" and len(word) > 1) or (has_grown and tag[0] == "v")
        return features, not is_answered and (is_empty or is_said)

    def _moves(self) -> list[Edit]:
        """Words in another order. If only the word that asks has moved, that costs less."""
        for name, skipped in (("moved", _ASKS), ("asked", "")):
            own, other = (
                "".join(word for word, tag in side if tag != skipped and word not in _light())
                for side in self._words
            )
            if moved := [(a, b) for (i, a), (j, b) in pairwise(_runs(own, other)) if i > j]:
                return [Edit(*moved[0], [f"{name}:{min(len(moved), 2)}"], True, "word_order")]
        return []


def _other_question(own: list[str], other: list[str]) -> Edit:
    sides = ["".join(sorted(side)) for side in (own, other)]
    features = ["?" + "/".join(sorted(sides)), f"asks:{all(sides)}"]
    return Edit(sides[0], sides[1], features + [f"asks:{side}" for side in sides if side], False)


def _replaced(own: Extra, other: Extra, likeness: Likeness) -> Edit:
    alike = likeness(own.word, other.word) if own.word[1:] and other.word[1:] else 0.0
    features = ["/".join(sorted([own.word, other.word])), "replaced:"]
    features.append(f"alike:{int(20 * alike) if alike > 0.8 else 0}")
    features += [f for each in (own, other) for f in (f"replaced:{each.tag[0]}", f"in:{each.new}")]
    return Edit(own.word, other.word, features, alike >= SAME_WORD)


def _light_word(extra: Extra, *, is_answered: bool) -> tuple[list[str], bool]:
    is_polite = extra.word in lexicons.words("asking", "polite")
    lists = is_polite, extra.word in lexicons.words("function_words", "optional", "prose")
    features = [extra.word, "light:", f"light:{lists}", f"light:{extra.tag[0]}"]
    return [*features, f"light answered:{is_answered}"], is_polite


def _unpaired(words: list[Word], others: list[Word]) -> tuple[list[Word], list[Word]]:
    """Both without the words that the other has too, or has a synonym of."""
    own, others = list(words), list(others)
    for is_same in (str.__eq__, lambda word, rival: are_synonyms([word], [rival])):
        for word in list(own):
            if same := next((each for each in others if is_same(word[0], each[0])), None):
                own.remove(word)
                others.remove(same)
    return own, others


def _extras(words: list[Word], others: list[Word]) -> Iterator[Extra]:
    """Chinese goes by characters here, as one more often splits its neighbours otherwise."""
    whole = _ASKS, LATIN
    left = Counter(character for word, tag in others if tag not in whole for character in word)
    for word, tag in words:
        own = Counter(word)
        if new := word if tag in whole else "".join((own - left).elements()):
            yield Extra(word, tag, new)
        if tag not in whole:
            left -= own


def _runs(text: str, other: str) -> list[tuple[int, str]]:
    """The runs that both have, in the order of `text`, each with its place in `other`."""
    own = _TOKEN.findall(text)
    aligned = align_items(own, _TOKEN.findall(other), 1)
    return [(j, joined(own[i : i + size])) for i, j, size in aligned]


@cache
def _light() -> frozenset[str]:
    return lexicons.words("asking", "polite") | lexicons.words(
        "function_words", "optional", "prose"
    )


def _exchanged(text: str, other: str) -> Sides | None:
    """Two parts of a query that change places around a third: 猫怕狗 and 狗怕猫."""
    asking = lexicons.words("asking", "asks", "polite")
    for (first, left), (middle, between), (last, right) in combinations(_runs(text, other), 3):
        is_even = between in lexicons.words("asking", "even") or not asking.isdisjoint(
            (left, right)
        )
        if first > middle > last and not is_even:
            return left, right
    return None


def _asked(text: str) -> list[Word]:
    """The words of a query without polite phrases, and with one spelling for each way to ask."""
    sections = "asks", "alike"
    rows, numbers = lexicons.rows("asking", *sections), lexicons.row_numbers("asking", *sections)
    text = lexicons.pattern("asking", "polite phrases").sub(" ", text)
    text = _YES_OR_NO.sub(r"\1吗", _ASKER.sub("", text)).replace("好么", "好吗")
    pieces = re.split(f"({lexicons.pattern('asking', *sections).pattern})", text)
    words: list[Word] = []
    for number, piece in enumerate(pieces):
        words += [(rows[min(numbers[piece])][0], _ASKS)] if number % 2 else tagged(piece)
    return words
