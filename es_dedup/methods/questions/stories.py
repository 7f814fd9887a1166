"""Which questions that stay are one exercise with other figures, and so one story."""

import re

from es_dedup.methods.questions.cleaning import PICTURE
from es_dedup.methods.questions.differences import HARMFUL
from es_dedup.methods.questions.question import Question
from es_dedup.methods.questions.verdict import Judge, likeness
from es_dedup.text.numerals import NUMERAL

# A picture's number is no figure. Nor is 一, which is mostly an article.
_FIGURE = re.compile(rf"({PICTURE}[0-9]+|一(?![十百千万亿半]))|{NUMERAL.pattern}", re.ASCII)


def as_one_exercise(pair: Judge, threshold: float) -> float:
    """0, or if the two would be duplicates with the same figures, how alike they then are."""
    own, other = pair.question, pair.keeper
    if own.lacks_pictures:
        return 0.0
    if own.figures != other.figures:  # then the options are other answers, in any form
        own, other = Question(own.stem, ()), Question(other.stem, ())
    own, other = _blanked(own), _blanked(other)
    if own == other:
        return 1.0
    score, _ = likeness(own, other)
    if score < threshold or pair._replace(question=own, keeper=other).reason() in HARMFUL:
        return 0.0
    return score


def _blanked(question: Question) -> Question:
    texts = (question.stem, *question.options)
    stem, *options = (_FIGURE.sub(lambda found: found[1] or "7", text) for text in texts)
    return Question(stem, tuple(options))
