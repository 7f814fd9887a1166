"""The signatures of prose: sampled shingles, and a hash of the whole text."""

from collections.abc import Mapping

import numpy as np

from es_dedup.keys import Hashes, Keys
from es_dedup.text.normalise import Normalised, normalise_plain
from es_dedup.text.shingles import shingles

# Seven units are about one slice. Any 47 units in a row that two texts share give a shared key.
_SHINGLE_UNITS, _WINDOW, _LEAST_KEYS = 7, 40, 16
SETTINGS = {"shingle_units": _SHINGLE_UNITS, "window": _WINDOW, "least_keys": _LEAST_KEYS}


def sign(texts: Normalised, threshold: float, salts: Hashes | None = None) -> Keys:
    """Sampled shingles of each text, a hash of all of it, and that hash mixed with its salt."""
    size = len(texts.starts) - 1
    sample = shingles(texts, _SHINGLE_UNITS, _WINDOW, _LEAST_KEYS)
    filled = np.flatnonzero(texts.lengths)
    digests = texts.digests()[filled]
    salted = digests if salts is None else digests ^ salts[filled]
    # A longer text holds only the winnowed keys of a short one, not the extra ones.
    winnowed = np.maximum(sample.units - _SHINGLE_UNITS - _WINDOW, 0) * 2 / (_WINDOW + 1)
    # At a score of 0.8 a copy holds some 0.7 of the keys. Asking for 0.42, and for less of a
    # small sample, allows for bad luck.
    share = 0.65 * threshold**2 * np.minimum(np.sqrt(winnowed / (1.75 * _LEAST_KEYS)), 1)
    owners = np.concatenate([sample.owners, filled, filled])
    return Keys.of(owners, np.concatenate([sample.hashes, digests, salted]), size, share)


def extended(keys: Keys, bare: Mapping[int, str], threshold: float) -> Keys:
    """A text with line-end hyphens, links or the like also gets the keys that it has without."""
    if not bare:
        return keys
    return keys.extended(list(bare), sign(normalise_plain(list(bare.values())), threshold))
