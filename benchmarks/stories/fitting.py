"""Fits the model of es_dedup/judging/versions.py, and tests it on pairs left out."""

from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.svm import SVC

from benchmarks.planting import Record
from benchmarks.reposts import LABELS
from benchmarks.stories.pairs import groups_of, share_a_story
from es_dedup.judging import versions
from es_dedup.judging.evidence import WORD_SLOTS, Evidence
from es_dedup.judging.titles import normal_titles

_COST = 4  # of a version on the wrong side of the margin
_DISTINCT, _UNTITLED = 1.5, 0.5  # what such a pair weighs; each is seen again without its titles
_WORDS = 0.2  # what the titles' words weigh, beside the evidence
_LEAST_GROUPS = 5  # a word of fewer templates and events has no weight
_FOLDS = 5


def fit(pairs: Sequence[Record], groups: NDArray[np.int64]) -> versions.Model:
    records = [pair[side] for pair in pairs for side in ("first", "second")]
    titles = normal_titles([each["title"] for each in records]).texts()
    sides = [(title, each["text"]) for title, each in zip(titles, records, strict=True)]
    sides += [("", text) for _, text in sides]
    evidence = Evidence.of(list(map(versions.sides, sides[::2], sides[1::2])))
    titled = evidence.rows()[: len(pairs)]
    mean, spread = titled.mean(0), titled.std(0)
    rows = versions.scaled(evidence.rows(), mean, spread)

    seen = np.unique([evidence.words, groups[evidence.owners]], axis=1)[0]
    is_common = np.bincount(seen, minlength=WORD_SLOTS) >= _LEAST_GROUPS
    weights = evidence.weights * is_common[evidence.words]
    words = csr_array((weights, (evidence.owners, evidence.words)), (len(rows), WORD_SLOTS))

    is_one = np.array([pair["label"] != "distinct" for pair in pairs])
    costs = np.outer([1, _UNTITLED], np.where(is_one, 1, _DISTINCT)).ravel()
    kernel = versions.nearness(rows, rows) + _WORDS * (words @ words.T).toarray()
    machine = SVC(C=_COST, kernel="precomputed").fit(kernel, np.tile(is_one, 2), costs)
    chosen, votes = machine.support_, machine.dual_coef_[0]
    by_word = _WORDS * words[chosen].T @ votes
    return versions.Model(mean, spread, rows[chosen], votes, by_word, machine.intercept_)


def save(pairs: Sequence[Record]) -> None:
    model = fit(pairs, np.array(groups_of(pairs)))
    np.savez_compressed(versions.MODEL, **{k: np.float16(v) for k, v in model._asdict().items()})


def cross_validate(pairs: Sequence[Record]) -> None:
    """Only pairs that were drawn by chance are counted."""
    groups = np.array(groups_of(pairs))
    corpora, labels, drawn = (np.array([p[k] for p in pairs]) for k in ("corpus", "label", "drawn"))
    print(f"| Left out | {' | '.join(LABELS)} |\n|---|---|---|---|")
    for name, parts in (("Templates and events", _folds(groups)), ("A corpus", corpora)):
        joined = np.zeros((2, len(pairs)), bool)
        for part in np.unique(parts):
            rest = np.flatnonzero(parts != part)
            model = fit([pairs[n] for n in rest], groups[rest])
            with patch.object(versions, "fitted", return_value=model):
                for n in np.flatnonzero((parts == part) & (drawn == "by chance")):
                    both = pairs[n]["first"], pairs[n]["second"]
                    joined[:, n] = share_a_story(*both), share_a_story(*(e["text"] for e in both))
        for note, row in zip(("", ", with no titles"), joined, strict=True):
            found = (row[(labels == label) & (drawn == "by chance")] for label in LABELS)
            cells = (f"{each.sum()} of {len(each)} ({each.mean():.1%})" for each in found)
            print(f"| {name}{note} | {' | '.join(cells)} |")


def _folds(groups: NDArray[np.int64]) -> NDArray[np.int64]:
    sizes, folds = np.bincount(groups), np.full(len(groups), -1)
    for group in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
        folds[groups == group] = np.bincount(folds[folds >= 0], minlength=_FOLDS).argmin()
    return folds
