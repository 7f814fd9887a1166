"""The verdict on two cleaned questions: their options are paired, and every difference is named."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from es_dedup.methods.questions.differences import (
    HARMFUL,
    HARMLESS,
    MOST_EDITS,
    Comparison,
    Difference,
    Renaming,
)
from es_dedup.methods.questions.question import LABELS, Question
from es_dedup.methods.questions.tokens import Strictness, Vocabulary

# Questions about how something is written, in which no respelling is harmless.
_ABOUT_WRITING = re.compile(
    "标点|加点|[划画]线|病句|语病|错别字|字形|读音|注音|拼音|笔画|[近同反]义词|填入|词语|读作|写作|读法|写法|大写|"
    "punctuat|spell|gramma|synonym|underlined|in words|in figures|in numerals"
)
_ABOUT_NOTATION = re.compile(
    "化[成为作]|改写|写成|约分|通分|有效数字|近似数|精确|计数单位|分数单位|几位小数|小数点|分[子母]|倒数第|"
    "decimal|significant|as a (?:fraction|percent)|numerator|denominator"
)
_TELLING = ("picture", "numbers", *HARMLESS)  # in an option; any other rule is called `options`
_TRUTH = dict.fromkeys(["对", "√", "T", "True"], "正确") | dict.fromkeys(
    ["错", "×", "F", "False"], "错误"
)
_CHOICE = re.compile(r"[A-H](?:[ ,，、]?[A-H])*\.?")


class Judge(NamedTuple):
    """The rules for one pair."""

    vocabulary: Callable[[Strictness], Vocabulary]
    strictness: Strictness  # by subject
    question: Question
    keeper: Question

    def reason(self) -> str:
        """The rule that decides. The diff stops at the first part that keeps both questions."""
        rules: set[str] = set()
        for differences in self._by_part():
            rules.update(difference.rule for difference in differences)
            if not rules.isdisjoint(HARMFUL):
                break
        return next((rule for rule in (*HARMFUL, *HARMLESS) if rule in rules), "form")

    def differences(self) -> list[Difference]:
        if likeness(self.question, self.keeper)[1] > MOST_EDITS:
            return []
        return list(chain.from_iterable(self._by_part()))

    def same_numbers(self) -> bool:
        """The patent's whole test for mathematics."""
        words = self._vocabulary()
        own, other = (
            [words.read(each.stem).numbers, *sorted(words.read(o).numbers for o in each.options)]
            for each in (self.question, self.keeper)
        )
        return own == other

    def answers_differ(self, answer: str, other: str) -> bool:
        """Compares cleaned answers. A letter stands for the text of its option."""
        words, renaming = self._vocabulary(), Renaming(self.question, self.keeper)

        def texts(text: str, options: tuple[str, ...]) -> list[str]:
            chosen = {LABELS.find(letter) for letter in text if letter in LABELS}
            if _CHOICE.fullmatch(text) and max(chosen) < len(options):
                return [options[number] or LABELS[number] for number in chosen]
            return [Question.of(_TRUTH.get(text, text)).whole]

        def agree(text: str, other: str) -> bool:
            is_near = Levenshtein.distance(text, other, score_cutoff=MOST_EDITS) <= MOST_EDITS
            return is_near and all(d.harmless for d in _compare(words, text, other, renaming))

        # Inline options may have been found in only one of the two.
        options, others = self.question.options, self.keeper.options
        own, theirs = texts(answer, options or others), texts(other, others or options)
        return len(own) != len(theirs) or not all(any(agree(a, b) for b in theirs) for a in own)

    def _by_part(self) -> Iterator[list[Difference]]:
        question, keeper = self.question, self.keeper
        words = self._vocabulary()
        renaming = Renaming(question, keeper)
        if len(question.options) != len(keeper.options):
            # One may have options that are inline and were not told from the stem.
            found = _compare(words, question.whole, keeper.whole, Renaming(question, keeper))
            if all(difference.harmless for difference in found):
                yield found
                return
        yield _compare(words, question.stem, keeper.stem, renaming)
        if question.options != keeper.options:
            yield self._option_differences(words, renaming)

    def _vocabulary(self) -> Vocabulary:
        strictness, stems = self.strictness, f"{self.question.stem} {self.keeper.stem}"
        if strictness == "mathematics" and _ABOUT_NOTATION.search(stems):
            strictness = "notation"
        return self.vocabulary("literal" if _ABOUT_WRITING.search(stems) else strictness)

    def _option_differences(self, words: Vocabulary, renaming: Renaming) -> list[Difference]:
        options, others = self.question.options, self.keeper.options
        if len(options) != len(others):
            added = [option for option in options if option not in others]
            missing = [other for other in others if other not in options]
            return [Difference("options", " | ".join(added), " | ".join(missing))]

        order = None if self.strictness == "wording" else _pair_options(options, others, words)
        if order is None:  # the question turns on a difference that the rules would excuse
            words = self.vocabulary("literal")
            order = _pair_options(options, others, words) or list(range(len(options)))
        found = [
            difference if difference.rule in _TELLING else difference._replace(rule="options")
            for option, number in zip(options, order, strict=True)
            for difference in _compare(words, option, others[number], renaming)
        ]
        if order != sorted(order):
            fixed = self.question.has_fixed_order or self.keeper.has_fixed_order
            labels = [
                "".join(chr(ord("A") + n % 26) for n in each) for each in (sorted(order), order)
            ]
            found.append(Difference("options" if fixed else "option_order", *labels))
        return found


def likeness(question: Question, keeper: Question) -> tuple[float, int]:
    """The share of characters that need no edit, options in any order; and the number of edits."""
    text = question.stem + " ".join(sorted(question.options))
    other = keeper.stem + " ".join(sorted(keeper.options))
    edits = Levenshtein.distance(text, other, score_cutoff=MOST_EDITS)
    return 1 - edits / max(len(text), len(other), 1) if edits <= MOST_EDITS else 0.0, edits


def _compare(words: Vocabulary, text: str, other: str, renaming: Renaming) -> list[Difference]:
    if text == other:
        return []
    return Comparison(words.read(text), words.read(other), renaming, words.strictness).differences()


def _pair_options(
    options: tuple[str, ...], others: tuple[str, ...], words: Vocabulary
) -> list[int] | None:
    """For each option, which of the keeper's it is; the rest are paired in order.

    None if two different options of one question would mean the same.
    """
    meanings = {text: tuple(words.read(text).meanings) for text in {*options, *others}}
    for side in (options, others):
        if len({meanings[text] for text in side}) < len(set(side)):
            return None
    free: dict[tuple[str, ...], list[int]] = {}
    for number in reversed(range(len(others))):
        free.setdefault(meanings[others[number]], []).append(number)
    order = [same.pop() if (same := free.get(meanings[text])) else -1 for text in options]
    rest = iter(sorted(set(range(len(others))) - set(order)))
    return [number if number >= 0 else next(rest) for number in order]
