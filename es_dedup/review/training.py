"""Training the classifier: TF-IDF and a linear support vector machine from scikit-learn."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from es_dedup.deduplication import deduplicate
from es_dedup.documents import Document
from es_dedup.errors import InputError, SettingsError
from es_dedup.judging.titles import normal_titles
from es_dedup.keys import starts_of
from es_dedup.methods.news.bags import bags
from es_dedup.methods.news.classifier import BUCKETS, Classifier, Terms
from es_dedup.methods.news.method import category_of
from es_dedup.records.intake import OnReject, Records
from es_dedup.results import Progress, Result, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.parallel import batched, default_workers, map_ahead
from es_dedup.text.normalise import normalise

MAX_CLASSES = 500
_MAX_WEIGHTS = 20_000_000  # 40 MB in the file
_SMALL_CORPUS = 1000  # below this many articles, even a word that comes once is worth a weight
_RELATED = 0.5  # articles that share more of either are not parted by the split

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class ClassScore:
    articles: int
    held_out: int
    precision: float | None  # None where there is nothing to count
    recall: float | None


@dataclass(frozen=True)
class Training:
    """What `train` returns. The scores are those of a fit without the held-out articles."""

    model: Classifier
    accuracy: float | None  # None if no article was held out
    held_out: int
    articles: int  # those that the model was fitted to
    classes: dict[str, ClassScore]
    duplicates: int  # left out, as are the rest
    unlabelled: int
    rejected: int

    def as_json(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name != "model"}
        return counts | {"classes": {name: asdict(each) for name, each in self.classes.items()}}


def train(
    records: Records,
    output: str | Path | None = None,
    settings: Settings | None = None,
    *,
    held_out: float = 0.2,
    seed: int = 0,
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Training:
    """Train a classifier for `news` on records with a category, and write it to `output`.

    Duplicates are removed first. A share of each class is held out to measure accuracy, and then
    the model is fitted to all. Further keyword arguments are settings, such as `category_field`.
    """
    if not find_spec("sklearn"):
        raise SettingsError(
            "Training needs the extra `train`. "
            "In es-dedup's source folder, run: pip install '.[train]'"
        )
    if not 0 <= held_out < 1:
        raise SettingsError(f"held_out must be at least 0 and below 1, such as 0.2; got {held_out}")
    if seed < 0:
        raise SettingsError(f"seed must not be negative; got {seed}")
    # The settings may name the very model that is about to be made.
    own = {"method": "news", "news": {"model": None, "across_classes": True}}
    settings = resolve(settings, changes).overridden(own)
    result = deduplicate(records, settings, on_reject=on_reject, progress=progress)
    articles, labels = _labelled(result)
    _check_classes(labels, settings.fields.category)

    terms = _terms(articles, settings, progress)
    is_held = _split(labels, _related(result, articles), held_out, seed)
    truth = [label for label, held in zip(labels, is_held, strict=True) if held]
    guesses: list[str] = []
    progress("Training", 0, 1 + bool(truth))
    if truth:
        trial = _fit(_select(terms, ~is_held), np.array(labels, object)[~is_held])
        guesses = trial.classify_terms(_select(terms, is_held))
        progress("Training", 1, 2)
    model = _fit(terms, np.array(labels, object))
    progress("Training", 1, 1 + bool(truth))
    if output is not None:
        model.save(output)

    right = Counter(label for label, guess in zip(truth, guesses, strict=True) if label == guess)
    tried, guessed = Counter(truth), Counter(guesses)
    classes = {
        name: ClassScore(
            count, tried[name], _ratio(right[name], guessed[name]), _ratio(right[name], tried[name])
        )
        for name, count in Counter(labels).most_common()
    }
    summary = result.summary
    return Training(
        model,
        accuracy=_ratio(right.total(), len(truth)),
        held_out=len(truth),
        articles=len(articles),
        classes=classes,
        duplicates=summary.duplicates,
        unlabelled=summary.kept - len(articles),
        rejected=summary.rejected,
    )


def _labelled(result: Result) -> tuple[list[Document], list[str]]:
    """The keepers that have a class, their own or else a duplicate's, and those classes."""
    inherited = {
        p.keeper.id: label for p in result.duplicates if (label := category_of(p.document))
    }
    pairs = [(d, category_of(d) or inherited.get(d.id, "")) for d in result.keepers()]
    return [d for d, label in pairs if label], [label for _, label in pairs if label]


