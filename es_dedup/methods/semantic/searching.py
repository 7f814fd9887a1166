"""Answering one query from its candidates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.methods.base import Verdict
from es_dedup.methods.semantic.alignment import (
    Passages,
    closest_passages,
    least_covered,
    pair_documents,
)
from es_dedup.methods.semantic.embedding import Outline
from es_dedup.methods.semantic.ranking import CLOSELY_RANKED, relevance
from es_dedup.methods.semantic.screening import check_stage, screening_stage
from es_dedup.methods.semantic.vectors import Embedded, unit
from es_dedup.support.caching import cached_property

if TYPE_CHECKING:
    from es_dedup.methods.semantic.method import Semantic

UNMATCHED = ("below_threshold", "other_section", "screened_out")  # why a document is only near
_MOST_JUDGED = 10  # beyond the best, as the query may be a duplicate of one of them


class Search:
    """A candidate is named by its number in `candidates`, which come in a rough order."""

    def __init__(self, method: "Semantic", query: Document, candidates: Sequence[Document]) -> None:
        self._method, self._query, self._candidates = method, query, candidates
        self._section_vectors = unit(Embedded.unpack(query.payload).section_vectors)
        self._pairings = pair_documents(query, candidates)
        self._matches = set(self._pass_stages())

    def best(self, top: int) -> list[tuple[Document, Verdict]]:
        """Half of `top` goes to the best documents, and the rest to further matches.

        So a document that ranks high is never hidden by the threshold, nor a match by its rank.
        One that the query is a duplicate of comes first.
        """
        ranked, half = self._ranked(), (top + 1) // 2
        if len(self._matches) == self._method.options.max_results:
            ranked = [number for number in ranked if number in self._matches]
        verdict, least = cache(self._verdict), self._method.removal_threshold
        close = [n for n in ranked if least_covered(self._pairings[n]) >= least]
        copied = {number for number in close[: half + _MOST_JUDGED] if verdict(number).duplicate}
        ranked.sort(key=lambda number: number not in copied)
        matches = [number for number in ranked if number in self._matches]
        chosen = {*ranked[:half], *matches[: top - half]}
        return [
            self._shown(self._candidates[number], verdict(number), place)
            for place, number in enumerate(ranked, 1)
            if number in chosen
        ]

    @cached_property
    def _own(self) -> tuple[Outline, Passages]:
        return self._method.embedder.outline(self._query), self._method.passages(self._query)

    def _verdict(self, number: int) -> Verdict:
        return self._match(number) if number in self._matches else self._near(number)

    def _shown(self, found: Document, verdict: Verdict, place: int) -> tuple[Document, Verdict]:
        details = {"rank": place, **verdict.details, "passages": self._passages(found)}
        return found, replace(verdict, details=details)

    def _pass_stages(self) -> list[int]:
        method, options = self._method, self._method.options
        cosines = [{p.own.tag: p.cosine for p in own if p.other} for own in self._pairings]
        tags = [pairing.own.tag for pairing in self._pairings[0]]
        screen_tags = [tag for tag in method.screen_tags if tag in tags] or tags
        listed = screening_stage(cosines, screen_tags, method.screen_threshold, options.list_size)
        return check_stage(cosines, listed, tags, method.threshold, options.max_results)

    def _ranked(self) -> list[int]:
        numbers = range(len(self._candidates))
        if len(numbers) == 1:
            return [0]
        first = sorted({*numbers[:CLOSELY_RANKED], *self._matches}, key=self._place)
        read = [self._query, *(self._candidates[number] for number in first)]
        own, *others = self._method.embedder.with_terms(read)
        order = np.argsort(-relevance(own, others), kind="stable").tolist()
        return list(dict.fromkeys([*(first[at] for at in order), *numbers]))

    def _place(self, number: int) -> Any:
        return self._candidates[number].place

    def _match(self, number: int) -> Verdict:
        """The score is the cosine of the closest section."""
        verdict = self._method.judge(self._query, self._candidates[number])
        best = max(self._pairings[number], key=lambda pairing: pairing.cosine)
        reason = verdict.reason if verdict.duplicate or verdict.variant else "section"
        details = {"section": best.own.tag, **verdict.details}
        return replace(verdict, score=best.cosine, reason=reason, details=details)

    def _near(self, number: int) -> Verdict:
        """The score is the cosine of the closest two sections, whatever their tags."""
        other = Embedded.unpack(self._candidates[number].payload)
        closest = float((self._section_vectors @ unit(other.section_vectors).T).max())
        score, threshold = min(max(closest, 0.0), 1.0), self._method.threshold
        if any(pairing.cosine >= threshold for pairing in self._pairings[number]):
            return Verdict(score, False, "screened_out")
        return Verdict(score, False, "other_section" if score >= threshold else "below_threshold")

    def _passages(self, candidate: Document) -> list[dict[str, Any]]:
        """Each of the query's passages that has a counterpart there; or else the closest one."""
        method, (own, passages) = self._method, self._own
        other = method.embedder.outline(candidate)
        closest = list(closest_passages(passages, method.passages(candidate)))
        best = max(cosine for _, cosine in closest)
        return [
            {
                "tag": own.tag_of(number),
                "text": own.passages[number],
                "source_tag": other.tag_of(found),
                "source_text": other.passages[found],
                "score": round(cosine, 4),
                "matches": cosine >= method.passage_threshold,
            }
            for number, (found, cosine) in enumerate(closest)
            if cosine >= min(method.passage_threshold, best)
        ]
