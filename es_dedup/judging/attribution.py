"""Words that say who spoke, or what a body is called for short. All texts are folded."""

import re
from collections.abc import Set

from es_dedup.judging import lexicons
from es_dedup.judging.units import Units
from es_dedup.judging.wording import Word, size_of, tagged, texts_of

SOURCE_SIZE = 30  # a longer clause says more than who spoke

_RELATIVE = {"who", "whom", "whose", "which"}
_SHORT_FORM = re.compile(r"\((?:以下简?|下|简)称[^()]{1,20}(?:\)|\Z)")


def only_attribute(new: Set[str], clauses: str) -> bool:
    """Does one of these clauses name a source, and does no other have any of the `new` words?"""
    text = Units(_SHORT_FORM.sub("", clauses))
    each = list(map(tagged, text.whole_clauses(0, len(text))))
    said = [clause for clause in each if not _names_source(clause) or _describes(clause, new)]
    return len(said) < len(each) and all(new.isdisjoint(texts_of(clause)) for clause in said)


def without_short_form(text: str, other: str) -> tuple[str, str]:
    """`(简称“办法”)` may come or go. Another short form may be another party."""
    if ("称" in text) == ("称" in other):
        return text, other
    return _SHORT_FORM.sub(",", text), _SHORT_FORM.sub(",", other)


def _names_source(clause: list[Word]) -> bool:
    """As `the mayor said` and 据市长介绍 do, with no more."""
    reporting = lexicons.words("function_words", "reporting")
    return size_of(clause) <= SOURCE_SIZE and not reporting.isdisjoint(texts_of(clause[-1:]))


def _describes(clause: list[Word], new: Set[str]) -> bool:
    """Does it tell what the speaker did, as `who owns the firm` and 被免职的 do?"""
    words = texts_of(clause)
    before = clause[: words.index("的")] if "的" in words else []
    return not _RELATIVE.isdisjoint(words) or any(
        tag == "v" and word in new for word, tag in before
    )
