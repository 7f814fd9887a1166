"""How well a method does on labelled pairs, at each threshold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.batch import Batch, decide
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError, SettingsError
from es_dedup.keys import Keys, mix
from es_dedup.methods.base import Verdict
from es_dedup.records.intake import Intake, Records
from es_dedup.results import Pair, Progress, no_progress, verdict_json
from es_dedup.review.decided import decided_pairs, holds_decisions, quoted_pairs
from es_dedup.review.labelled import Labelled, Pairs, labelled_pairs, pair_rows
from es_dedup.settings import Settings, resolve
from es_dedup.support.parallel import batched

THRESHOLDS = (0.1, 0.2, *(step / 20 for step in range(6, 21)))
_HIGH_COSINES = (0.92, 0.94, 0.96, 0.97, 0.98, 0.99)  # where many models put all related texts
REMOVAL_COST = 5.0  # a wrong removal, in misses
_FEW_PAIRS = 30  # of one label
_CHUNK_PAIRS, _CHUNK_CHARACTERS = 1000, 500_000  # stays in a method's caches for all thresholds


class Tally(NamedTuple):
    """What `deduplicate` does to the pairs at one threshold. A ratio of nothing is None."""

    threshold: float
    found: int  # labelled as duplicates, and removed
    wrongly_removed: int
    missed: int

    @property
    def precision(self) -> float | None:
        return _ratio(self.found, self.wrongly_removed)

    @property
    def recall(self) -> float | None:
        return _ratio(self.found, self.missed)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.found, self.wrongly_removed + self.missed)

    def as_json(self) -> dict[str, Any]:
        ratios = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        return self._asdict() | {name: value and round(value, 4) for name, value in ratios.items()}


class Mistake(NamedTuple):
    name: str  # the labelled pair's id, or where it stands
    pair: Pair

    def as_json(self) -> dict[str, Any]:
        texts = {"keeper_text": self.pair.keeper.text, "text": self.pair.document.text}
        return {"pair": self.name, **verdict_json(self.pair.verdict), **texts}


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns."""

    method: str
    pairs: int
    duplicates: int  # pairs labelled so
    tallies: list[Tally]  # by ascending threshold
    current: Tally  # at the threshold of the settings
    recommended: Tally | None  # None where the pairs support no threshold
    advice: str
    mistakes_at: float  # the threshold that was given, else the recommended one
    wrong_removals: list[Mistake]  # the highest scores first
    misses: list[Mistake]  # the lowest scores first

    def as_json(self, top: int | None = None) -> dict[str, Any]:
        return {
            "method": self.method,
            "pairs": self.pairs,
            "duplicates": self.duplicates,
            **self.current.as_json(),
            "recommended": self.recommended.threshold if self.recommended else None,
            "advice": self.advice,
            "thresholds": [tally.as_json() for tally in self.tallies],
            "mistakes_at": self.mistakes_at,
            "wrong_removals": [mistake.as_json() for mistake in self.wrong_removals[:top]],
            "misses": [mistake.as_json() for mistake in self.misses[:top]],
        }


