"""The edits between two short texts. One word hardly moves their vector, so their words decide."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

from es_dedup.judging import lexicons
from es_dedup.judging.figures import changed_figure, figures
from es_dedup.judging.polarity import changed_negation, differ_in_opposites
from es_dedup.judging.wording import HAN, LATIN, Word, are_synonyms, texts_of
from es_dedup.methods.semantic.asking import ASKS, function_words, light_words, polite_words
from es_dedup.methods.semantic.order import Sides, exchanged_parts, rebound, shared_runs
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.prices import Edit
from es_dedup.text.words import joined

Likeness = Callable[[str, str], float]  # of two words, from 0 to 1

_EMPTY_TAGS = "uyeq"  # jieba's particles, exclamations and measure words
_SAME_WORD = 0.9  # the likeness of synonyms, where nothing else bears a word out


class Extra(NamedTuple):
    """A word that the other text has no counterpart for."""

    word: str
    tag: str
    new: str  # its characters that are not among the other's extra words either
    slot: Sides  # the nearest shared character before it, and after it

    @property
    def is_light(self) -> bool:
        is_prefix = not self.slot[0] and self.word in lexicons.words("asking", "places")
        return self.word == self.new and self.word in light_words() and not is_prefix

    @property
    def is_content(self) -> bool:
        return self.tag != ASKS and not self.is_light


class Edits:
    """What sets apart the words of a document and those of its keeper."""

    def __init__(self, words: list[Word], others: list[Word], *, are_asked: bool = True) -> None:
        words, own, free = _paired(words, others, _ask_alike if are_asked else _are_synonyms)
        self._words = words, others
        self._extras = (
            list(_extras(words, own, [others[at] for at in free])),
            list(_extras(others, free, [words[at] for at in own])),
        )

    @property
    def shared_bytes(self) -> int:
        whole = sum(size_of(word) for side in self._words for word, _ in side)
        return (whole - sum(size_of(each.new) for side in self._extras for each in side)) // 2

    def conflict(self, text: str, other: str) -> tuple[str, str, str] | None:
        """A difference between two queries that nothing outweighs: its reason, and their words."""
        if sides := changed_figure(figures(text), figures(other)):
            return "figures", *sides
        if sides := changed_negation(*map(_joined, self._extras)):
            return "negation", *sides
        for own, rival in product(*self._extras):
            if differ_in_opposites(own.new, rival.new):
                return "opposite", own.word, rival.word
        asks = [[each for each in side if each.tag == ASKS] for side in self._extras]
        implied = lexicons.words("asking", "implied")
        if all(asks) or any(each.word not in implied for side in asks for each in side):
            return "wording", _joined(asks[0]), _joined(asks[1])
        sides = exchanged_parts(text, other) or rebound(*self._words)
        return sides and ("word_order", *sides)

    def listed(self, likeness: Likeness) -> list[Edit]:
        replacements = list(self._replacements())
        found = [_replaced(own, other, likeness) for own, other in replacements]
        rest = [
            [each for each in side if not any(each in pair[n] for pair in replacements)]
            for n, side in enumerate(self._extras)
        ]
        is_answered = all(any(each.is_content for each in side) for side in rest)
        for side in (0, 1):
            for extra in rest[side]:
                if extra.tag == ASKS:
                    features, is_slight = [f"?{extra.word}", "asks:"], False
                elif extra.is_light:
                    features, is_slight = _light_word(extra, is_answered=all(rest))
                else:
                    features, is_slight = _word(extra, self._words[1 - side], is_answered)
                sides = ("", extra.word) if side else (extra.word, "")
                found.append(Edit(*sides, features, is_slight))
        return found + self._moves()

    def _replacements(self) -> Iterator[tuple[list[Extra], list[Extra]]]:
        """The one word that each text has of its own, and any that fill the same slot."""
        extras = [[each for each in side if each.tag != ASKS] for side in self._extras]
        own, other = ([each for each in side if each.is_content] for side in extras)
        if len(own) == len(other) == 1:
            yield own, other
            extras = [[each for each in side if each.is_light] for side in extras]
        for slot in dict.fromkeys(each.slot for each in extras[0]):
            own, other = ([each for each in side if each.slot == slot] for side in extras)
            if other:
                yield own, other

    def _moves(self) -> list[Edit]:
        """Words in another order. If only the word that asks has moved, that costs less."""
        for name, skipped in (("moved", ASKS), ("asked", "")):
            own, other = (
                joined([word for word, tag in side if tag != skipped and word not in light_words()])
                for side in self._words
            )
            if moved := [(a, b) for (i, a), (j, b) in pairwise(shared_runs(own, other)) if i > j]:
                # In English, order is grammar. With a new party, who does what is not known.
                tags = {each.tag[0] for side in self._extras for each in side if each.is_content}
                is_slight = bool(HAN.search(own)) and "n" not in tags
                features = [
                    f"{name}:{min(len(moved), 2)}",
                    f"moved beside:{bool(tags)}",
                ] * is_slight
                return [Edit(*moved[0], features, is_slight, "word_order")]
        return []


def _joined(extras: list[Extra]) -> str:
    return joined([each.word for each in extras])


def _word(extra: Extra, others: list[Word], is_answered: bool) -> tuple[list[str], bool]:
    """The features of a word that says something, and whether it is slight."""
    word, tag, new, slot = extra
    is_repeated, is_part = word in joined(texts_of(others)), new != word
    kind = "repeated" if is_repeated else "longer" if is_part else "new"
    # As 查询 has grown from 查.
    has_grown = kind == "longer" and any(
        short in word and short_tag[0] == tag[0] and (word.startswith(short) or tag[0] == "v")
        for short, short_tag in others
    )
    is_other_noun = is_part and tag[0] in "ns"  # one more character makes one: 中学生, 总公司
    is_listed = new in lexicons.words("function_words", "light"), new in light_words()
    features = ["^" * (not slot[0]) + (word if is_other_noun else new), "word:", f"tag:{tag[0]}"]
    features += [f"{kind}:{min(len(word), 2)}", f"answered:{is_answered}", f"listed:{is_listed}"]
    features += [f"grown:{tag[0]}"] * has_grown
    features += [f"in:{each}" for each in sorted(set(new)) if new[1:] and tag != LATIN]
    is_empty = tag != LATIN and (tag[0] in _EMPTY_TAGS or (is_part and new in light_words()))
    is_said = (is_repeated and len(word) > 1) or (has_grown and tag[0] == "v")
    return features, not (is_answered or is_other_noun) and (is_empty or is_said)


def _replaced(own: list[Extra], other: list[Extra], likeness: Likeness) -> Edit:
    sides, both = (_joined(own), _joined(other)), own + other
    if all(each.is_light for each in both):  # either may be left out, but not so: 谁有, 谁要
        return Edit(*sides, [], False)
    alike = likeness(*sides) if min(map(len, sides)) > 1 else 0.0
    features = ["/".join(sorted(sides)), "replaced:"]
    features.append(f"alike:{int(20 * alike) if alike > 0.8 else 0}")
    features += [f for each in both for f in (f"replaced:{each.tag[0]}", f"in:{each.new}")]
    # A model finds related things alike too: 高中 and 中学.
    is_sure = own[0].slot == other[0].slot and all(each.tag[0] not in "ne" for each in both)
    return Edit(*sides, features, is_sure and alike >= _SAME_WORD)


def _light_word(extra: Extra, *, is_answered: bool) -> tuple[list[str], bool]:
    lists = extra.word in polite_words(), extra.word in function_words()
    features = [extra.word, "light:", f"light:{lists}", f"light:{extra.tag[0]}"]
    return [*features, f"light answered:{is_answered}"], lists[0]


def _paired(
    words: list[Word], others: list[Word], are_alike: Callable[[str, str], bool]
) -> tuple[list[Word], list[int], list[int]]:
    """`words` with the other's synonyms for theirs; and where each has words with no partner."""
    words, own, free = list(words), list(range(len(words))), list(range(len(others)))
    for is_same in (str.__eq__, are_alike):
        for at in list(own):
            if same := [n for n in free if is_same(words[at][0], others[n][0])]:
                words[at] = others[same[0]]
                own.remove(at)
                free.remove(same[0])
    return words, own, free


def _are_synonyms(word: str, other: str) -> bool:
    return are_synonyms([word], [other])


def _ask_alike(word: str, other: str) -> bool:
    return _are_synonyms(word, other) or lexicons.in_one_row(word, other, "asking", "synonyms")


def _extras(words: list[Word], unpaired: list[int], others: list[Word]) -> Iterator[Extra]:
    """Chinese goes by characters here, as one more often splits its neighbours otherwise."""
    whole = ASKS, LATIN
    left = Counter(character for word, tag in others if tag not in whole for character in word)
    new = {}
    for at in unpaired:
        word, tag = words[at]
        own = Counter(word)
        new[at] = word if tag in whole else "".join((own - left).elements())
        if tag not in whole:
            left -= own
    shared = [word.replace(new.get(at, ""), "", 1) for at, (word, _) in enumerate(words)]
    for at in filter(new.get, unpaired):
        before, _, after = words[at][0].partition(new[at])
        slot = "".join([*shared[:at], before])[-1:], "".join([after, *shared[at + 1 :]])[:1]
        yield Extra(*words[at], new[at], slot)
