"""Which removals an editor should look at first. A score alone does not say: many are 1."""

from typing import NamedTuple

from rapidfuzz.distance import Indel

from es_dedup.documents import Document, leaves, value_at
from es_dedup.judging.titles import without_noise, without_shared_noise
from es_dedup.results import REMOVED_BY_DECISION, Pair
from es_dedup.text.normalise import normalise_text

_SHORT = 600  # characters; over a longer body, another title is mostly a repost's
_TITLE = 200


class Risk(NamedTuple):
    weight: float
    signs: tuple[str, ...]


def risk_of(pair: Pair, method: str) -> Risk:
    if pair.reason == REMOVED_BY_DECISION:
        return Risk(-1, ())
    weights = {
        "answer": 2.0 * _answers_differ(pair, method),
        "title": _title_distance(pair) * (1 if len(pair.document.text) < _SHORT else 0.3),
        "reworded": 0.2 * pair.verdict.reworded,
    }
    signs = tuple(name for name, weight in weights.items() if weight)
    return Risk(1 - pair.score + sum(weights.values()), signs)


def answer_of(document: Document) -> str:
    return ",".join(leaves(value_at(document.record, document.fields.answer))).strip()


def _answers_differ(pair: Pair, method: str) -> bool:
    own, other = answer_of(pair.document), answer_of(pair.keeper)
    if not (own and other):
        return False
    if method == "questions":  # which knows that a letter stands for its option
        return bool(pair.verdict.details.get("answers_differ"))
    return own != other and normalise_text(own) != normalise_text(other)


def _title_distance(pair: Pair) -> float:
    """0 for one title, and else from 0.25 to 1."""
    own, other = pair.document.title[:_TITLE], pair.keeper.title[:_TITLE]
    if own == other or not (own and other):
        return 0
    own, other = map(normalise_text, without_shared_noise(without_noise(own), without_noise(other)))
    return 0 if own == other else 0.25 + 0.75 * Indel.normalized_distance(own, other)
