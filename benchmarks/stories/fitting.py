"""Fits the model of es_dedup/judging/versions.py, and tests it on pairs left out."""

from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds
from sklearn.svm import SVC

from benchmarks.planting import Record
from benchmarks.reposts import LABELS
from benchmarks.stories.pairs import groups_of, share_a_story
from es_dedup.judging import versions
from es_dedup.judging.evidence import Evidence
from es_dedup.judging.tally import LISTS, SLOTS
from es_dedup.judging.titles import normal_titles

_COST = 2  # of a version on the wrong side of the margin
_DISTINCT, _UNTITLED = 1.5, 0.5  # what such a pair weighs; each is seen again without its titles
_TITLES = 0.4  # what the titles' words weigh, beside the evidence
_LEAST_GROUPS = 5  # a word of fewer templates and events has no weight
_TOPICS = 48
_STEPS = {"words": 1024, "vectors": 64, "topics": 256}  # in 1, as the model is saved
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

    slots, words = _words(evidence, np.tile(groups, 2))
    by_topic = svds(words[: len(pairs)], _TOPICS, random_state=0)[2].T
    topics, in_titles = versions.unit(words @ by_topic), words * (slots < SLOTS)
    kernel = versions.nearness(rows, topics, rows, topics)
    kernel += _TITLES * (in_titles @ in_titles.T).toarray()

    is_one = np.array([pair["label"] != "distinct" for pair in pairs])
    costs = np.outer([1, _UNTITLED], np.where(is_one, 1, _DISTINCT)).ravel()
    machine = SVC(C=_COST, kernel="precomputed").fit(kernel, np.tile(is_one, 2), costs)
    chosen, votes = machine.support_, machine.dual_coef_[0]
    table = np.column_stack([by_topic, _TITLES * in_titles.tocsr()[chosen].T @ votes])
    places = np.zeros(LISTS * SLOTS, np.uint16)
    places[slots] = 1 + np.arange(len(slots))
    table = np.pad(table, [(1, 0), (0, 0)]).astype(np.float32)
    return versions.Model(
        mean, spread, places, table, rows[chosen], topics[chosen], votes, machine.intercept_
    )


def _words(evidence: Evidence, groups: NDArray[np.int64]) -> tuple[NDArray[np.int64], csr_array]:
    """The slots of the common words, and each pair's weights for them, as in `Evidence.summed`."""
    slots = evidence.words.astype(np.int64)
    owners = np.arange(len(groups)).repeat(np.diff(evidence.starts))
    lists = owners * LISTS + slots // SLOTS
    weights = 1 / np.sqrt(1 + np.bincount(lists)[lists])
    seen = np.unique(groups[owners] << 16 | slots) & 0xFFFF
    common = np.flatnonzero(np.bincount(seen) >= _LEAST_GROUPS)
    return common, csr_array((weights, (owners, slots)))[:, common]


def save(pairs: Sequence[Record]) -> None:
    model = fit(pairs, np.array(groups_of(pairs)))
    # Few bits are enough, and make the file small.
    short = {name: np.float16(each) for name, each in model._asdict().items() if name != "places"}
    short |= {name: np.float16(np.round(short[name] * n) / n) for name, n in _STEPS.items()}
    np.savez_compressed(versions.MODEL, places=model.places, **short)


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
