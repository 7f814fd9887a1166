"""What the methods for prose share: their keys, their score, and the way to a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from es_dedup.documents import Document
from es_dedup.judging.differences import Difference, Reader
from es_dedup.judging.edits import Edit
from es_dedup.judging.family import family_hashes
from es_dedup.judging.headlines import shows_other_exhibit, title_difference
from es_dedup.judging.score import Score, Scorer, exceeds
from es_dedup.judging.screen import FURNITURE_UNITS, may_reach
from es_dedup.judging.story import Story
from es_dedup.judging.titles import warns, without_noise
from es_dedup.judging.weighing import Weighed, weigh
from es_dedup.keys import Hashes
from es_dedup.methods.base import (
    Method,
    Options,
    Pairs,
    Retrieval,
    Verdict,
)
from es_dedup.support.caching import TextCache
from es_dedup.text import signatures
from es_dedup.text.normalise import normalise
from es_dedup.text.words import Segmenter

RETRIEVAL = Retrieval(common=8, candidates=8, probes=10, for_stories=3)
EQUAL = Verdict(1.0, True, "equal")

_FEW_SLICES = 16  # less than a sentence or two
_STORY_CHARACTERS = 200_000  # each takes some 40 bytes
_MOST_SHOWN, _SHOWN_CHARACTERS = 50, 200


class ProseOptions(Options):
    slice_words: Annotated[int, Field(ge=1, le=20)] = 3
    dictionaries: list[Path] = Field(default_factory=list)
    stop_words: list[Path] = Field(default_factory=list)


OptionsT = TypeVar("OptionsT", bound=ProseOptions)


class Prose(Method[OptionsT]):
    has_families = True
    title_noise: Sequence[str] = ()

    def __init__(self, threshold: float, options: OptionsT) -> None:
        super().__init__(threshold, options)
        self.scorer = Scorer(
            Segmenter(options.dictionaries, options.stop_words), options.slice_words
        )
        self._stories: TextCache[Story] = TextCache(
            lambda texts: list(map(Story, texts)), _STORY_CHARACTERS
        )
        # A family's first members are asked for again by each batch that meets it.
        self._family_keys: TextCache[Hashes] = TextCache(self._hash_families)
        self._headlines: TextCache[tuple[str, str]] = TextCache(self._clean_titles)

    @property
    def least_score(self) -> float:
        """No pair with a lower score is a duplicate."""
        return self.threshold

    def key_settings(self) -> dict[str, Any]:
        return dict(signatures.SETTINGS)

    def family_keys(self, document: Document) -> Hashes:
        return self._family_keys[whole(document)]

    def prepare(self, documents: Sequence[Document]) -> None:
        self.scorer.prepare(document.text for document in documents)
        self._headlines.fill(document.title for document in documents)

    def screen(self, pairs: Pairs) -> list[bool]:
        if not (self.least_score and pairs):
            return super().screen(pairs)
        texts = [(document.text, keeper.text) for document, keeper in pairs]
        run = min(self.options.slice_words, 3)
        return may_reach(texts, self.least_score, run)

    def worth_showing(self, verdict: Verdict) -> bool:
        if verdict.reason == "few_words":
            return False
        return verdict.reason == "contains" or super().worth_showing(verdict)

    def score(self, document: Document, keeper: Document, threshold: float) -> Score:
        """Without the document's furniture, if that is all that keeps it under the threshold."""
        score = self.scorer.score(document.text, keeper.text)
        if exceeds(score.value, threshold) or not score.value:
            return score
        own = self._stories[document.text]
        if (threshold - score.value) * len(own) > FURNITURE_UNITS or 1 not in own.furniture:
            return score
        bare = self.scorer.score(own.bare, keeper.text)
        return bare if exceeds(bare.value, threshold) else score

    def verdict(
        self, document: Document, keeper: Document, score: Score, threshold: float
    ) -> Verdict:
        details: dict[str, Any] = {"contains": round(score.contains, 4)}
        if not exceeds(score.value, threshold):
            holds_it = (
                exceeds(score.contains, threshold)
                and self._stories[keeper.text].size > 2 * _FEW_SLICES
            )
            return Verdict(
                score.value, False, "contains" if holds_it else "below_threshold", details
            )
        if score.slices < _FEW_SLICES and not exceeds(score.contains, threshold):
            return Verdict(score.value, False, "few_words", details)
        weighed = self._weigh(document, keeper, all_of_them=False)
        if weighed.telling:
            return Verdict(score.value, False, weighed.telling[0].kind, details, variant=True)
        if score.equal:
            return EQUAL
        details["differences"] = self._as_json(document, keeper, weighed)
        return Verdict(score.value, True, "overlap", details, reworded=weighed.is_reworded)

    def explain(self, document: Document, keeper: Document, verdict: Verdict) -> Mapping[str, Any]:
        if not verdict.variant:
            return verdict.details
        weighed = self._weigh(document, keeper, all_of_them=True)
        return {**verdict.details, "differences": self._as_json(document, keeper, weighed)}

    def kinship(self, pairs: Pairs) -> list[float]:
        from es_dedup.judging import versions  # only stories need it

        self._headlines.fill(each.title for pair in pairs for each in pair)
        return versions.closeness(pairs, self._headlines.__getitem__, self._stories.__getitem__)

    def _weigh(self, document: Document, keeper: Document, *, all_of_them: bool) -> Weighed:
        own, other = self._stories[document.text], self._stories[keeper.text]
        differences = self._differences(document, keeper, own, other)
        return weigh(differences, own, other, all_of_them=all_of_them)

    def _differences(
        self, document: Document, keeper: Document, own: Story, other: Story
    ) -> Iterator[Difference]:
        """The cheapest to find come first."""
        given = document.title, keeper.title
        is_retitled = given[0] != given[1]
        if is_retitled:
            (title, normal), (rival, other_normal) = map(self._headlines.__getitem__, given)
            if warns(normal, other_normal):
                yield Difference(Edit("correction", given))
            is_retitled = all(given) and normal != other_normal
        if is_retitled and shows_other_exhibit(*given, own, other):
            yield Difference(Edit("picture", given))
            is_retitled = False
        if document.text != keeper.text:
            optional = self.scorer.segmenter.own_stop_words
            yield from Reader(own, other, optional, given).figure_first()
        if is_retitled and (found := title_difference(title, rival, own, other)):
            yield found

    def _hash_families(self, wholes: list[str]) -> list[Hashes]:
        parts = (each.split("\0", 1) for each in wholes)
        return [family_hashes(self._stories[text], title) for title, text in parts]

    def _clean_titles(self, given: list[str]) -> list[tuple[str, str]]:
        """Each without its noise, and that normalised."""
        titles = [without_noise(title, self.title_noise) for title in given]
        return list(zip(titles, normalise(titles).texts(), strict=True))

    def _as_json(
        self, document: Document, keeper: Document, weighed: Weighed
    ) -> list[dict[str, Any]]:
        """Those that tell come first. One with no place in the texts is in a title or in markup."""
        own, other = self._stories[document.text], self._stories[keeper.text]
        others = [each for each in weighed.others if each.kind not in ("form", "cut")]
        rows = []
        for number, found in enumerate([*weighed.telling, *others][:_MOST_SHOWN]):
            is_placed = found.own.stop or found.other.stop
            texts = (
                (own.plain[found.own], other.plain[found.other]) if is_placed else found.edit.words
            )
            text, rival = (each[:_SHOWN_CHARACTERS] for each in texts or ("", ""))
            after = own.plain[max(found.own.start - 8, 0) : found.own.start]
            row = {"rule": found.kind, "text": text, "keeper": rival, "after": after}
            places = {"at": own.place(found.own), "keeper_at": other.place(found.other)}
            rows.append(
                row | {"harmless": number >= len(weighed.telling)} | (places if is_placed else {})
            )
        return rows


def whole(document: Document) -> str:
    """Its title and its text, as one key for a cache."""
    return document.title.replace("\0", "\1") + "\0" + document.text
