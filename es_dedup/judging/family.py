"""Keys that single a text out among many keepers that are nearly the same.

Signatures are a sample, and miss the one place in which two versions differ. These cover it all.
"""

import re

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.judging.story import Story
from es_dedup.judging.typography import pictures
from es_dedup.keys import Hashes, mix_in_place
from es_dedup.support.compiled import brief
from es_dedup.text.folding import Codes
from es_dedup.text.normalise import normalise_text
from es_dedup.text.shingles import winnowed

_RUN = 4  # units. With a window as long, the chosen runs leave no unit out
_EDGE = 48  # runs at either end, where a copy's windows fall otherwise, are all taken
_MOST_UNITS = 30_000  # a longer text is known only as a whole
_NUMBER = re.compile("[0-9][0-9]*")


def family_hashes(text: Story, title: str) -> Hashes:
    codes, runs = _runs(text.codes, np.frombuffer(text.furniture, bool))
    wholes = [
        text.given,
        f"{title}\n{text.given}",
        title and normalise_text(title),
        " ".join(_NUMBER.findall(text.bare)),
        *pictures(text.given),
    ]
    encoded = [codes.tobytes(), *[each.encode(errors="replace") for each in wholes if each]]
    hashes = np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, encoded)), "<u8")[::2]
    return np.concatenate([hashes, runs])


@brief
def _runs(units: Codes, is_furniture: NDArray[np.bool_]) -> tuple[Hashes, Hashes]:
    """The codes of the story's units, and the hashes of its chosen runs."""
    codes, size = np.empty(len(units), np.uint64), 0
    for at in range(len(units)):
        codes[size], size = units[at], size + (not is_furniture[at])
    codes, runs = codes[:size], codes[: size if _RUN <= size <= _MOST_UNITS else 0].copy()
    mix_in_place(runs)
    for step in range(1, _RUN):
        runs, later = runs[:-1], codes[step:]
        for at in range(len(runs)):
            runs[at] += later[at]
        mix_in_place(runs)
    order, count = np.empty(len(runs), np.uint32), 0
    for at in range(len(runs)):
        order[at] = runs[at]
    for at, is_least in enumerate(winnowed(order, _RUN)):
        runs[count], count = runs[at], count + (is_least | (not _EDGE <= at < len(runs) - _EDGE))
    return codes, runs[:count]
