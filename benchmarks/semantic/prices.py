"""Fits the weights of `es_dedup.methods.semantic.prices`, and cross-validates them.

The third that `removals` sets aside is never read here.
"""

import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from benchmarks.reposts import is_aside
from benchmarks.semantic.shared import records, signed
from es_dedup.keys import keys_for
from es_dedup.methods.semantic.alignment import least_covered, pair_documents
from es_dedup.methods.semantic.asking import are_queries, asked
from es_dedup.methods.semantic.edits import Edits
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.prices import LEAST_ODDS, WEIGHTS, Common, Edit, Prices
from es_dedup.methods.semantic.wording import FEW_BYTES, Wording
from es_dedup.text.normalise import normalise

_FOLDS, _STEPS, _RATE = 10, 600, 1.0
_PENALTY = 1.0  # on the square of each weight
_SEEN = 2  # an edit that is not slight is priced only if so many equal pairs have it


class Example(NamedTuple):
    edits: list[Edit]
    common: Common
    is_same: bool
    fold: int


def examples(pairs, settings):
    """The pairs that only their edits can still keep apart."""
    method, batch = signed(settings, [pair[side] for pair in pairs for side in "ab"])
    likeness, documents = Wording(method.vectors).likeness, batch.documents
    for pair, keeper, document in zip(pairs, documents[::2], documents[1::2], strict=True):
        texts = normalise(given := (pair["b"], pair["a"])).texts()
        if not are_queries(given, texts) or min(map(size_of, texts)) < FEW_BYTES:
            continue
        cosine, found = (
            least_covered(*pair_documents(document, [keeper])),
            Edits(*map(asked, texts)),
        )
        if cosine < method.removal_threshold or found.conflict(*texts):
            continue
        if all(edit.features for edit in found.listed(likeness)):
            fold = zlib.crc32(pair["a"][::-1].encode()) % _FOLDS
            common = Common(cosine, found.shared_bytes)
            yield Example(found.listed(likeness), common, pair["label"] == 1, fold)


def fit(given: list[Example]) -> Prices:
    """By AdaGrad, on the likelihood of the labels."""
    edits = [edit for example in given for edit in example.edits]
    pair_of = np.repeat(np.arange(len(given)), [len(example.edits) for example in given])
    edit_of = np.repeat(np.arange(len(edits)), [len(edit.features) for edit in edits])
    hashes = keys_for(feature for edit in edits for feature in edit.features)
    keys, slots = np.unique(hashes, return_inverse=True)
    labels = np.array([example.is_same for example in given])
    measures = np.array([example.common.measures for example in given])
    size = measures.shape[1]
    values, squares = np.zeros(size + len(keys)), np.ones(size + len(keys))
    for _ in range(_STEPS):
        factors, weights = values[:size], values[size:]
        sums = np.bincount(edit_of, weights[slots])
        costs = np.bincount(pair_of, np.logaddexp(0, sums), len(given))
        errors = _logistic(measures @ factors - costs) - labels
        by_weight = np.bincount(slots, (errors[pair_of] * _logistic(sums))[edit_of])
        gradient = np.r_[errors @ measures, _PENALTY * weights - by_weight]
        squares += gradient**2
        values -= _RATE * gradient / np.sqrt(squares)
    seen = Counter(edit.features[0] for each in given if each.is_same for edit in each.edits)
    harmless = keys_for(name for name, count in seen.items() if count >= _SEEN)
    weights = dict(zip(keys.tolist(), values[size:].tolist(), strict=True))
    return Prices(weights, frozenset(harmless.tolist()), values[:size].tolist())


def _logistic(odds):
    return 0.5 + 0.5 * np.tanh(odds / 2)


def prices(arguments, settings):
    pairs = [pair for pair in records(arguments.corpora[0]) if not is_aside(pair["a"])]
    given = list(examples(pairs, settings))
    fit(given).save(WEIGHTS)

    without = [fit([each for each in given if each.fold != fold]) for fold in range(_FOLDS)]
    odds = np.array([without[each.fold].log_odds(each.edits, each.common) for each in given])
    labels, same = np.array([each.is_same for each in given]), sum(p["label"] for p in pairs)
    for least in LEAST_ODDS + np.array([-0.6, -0.3, 0, 0.3, 0.6]):
        gone = labels[odds >= least]
        print(f"cross-validated, from {least:.1f}: P {gone.mean():.3f} R {gone.sum() / same:.3f}")