def evaluate(
    pairs: Pairs,
    settings: Settings | None = None,
    *,
    documents: Records | None = None,
    cutoff: float | None = None,
    columns: Mapping[str, str] | None = None,
    thresholds: Iterable[float] | None = None,
    removal_cost: float = REMOVAL_COST,
    progress: Progress = no_progress,
    **changes: Any,
) -> Evaluation:
    """Deduplicate each pair on its own at each threshold, and count the mistakes.

    Graded labels from `cutoff` up are duplicates. `columns` names those for "a", "b" and "label".
    `pairs` may be decisions instead, on `documents` or on the texts in their own rows.
    The recommended threshold has the fewest mistakes; a wrong removal counts `removal_cost` times.
    """
    settings = resolve(settings, changes)
    if thresholds is None:
        thresholds = THRESHOLDS + _HIGH_COSINES * bool(settings.vector_field)
    tried = {settings.overridden({"threshold": each}).threshold or 0.0 for each in thresholds}
    if not 0 < removal_cost < math.inf:
        raise SettingsError(f"the cost of a wrong removal must be above 0; got {removal_cost}")
    if cutoff is not None and not math.isfinite(cutoff):
        raise SettingsError(f"the cutoff must be a number; got {cutoff}")
    if documents is not None:
        labelled = decided_pairs(pairs, documents, settings)
    else:
        rows = list(pair_rows(pairs, columns or {}))
        if rows and holds_decisions(rows[0]):
            labelled = quoted_pairs(rows)
        else:
            labelled = list(labelled_pairs(rows, settings, cutoff, columns or {}))
    if not labelled:
        raise InputError("there are no pairs to evaluate")
    judge = Judge(settings)
    intake = Intake(settings, judge.method)
    for arrival, document in enumerate(intake.numbered(_documents(labelled), distinct_ids=False)):
        document.arrival = arrival
    intake.require_named()

    judges = {each: judge.at(each) for each in sorted({*tried, judge.threshold})}
    removed: dict[float, list[bool]] = {threshold: [] for threshold in judges}
    empty: list[bool] = []
    for chunk in batched(labelled, _CHUNK_PAIRS, _characters, _CHUNK_CHARACTERS):
        for threshold, each in judges.items():
            batch = _signed_apart(each, chunk)
            decisions = decide(each, batch)
            gone = {at // 2 for at, (_, verdict) in decisions.items() if verdict.duplicate}
            removed[threshold] += [number in gone for number in range(len(chunk))]
        is_empty = batch.is_empty()
        empty += (is_empty[::2] | is_empty[1::2]).tolist()
        progress("Evaluating", len(chunk), len(labelled))

    labels = np.array([pair.duplicate for pair in labelled])
    tallies = {each: _tally(each, labels, np.array(removed[each])) for each in judges}
    current, duplicates = tallies[judge.threshold], int(labels.sum())
    distinct = len(labels) - duplicates
    recommended, advice = _recommend(list(tallies.values()), current, distinct, removal_cost)
    at = (recommended if recommended and settings.threshold is None else current).threshold
    mistakes = [
        _mistake(judges[at], labelled[number], empty[number])
        for number in np.flatnonzero(labels != removed[at])
    ]
    mistakes.sort(key=lambda mistake: mistake.pair.score)
    return Evaluation(
        settings.method_name,
        len(labelled),
        duplicates,
        list(tallies.values()),
        current,
        recommended,
        advice,
        at,
        wrong_removals=[each for each in reversed(mistakes) if each.pair.verdict.duplicate],
        misses=[each for each in mistakes if not each.pair.verdict.duplicate],
    )


def _signed_apart(judge: Judge, pairs: Sequence[Labelled]) -> Batch:
    """With each pair's keys salted, so that in the engine a document meets only its partner."""
    documents = _documents(pairs)
    salts = mix(np.arange(len(documents)) // 2)

    def salted(keys: Keys) -> Keys:
        owners = keys.owners(np.arange(len(keys.values)))
        return Keys.of(owners, keys.values ^ salts[owners], len(keys), keys.share)

    batch = Batch()
    batch.add(documents, [(field, salted(keys)) for field, keys in judge.sign(documents).items()])
    return batch


def _mistake(judge: Judge, pair: Labelled, empty: bool) -> Mistake:
    keeper, document = sorted(_documents([pair]), key=lambda each: each.place)
    verdict = Verdict(0.0, False, "empty") if empty else judge.explain(document, keeper)
    if verdict.duplicate and pair.duplicate:  # missed all the same
        verdict = replace(verdict, duplicate=False, reason="no_candidate")
    return Mistake(pair.name, Pair(document, keeper, verdict))


def _tally(threshold: float, labels: Any, removed: Any) -> Tally:
    cases = (labels & removed, ~labels & removed, labels & ~removed)
    return Tally(threshold, *(int(case.sum()) for case in cases))


def _recommend(
    tallies: list[Tally], current: Tally, distinct: int, removal_cost: float
) -> tuple[Tally | None, str]:
    duplicates = current.found + current.missed
    if not (duplicates and distinct):
        return None, "No threshold is recommended: that takes both duplicates and distinct pairs."

    def cost(tally: Tally) -> float:
        return removal_cost * tally.wrongly_removed + tally.missed

    least = min(map(cost, tallies))
    weighing = f"counting a wrong removal as {removal_cost:g} misses"
    if least >= duplicates:
        return None, (
            f"No threshold is recommended: {weighing}, none does better than removing nothing. "
            "Another method may suit these pairs."
        )
    best = [tally for tally in tallies if cost(tally) == least]
    # Of equally good ones, the middle one is farthest from the mistakes on either side. Where the
    # pairs show none below, nothing says how low is safe.
    chosen = current if current in best else best[-1 if tallies[0] in best else len(best) // 2]
    advice = f"Recommended threshold: {chosen.threshold:g}, {weighing}."
    if chosen.found < chosen.missed:
        advice += " It misses most of the duplicates, so another method may suit these pairs."
    if (fewest := min(duplicates, distinct)) < _FEW_PAIRS:
        advice += f" This is rough: one of the labels has only {fewest} pair{'s' * (fewest > 1)}."
    return chosen, advice


def _documents(pairs: Sequence[Labelled]) -> list[Document]:
    return [document for pair in pairs for document in (pair.first, pair.second)]


def _characters(pair: Labelled) -> int:
    return len(pair.first.text) + len(pair.second.text)


def _ratio(right: int, wrong: int) -> float | None:
    return right / (right + wrong) if right + wrong else None
