"""A statement that has lost its condition or its exception, and so claims more than it did."""

from es_dedup.judging import lexicons
from es_dedup.judging.gaps import Gap
from es_dedup.judging.story import Story
from es_dedup.judging.wording import tagged, texts_of


def loses_condition(own: Story, other: Story, gap: Gap) -> bool:
    """Does the document have a sentence of the keeper's, but for its condition?

    Only the last clause of the gap is read. An earlier one goes together with what it governs.
    """
    start, end = gap.other_start, gap.other_end
    if start == end:
        return False
    first, last = other.sentences_around(end - 1, end)
    if start <= first and end == last:
        return False
    clause = other.text(max(start, other.clause_at(other.starts[end - 1])), end)
    if other.furniture[end - 1] or not _is_condition(clause):
        return False
    return not _is_condition(own.text(*own.sentences_around(gap.start, gap.end)))


def _is_condition(text: str) -> bool:
    return not lexicons.words("negations", "conditions").isdisjoint(texts_of(tagged(text)))
