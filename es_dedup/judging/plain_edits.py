"""The commonest edits, for which the two sides of a gap need not be compared word by word."""

import re

from es_dedup.judging import lexicons, polarity, slips
from es_dedup.judging.copy_edits import copy_edit
from es_dedup.judging.gaps import Gap
from es_dedup.judging.story import Story
from es_dedup.text.numerals import NUMERAL, value_of

_FEW_CHINESE = re.compile(r"[\u3400-\u9fff,。、“”\"—\s]{0,10}")
_TO, _BY = {"至", "到", "to"}, {"", "了", "by"}
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


def are_other_numbers(text: str, other: str) -> bool:
    """A year of two digits, as 98 or 09, is left to the reader of figures."""
    if not (_NUMBER.fullmatch(text) and _NUMBER.fullmatch(other)):
        return False
    return value_of(text) != value_of(other) and text[2:] != other and other[2:] != text


def puts_to_for_by(sides: tuple[str, str], own: Story, gap: Gap) -> bool:
    """Before a figure, does one side say what a thing came to, and the other by how much?"""
    if _TO.isdisjoint(sides) or _BY.isdisjoint(sides) or not (gap.after and own.is_number(gap.end)):
        return False
    before = own.text(gap.start - 2, gap.start)
    return not (NUMERAL.search(before) or before.endswith(("达", "截", " up")))


def harmless_kind(
    own: Story, other: Story, whole: Gap, gap: Gap, text: str, rival: str
) -> str | None:
    """`gap` is the `whole` one less its furniture, and `text` and `rival` are its two sides."""
    units, others = own.text(*gap[:2]), other.text(*gap[2:4])
    if units + others in lexicons.words("function_words", "particles"):
        return None if polarity.changed_negation(text, rival) else "stop_word"
    if not (units and others):
        story, (start, end) = (own, gap[:2]) if units else (other, gap[2:4])
        if end - start == 1 and _abbreviates(story, start):
            return "synonym"
    elif _by_digits(units) == _by_digits(others):
        return "same_value"
    for before, after in ((0, 0), (min(gap.before, 1), 0), (0, min(gap.after, 1))):
        word = own.text(gap.start - before, gap.end + after)
        if word[1:] and word in lexicons.row_numbers("synonyms"):
            rival_word = other.text(gap.other_start - before, gap.other_end + after)
            if lexicons.in_one_row(word, rival_word, "synonyms"):
                return "synonym"
    is_lower_case = own.plain[own.span(*gap[:2])] == units
    if units and others and is_lower_case and slips.is_misspelling(units, others):
        return "spelling"
    if not (_FEW_CHINESE.fullmatch(units) and _FEW_CHINESE.fullmatch(others)):
        return None
    if kind := copy_edit(text, rival):
        return None if kind == "stop_word" and polarity.changed_negation(text, rival) else kind
    if len(units) != len(others) or not (own.has_traditional or other.has_traditional):
        return None
    written = own.plain[own.span(whole.start - whole.before, whole.end + whole.after)]
    span = other.span(whole.other_start - whole.before, whole.other_end + whole.after)
    return "form" if slips.are_two_scripts(written, other.plain[span]) else None


def _abbreviates(text: Story, unit: int) -> bool:
    """Is this unit short for the words before it, as in `Monetary Fund (IMF)`?"""
    word = text.plain[text.span(unit, unit + 1)]
    if not (word[1:] and word.isupper() and text.folded[text.before(unit)].endswith("(")):
        return False
    initials = (text.folded[text.starts[at]] for at in range(max(unit - 10, 0), unit))
    return all(letter in initials for letter in word.lower())


def _by_digits(text: str) -> str:
    """With 1 for 一, which `figures` takes for an article, and 8.31 for the date 8·31."""
    if "一" in text:
        text = NUMERAL.sub(lambda numeral: value_of(numeral[0]), text)
    return text.replace("·", ".")
