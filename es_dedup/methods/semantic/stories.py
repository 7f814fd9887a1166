"""Which texts that stay are paraphrases, and so one story."""

from rapidfuzz.distance import Indel

from es_dedup.methods.semantic.passages import size_of
from es_dedup.results import Verdict

_ADDS = ("addition", "new_passage")  # reasons; any other but `wording` says something else
_SHORT_BYTES = 45  # in a shorter passage, such as a search query, every word counts
_TEMPLATE = 0.6  # passages with this share of their characters in common are no rewording


def is_paraphrase(verdict: Verdict) -> bool:
    """It may add or drop words, or reword all. A lookalike puts one word for another."""
    if verdict.reason != "wording":
        return verdict.duplicate or verdict.reason in _ADDS
    found = verdict.details["difference"]
    passages = found["passage"], found["matched_passage"]
    if min(map(size_of, passages)) < _SHORT_BYTES:
        return False
    is_replaced = found["words"] and found["matched_words"]
    return not is_replaced or Indel.normalized_similarity(*passages) < _TEMPLATE
