"""What each edit between two short questions costs, in log odds of their asking the same.

No edit is free, so harmless ones excuse nothing. `python -m benchmarks.semantic prices` fits
the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from es_dedup.keys import keys_for

WEIGHTS = Path(__file__).with_name("prices.npz")
LEAST_ODDS = 1.5  # for a removal: 4.5 to 1 for the most doubtful pair that goes
_LEAST_COSINE = 0.89  # of the pairs that are fitted. Below it, the user's threshold decides
_AMPLE_BYTES = 36  # twelve Chinese characters. More of them excuse no more


class Edit(NamedTuple):
    """Words that only one question has, or that one has in the place of the other's."""

    own: str
    other: str
    features: list[str]  # the first names this very edit; one with none is never harmless
    is_slight: bool  # by its kind. Any other edit must have been seen to be harmless
    reason: str = "wording"


class Common(NamedTuple):
    """What two questions have in common. The fewer their words, the more each one matters."""

    cosine: float
    shared_bytes: int

    @property
    def measures(self) -> tuple[float, float, float]:
        """A constant; then how far the vectors and the words fall short of the best."""
        share = np.clip(self.shared_bytes, 1, _AMPLE_BYTES) / _AMPLE_BYTES
        return 1, 10 * (max(self.cosine, _LEAST_COSINE) - 1), float(np.log(share))


@dataclass(frozen=True)
class Prices:
    """Features are known by their hashes."""

    weights: dict[int, float]
    harmless: frozenset[int]
    factors: list[float]  # of `Common.measures`

    def cost(self, edit: Edit) -> float:
        keys = keys_for(edit.features).tolist()
        if not (edit.is_slight or self.harmless.intersection(keys[:1])):
            return np.inf
        return float(np.logaddexp(0, sum(self.weights.get(key, 0.0) for key in keys)))

    def log_odds(self, edits: Sequence[Edit], common: Common) -> float:
        return float(np.dot(self.factors, common.measures)) - sum(map(self.cost, edits))

    def objection(self, edits: Sequence[Edit], common: Common) -> Edit | None:
        """The costliest edit, if together they cost too much."""
        is_sure = self.log_odds(edits, common) >= LEAST_ODDS
        return None if is_sure else max(edits, key=self.cost, default=None)

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            keys=np.array(list(self.weights), np.uint64),
            weights=np.array(list(self.weights.values()), np.float32),
            harmless=np.array(sorted(self.harmless), np.uint64),
            factors=self.factors,
        )


@cache
def fitted() -> Prices:
    with np.load(WEIGHTS) as saved:
        weights = dict(zip(saved["keys"].tolist(), saved["weights"].tolist(), strict=True))
        return Prices(weights, frozenset(saved["harmless"].tolist()), saved["factors"].tolist())
