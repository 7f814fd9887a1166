"""A trained linear classifier of articles, and its file. Both need only NumPy."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from es_dedup.errors import SettingsError
from es_dedup.keys import Ints
from es_dedup.methods.news.bags import Bags

KIND, FORMAT = "es-dedup news classifier", 1
BUCKETS = 1 << 20  # words are hashed into these, so the file holds none of the articles' text

Floats = NDArray[np.float32]

_TITLE_WEIGHT = 2.0
_CELLS = 1 << 22  # products held at a time while classifying


class Terms(NamedTuple):
    """The k terms of `size` articles, article by article. A bucket may come twice in one."""

    owners: Ints  # (k,)
    buckets: Ints  # (k,)
    frequencies: Floats  # (k,) damped
    size: int

    @classmethod
    def of(cls, titles: Bags, bodies: Bags) -> Self:
        owners = np.concatenate([titles.owners, bodies.owners])
        words = np.concatenate([titles.words, bodies.words])
        frequencies = 1 + np.log(np.concatenate([titles.counts, bodies.counts]), dtype=np.float32)
        frequencies[: len(titles.owners)] *= _TITLE_WEIGHT
        order = np.argsort(owners, kind="stable")
        buckets = (words[order] & np.uint64(BUCKETS - 1)).astype(np.int64)
        return cls(owners[order], buckets, frequencies[order], bodies.size)

    def tf_idf(self, idf: Floats) -> Floats:
        """Each term's value, given each bucket's IDF. An article's values have unit length."""
        values = self.frequencies * idf[self.buckets]
        lengths = np.sqrt(np.bincount(self.owners, values**2, self.size))
        return np.asarray(values / np.maximum(lengths, 1e-9)[self.owners], np.float32)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Weights of f buckets for c classes."""

    classes: Sequence[str]  # (c,)
    buckets: NDArray[np.int32]  # (f,)
    idf: Floats  # (f,)
    weights: NDArray[np.float16]  # (f, c)
    intercepts: Floats  # (c,)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model file: arrays and JSON in a zip archive. Nothing in it is executed."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise SettingsError(f"cannot read the model {path}: {error.strerror}") from None
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
                header = json.loads(arrays["header"].tobytes())
                if header["kind"] == KIND and header["format"] != FORMAT:
                    raise SettingsError(_other_format(path, header["format"]))
                model = cls(header["classes"], *(arrays[name] for name in _ARRAYS))
            if header["kind"] == KIND and model._is_sound():
                return model
        except SettingsError:
            raise
        except _DAMAGE:
            pass
        raise SettingsError(f"{path} is damaged, or is not a model from `es-dedup train`")

    def save(self, path: str | Path) -> None:
        from es_dedup.files import atomic_output

        buffer = io.BytesIO()  # the output may be a pipe, in which a zip archive cannot seek
        np.savez(buffer, allow_pickle=False, **self._contents())
        with atomic_output(path) as file:
            file.write(buffer.getbuffer())

    @cached_property
    def digest(self) -> str:
        """What an index remembers the model by."""
        digest = hashlib.sha256()
        for array in self._contents().values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def classify(self, titles: Bags, bodies: Bags) -> list[str]:
        return self.classify_terms(Terms.of(titles, bodies))

    def classify_terms(self, terms: Terms) -> list[str]:
        """Each article's class; none for one without a word that the model knows."""
        idf, rows, weights = self._tables
        values = terms.tf_idf(idf)
        known = np.flatnonzero(values)
        scores = np.tile(self.intercepts, (terms.size, 1))
        step = max(_CELLS // len(self.classes), 1)
        for start in range(0, len(known), step):
            some = known[start : start + step]
            owners = terms.owners[some]
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            products = weights.take(rows[terms.buckets[some]], axis=0) * values[some, None]
            scores[owners[firsts]] += np.add.reduceat(products, firsts)
        counts = np.bincount(terms.owners[known], minlength=terms.size)
        best = scores.argmax(axis=1)
        return [self.classes[b] if count else "" for b, count in zip(best, counts, strict=True)]

    @cached_property
    def _tables(self) -> tuple[Floats, NDArray[np.int32], Floats]:
        """Every bucket's IDF and row of weights, and the weights ready for arithmetic."""
        idf, rows = np.zeros(BUCKETS, np.float32), np.zeros(BUCKETS, np.int32)
        idf[self.buckets], rows[self.buckets] = self.idf, np.arange(len(self.buckets))
        return idf, rows, np.ascontiguousarray(self.weights, np.float32)

    def _contents(self) -> dict[str, NDArray[np.generic]]:
        header = json.dumps({"kind": KIND, "format": FORMAT, "classes": list(self.classes)})
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return {"header": np.frombuffer(header.encode(), np.uint8), **arrays}

    def _is_sound(self) -> bool:
        rows, columns = len(self.buckets), len(self.classes)
        arrays = [getattr(self, name) for name in _ARRAYS]
        return (
            isinstance(self.classes, list)
            and {type(name) for name in self.classes} == {str}
            and [a.shape for a in arrays] == [(rows,), (rows,), (rows, columns), (columns,)]
            and [a.dtype for a in arrays] == list(_ARRAYS.values())
            and all(np.isfinite(array).all() for array in arrays)
            and bool(((self.buckets >= 0) & (self.buckets < BUCKETS)).all())
        )


_ARRAYS = {"buckets": np.int32, "idf": np.float32, "weights": np.float16, "intercepts": np.float32}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # the archive
    *(ValueError, LookupError, TypeError, AttributeError, MemoryError),  # what it holds
)


def _other_format(path: str | Path, found: int) -> str:
    advice = "Upgrade es-dedup, or train" if found > FORMAT else "Train"
    return (
        f"{path} is a model of format {found}, and this es-dedup reads format {FORMAT}. "
        f"{advice} it again"
    )
