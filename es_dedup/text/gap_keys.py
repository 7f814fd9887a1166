"""Further keys that an index stores, so that a short passage of words leads to its source.

Signatures are up to 40 units apart: a sentence of Chinese, but a paragraph of English. A checked
text is looked up by all its shingles, so any shingle will do to fill a gap between them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, Keys
from es_dedup.support.compiled import compiled
from es_dedup.text.normalise import normalise_bare
from es_dedup.text.shingles import every_shingle, shingles
from es_dedup.text.signatures import SETTINGS

_WIDEST_GAP = 12  # shingles, so any 19 words in a row hold a key
_WORD_CHARACTERS = 16  # a text with fewer spaces than one in so many is not written in words


def gap_keys(texts: Sequence[str]) -> Keys:
    """For each text, the keys between its signatures. A Chinese one has none."""
    wordy = [n for n, text in enumerate(texts) if len(text) < _WORD_CHARACTERS * text.count(" ")]
    if not wordy:
        return Keys.of([], [], len(texts))
    normalised, size = normalise_bare(texts[n] for n in wordy), SETTINGS["shingle_units"]
    signed = shingles(normalised, size, SETTINGS["window"], SETTINGS["least_keys"])
    hashes, owners, _ = every_shingle(normalised, size)
    fills = _fills(hashes, owners, signed.hashes, signed.owners)
    return Keys.of(np.array(wordy)[owners[fills]], hashes[fills], len(texts))


@compiled
def _fills(hashes: Hashes, owners: Ints, signed: Hashes, signers: Ints) -> NDArray[np.bool_]:
    """Which shingles end too long a run with no key. The `signed` ones are among them, in order."""
    fills, met, gap = np.zeros(len(hashes), np.bool_), 0, 0
    for at in range(len(hashes)):
        gap = gap + 1 if at and owners[at] == owners[at - 1] else 1
        if met < len(signed) and hashes[at] == signed[met] and owners[at] == signers[met]:
            met, gap = met + 1, 0
        elif gap == _WIDEST_GAP:
            fills[at], gap = True, 0
    return fills
