"""What a writer is about to add, published so that later writers need not wait for it."""

import base64
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from es_dedup.keys import KEY_BITS, KeyField, Keys, starts_of

_KEY_BYTES = KEY_BITS // 8


class Claim(NamedTuple):
    ids: list[str]
    keys: Mapping[KeyField, Keys]  # of those documents that are not stored yet
    lowest_rank: float

    def as_json(self) -> dict[str, Any]:
        keys = {field: _packed(each) for field, each in self.keys.items()}
        return {"ids": self.ids, "keys": keys, "lowest_rank": self.lowest_rank}

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Self:
        keys = {field: _unpacked(*each) for field, each in value["keys"].items()}
        return cls(value["ids"], keys, value["lowest_rank"])


def _packed(keys: Keys) -> list[str]:
    values = keys.values.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :_KEY_BYTES]
    arrays = values, keys.counts.astype("<u4"), keys.share.astype("<f4")
    return [base64.b64encode(each.tobytes()).decode() for each in arrays]


def _unpacked(*texts: str) -> Keys:
    values, counts, share = map(base64.b64decode, texts)
    padded = np.zeros((len(values) // _KEY_BYTES, 8), np.uint8)
    padded[:, :_KEY_BYTES] = np.frombuffer(values, np.uint8).reshape(-1, _KEY_BYTES)
    starts = starts_of(np.frombuffer(counts, "<u4"))
    return Keys(padded.view("<u8").ravel(), starts, np.frombuffer(share, "<f4").astype(float))
