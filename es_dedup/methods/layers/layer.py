"""A method around another one."""

import copy
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any, Self

import mmh3
import numpy as np

from es_dedup.documents import Document
from es_dedup.keys import Hashes, Ints, Keys, grouped, to_keys
from es_dedup.methods.base import Method, Signed, Verdict

# What a layer leaves to the inner method is bound to that directly, and so costs nothing. A hook
# that is not listed runs as `Method` defines it, on the layer, and so cannot go round its verdict.
_HOOKS = """key_settings text_of check further_fields sign family_keys prepare screen shortlist
    judge search worth_showing payload_keys reuse in_memory""".split()  # noqa: SIM905


class Layer(Method[Any]):
    def __init__(self, inner: Method[Any]) -> None:
        self._wrap(inner)

    def _wrap(self, inner: Method[Any]) -> None:
        self.inner = inner
        traits = [name for name in Method.__annotations__ if hasattr(inner, name)]
        hooks = [name for name in _HOOKS if getattr(type(self), name) is getattr(Layer, name)]
        for name in (*traits, *hooks, "threshold", "options"):
            setattr(self, name, getattr(inner, name))

    def __getattr__(self, name: str) -> Any:
        if name == "inner":  # a copy that is being made
            raise AttributeError(name)
        return getattr(self.inner, name)

    def at(self, threshold: float) -> Self:
        other = copy.copy(self)
        other._wrap(self.inner.at(threshold))
        return other

    def key_settings(self) -> dict[str, Any]:
        return self.inner.key_settings()

    def sign(self, documents: Sequence[Document]) -> Signed:
        return self.inner.sign(documents)

    def prepare(self, documents: Sequence[Document]) -> None:
        self.inner.prepare(documents)

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        return self.inner.judge(document, keeper, common)


def keys_for(texts: Sequence[str]) -> Hashes:
    """A key that stands for each text."""
    encoded = (text.encode("utf-8", "surrogatepass") for text in texts)
    return to_keys(np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, encoded)), "<u8")[::2])


def owners_of(keys: Keys) -> Ints:
    return np.repeat(np.arange(len(keys)), keys.counts)


def with_values(keys: Keys, owners: Sequence[Ints], values: Sequence[Hashes]) -> Keys:
    """`keys` with other values. Unlike those of `Keys.of` they are keys already, not hashes."""
    joined, starts = grouped(np.concatenate(owners), np.concatenate(values), len(keys))
    return replace(keys, values=joined, starts=starts)
