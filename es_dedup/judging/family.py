"""Keys that single a text out among many keepers that are nearly the same.

Signatures are a sample, and miss the one place in which two versions differ. These cover it all.
"""

import re

import mmh3
import numpy as np

from es_dedup.judging.story import Story
from es_dedup.judging.typography import pictures
from es_dedup.keys import Hashes, mix
from es_dedup.text.normalise import normalise_text
from es_dedup.text.shingles import winnowed

_RUN = 4  # units. With a window as long, the chosen runs leave no unit out
_EDGE = 48  # runs at either end, where a copy's windows fall otherwise, are all taken
_MOST_UNITS = 30_000  # a longer text is known only as a whole


def family_hashes(text: Story, title: str) -> Hashes:
    codes = text.codes.compress(~np.frombuffer(text.furniture, bool)).astype(np.uint64)
    numbers = " ".join(re.findall("[0-9][0-9]*", text.bare))
    wholes = [
        text.given,
        f"{title}\n{text.given}",
        title and normalise_text(title),
        numbers,
        *pictures(text.given),
    ]
    encoded = [codes.tobytes(), *(each.encode(errors="replace") for each in wholes if each)]
    hashes = np.array([mmh3.hash64(each, signed=False)[0] for each in encoded], np.uint64)
    if not _RUN <= len(codes) <= _MOST_UNITS:
        return hashes
    runs = mix(codes)
    for step in range(1, _RUN):
        runs = mix(runs[:-1] + codes[step:])
    chosen = winnowed(runs.astype(np.uint32), _RUN)
    chosen[:_EDGE] = chosen[-_EDGE:] = True
    return np.concatenate([hashes, runs[chosen]])
