"""What the calling process holds of all the signed parts: a few numbers for each document."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Rejected
from es_dedup.engine.choosing import Signed
from es_dedup.engine.corpus import Corpus
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Flags
from es_dedup.engine.rounds import Keyed
from es_dedup.engine.signing import Columns, Part
from es_dedup.errors import InputError
from es_dedup.keys import Ints, KeyField, first_of_run
from es_dedup.records.intake import Intake, repeated_id

_MOST_DOCUMENTS = 2_000_000_000  # a position has 31 bits


def joined(parts: Sequence[Part], judge: Judge) -> tuple[Corpus, Signed, dict[KeyField, Keyed]]:
    sizes = [part.size for part in parts]
    if sum(sizes) > _MOST_DOCUMENTS:
        raise InputError(f"one run takes at most {_MOST_DOCUMENTS:,} documents")
    corpus = Corpus([part.documents for part in parts], sizes)
    corpus.number()
    counts, shares, keys = {}, {}, {}
    for field in judge.retrieval:
        counts[field] = _column(parts, lambda each: each.counts[field], np.int32)  # noqa: B023
        shares[field] = _column(parts, lambda each: each.shares[field], float)  # noqa: B023
        runs = zip((part.runs[field] for part in parts), accumulate(sizes, initial=0), strict=False)
        keys[field] = Keyed(list(runs), int(counts[field].sum(dtype=np.int64)))
    lengths = _column(parts, lambda each: each.lengths, np.int32)
    return corpus, Signed(corpus, lengths, counts, shares), keys


def turns_of(parts: Sequence[Part]) -> Ints | None:
    """The positions in the order of `Document.place`, or None if they are in it already."""
    ranks = _column(parts, lambda each: each.ranks, float)
    return None if (ranks[1:] <= ranks[:-1]).all() else np.argsort(-ranks, kind="stable")


def labels_of(parts: Sequence[Part]) -> NDArray[Any]:
    return _column(parts, lambda each: np.array(each.known_labels, object)[each.labels], object)


def check_ids(parts: Sequence[Part], corpus: Corpus, intake: Intake) -> tuple[Flags, bool]:
    """Reject the documents that repeat an id of their file. `parts` are the corpus's last.

    Returns which documents are left, and whether two files use one id.
    """
    is_left, ids = np.ones(len(corpus), bool), _column(parts, lambda each: each.ids, np.uint64)
    ids.sort()
    if (count := first_of_run(ids).sum()) == len(ids):
        return is_left, False
    placed = _column(parts, lambda each: each.ids ^ each.sources * np.uint64(3), np.uint64)
    is_first = first_of_run(placed[order := placed.argsort(kind="stable")])
    order += len(corpus) - len(ids)
    repeats = np.stack([order, order[is_first][is_first.cumsum() - 1]], axis=1)[~is_first]
    both = corpus.each(repeats[repeats[:, 0].argsort()].ravel().tolist())
    for document, earlier in zip(both, both, strict=True):
        if (document.id, document.source) == (earlier.id, earlier.source):
            is_left[document.arrival] = False
            error = repeated_id(document, earlier.source, earlier.line)
            intake.reject(Rejected(str(error), document.record))
    return is_left, bool(count < is_first.sum())


def _column(parts: Sequence[Part], pick: Callable[[Columns], Any], kind: type) -> NDArray[Any]:
    column: NDArray[Any] = np.empty(sum(part.size for part in parts), kind)
    start = 0
    for part in parts:
        column[start : (start := start + part.size)] = pick(part.columns.get())
    return column