def _check_classes(labels: Sequence[str], field: str) -> None:
    count = len(set(labels))
    if not 2 <= count <= MAX_CLASSES:
        raise InputError(
            f"training needs from 2 to {MAX_CLASSES} classes, and the field {field!r} holds "
            f"{count:,}. Name the field with the class in --category-field"
        )


def _terms(articles: Sequence[Document], settings: Settings, progress: Progress) -> Terms:
    noise = settings.options_of("news").model_dump()["title_noise"]

    def terms_of(chunk: list[Document]) -> Terms:
        titles = normal_titles([document.title for document in chunk], noise)
        bodies = normalise([document.text for document in chunk])
        return Terms.of(bags(titles), bags(bodies))

    chunks = batched(articles, 2000, lambda document: len(document.text), 128_000)
    parts, done = [], 0
    for part in map_ahead(terms_of, chunks, settings.workers or default_workers()):
        parts.append((part.owners + done, part.buckets, part.frequencies))
        done += part.size
        progress("Segmenting", part.size, len(articles))
    owners, buckets, frequencies = map(np.concatenate, zip(*parts, strict=True))
    return Terms(owners, buckets, frequencies, done)


def _related(result: Result, articles: Sequence[Document]) -> Flags:
    """Which articles share much with another, as an update or a templated report does."""
    related = {
        document.id
        for pair in result.close_calls
        if max(pair.score, pair.verdict.details.get("contains", 0)) > _RELATED
        for document in (pair.document, pair.keeper)
    }
    return np.array([article.id in related for article in articles])


def _split(labels: Sequence[str], related: Flags, share: float, seed: int) -> Flags:
    """Which articles are held out: `share` of each class, but never all and none of `related`."""
    wanted = {
        label: min(math.ceil(count * share), count - 1) for label, count in Counter(labels).items()
    }
    is_held = np.zeros(len(labels), bool)
    for position in np.random.default_rng(seed).permutation(np.flatnonzero(~related)).tolist():
        if wanted[labels[position]]:
            wanted[labels[position]] -= 1
            is_held[position] = True
    return is_held


def _select(terms: Terms, chosen: Flags) -> Terms:
    kept = chosen[terms.owners]
    owners = (np.cumsum(chosen) - 1)[terms.owners[kept]]
    return Terms(owners, terms.buckets[kept], terms.frequencies[kept], int(chosen.sum()))


def _fit(terms: Terms, labels: NDArray[np.object_]) -> Classifier:
    from scipy.sparse import csr_matrix
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    classes, targets = np.unique(labels, return_inverse=True)
    holders = np.bincount(terms.buckets, minlength=BUCKETS)
    commonest = np.argsort(-holders, kind="stable")[: _MAX_WEIGHTS // len(classes)]
    buckets = np.sort(commonest[holders[commonest] > (terms.size >= _SMALL_CORPUS)])
    if not len(buckets):
        raise InputError("the labelled articles have no words to learn from")
    idf = np.zeros(BUCKETS, np.float32)
    idf[buckets] = 1 + np.log((1 + terms.size) / (1 + np.minimum(holders[buckets], terms.size)))

    starts = starts_of(np.bincount(terms.owners, minlength=terms.size))
    matrix = csr_matrix((terms.tf_idf(idf), terms.buckets, starts), (terms.size, BUCKETS))
    matrix = matrix[:, buckets]
    matrix.sum_duplicates()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the held-out accuracy says more
        # The tolerance is LIBLINEAR's own default for the dual problem.
        machine = LinearSVC(dual=True, tol=0.1, random_state=0).fit(matrix, targets)
    weights, intercepts = machine.coef_.T, machine.intercept_
    if len(classes) == 2:  # one boundary serves both
        weights, intercepts = weights * [-1, 1], intercepts * [-1, 1]
    return Classifier(
        classes.tolist(),
        buckets.astype(np.int32),
        idf[buckets],
        np.ascontiguousarray(weights, np.float16),
        intercepts.astype(np.float32),
    )


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
