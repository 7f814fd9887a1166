"""Which lines of a corpus are repeated, and by how many distinct documents.

All arrays are (n,), with a value for each piece of the corpus in reading order.
"""

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, first_of_run
from es_dedup.passages.lines import VACANT, Tally
from es_dedup.text.folding import Codes

Flags = NDArray[np.bool_]
Grades = NDArray[np.uint8]

# A piece's grade, by how many hold it. KIN opens like a repeated line, as a rare breadcrumb does.
# RUNNING is a head or foot that its own text has on page after page.
OWN, KIN, REPEATED, COMMON, EVERYWHERE, RUNNING = range(6)
IN_BLOCK = 8  # added to a grade: the line nearly always has the same neighbour, as in a menu
SENTENCE = 30  # Chinese characters; a byline has fewer

_FEWEST = 3
_COMMON_TIMES = 5
_NEW_SHARE, _BESIDE_PROSE = 0.3, 0.2
_FILLINGS = 5  # a frame with so many sets of figures is a form
_KIN_SHARE = _BLOCK_SHARE = 0.8


def later_copies(pieces: Tally) -> Grades:
    """REPEATED for each piece but the first of its kind."""
    is_later = _firsts(pieces.keys) != np.arange(len(pieces.keys))
    return np.where(is_later & (pieces.sizes > 0), REPEATED, OWN).astype(np.uint8)


def boilerplate(pieces: Tally, owners: NDArray[np.int32], many: int | None, usual: int) -> Grades:
    """By how many distinct documents hold each. If `many` is None, half of few are enough too."""
    firsts = _firsts(pieces.keys)
    is_distinct = _distinct_documents(pieces, owners, firsts)
    total = int(is_distinct.sum())
    witnesses = np.flatnonzero(is_distinct[owners] & (pieces.sizes > 0))
    pairs = np.sort(firsts[witnesses].astype(np.uint64) << 32 | owners[witnesses].astype(np.uint64))
    counts = np.bincount((pairs[first_of_run(pairs)] >> 32).astype(np.int64), None, len(firsts))
    counts = counts[firsts]
    least = many or max(min(usual, -(-total // 2)), _FEWEST)
    is_repeated = (counts >= least) & ~_is_form(pieces.frames, firsts)
    grades = np.where(is_repeated, REPEATED, OWN).astype(np.uint8)
    grades[is_repeated & (counts >= _COMMON_TIMES * least)] = COMMON
    grades[is_repeated & (4 * counts >= total)] = EVERYWHERE
    grades[_is_kin(pieces, is_repeated, _COMMON_TIMES * least)] = KIN
    grades[_is_in_block(firsts, owners, is_repeated, pieces.sizes > 0)] += IN_BLOCK
    return grades


def _is_in_block(
    firsts: Ints, owners: NDArray[np.int32], is_repeated: Flags, is_filled: Flags
) -> Flags:
    """A menu's lines always come together. Ingredients meet by chance."""
    filled = np.flatnonzero(is_filled)
    are_both = is_repeated[filled[:-1]] & is_repeated[filled[1:]]
    above, below = filled[:-1][are_both], filled[1:][are_both]
    above, below = (each[owners[above] == owners[below]] for each in (above, below))
    pairs = _firsts(firsts[above].astype(np.uint64) << 32 | firsts[below].astype(np.uint64))
    together, alone = np.bincount(pairs)[pairs], np.bincount(firsts[is_repeated])
    is_in_block = np.zeros(len(firsts), bool)
    is_bound = together >= _BLOCK_SHARE * np.maximum(alone[firsts[above]], alone[firsts[below]])
    is_in_block[above[is_bound]] = is_in_block[below[is_bound]] = True
    return is_in_block


def _firsts(values: Hashes | Codes) -> Ints:
    """For each value, where it first occurs."""
    ordered: Hashes
    if values.dtype == np.uint32:  # sorting them with their places is far quicker
        packed = np.sort(values.astype(np.uint64) << 32 | np.arange(len(values), dtype=np.uint64))
        order, ordered = (packed & VACANT).astype(np.int64), (packed >> 32).view(np.uint64)
    else:
        order = np.argsort(values)
        ordered = values[order].view(np.uint64)
    starts = np.flatnonzero(first_of_run(ordered))
    firsts = np.empty(len(values), np.int64)
    firsts[order] = np.repeat(
        np.minimum.reduceat(order, starts), np.diff(starts, append=len(order))
    )
    return firsts


def _distinct_documents(pieces: Tally, owners: NDArray[np.int32], firsts: Ints) -> Flags:
    """For each document: does it say enough that no earlier one has? A repost does not."""
    known = np.zeros(len(owners), np.uint8)
    for slot in pieces.sketches.T:
        filled = np.flatnonzero(slot != VACANT)
        known[filled] += owners[filled[_firsts(slot[filled])]] != owners[filled]
    is_new = (owners[firsts] == owners) & (known < 2)
    sizes = pieces.sizes
    new, prose, whole = (
        np.bincount(owners, own) for own in (sizes * is_new, sizes * (sizes >= SENTENCE), sizes)
    )
    has_story = (new >= SENTENCE) & (new >= _BESIDE_PROSE * prose)
    return np.asarray(has_story | (new > _NEW_SHARE * whole))


def _is_form(frames: Codes, firsts: Ints) -> Flags:
    """Is it one of many ways to fill a frame with figures? Then they are equal by chance."""
    at = np.flatnonzero(frames)
    frame, filling = _firsts(frames[at]), np.bincount(firsts[at])[firsts[at]]
    largest = np.zeros(len(at), np.int64)
    np.maximum.at(largest, frame, filling)
    fillings = np.bincount(frame, firsts[at] == at)[frame]
    is_form = np.zeros(len(frames), bool)
    is_form[at] = (fillings >= _FILLINGS) & (2 * largest[frame] < np.bincount(frame)[frame])
    return is_form


def _is_kin(pieces: Tally, is_repeated: Flags, least: int) -> Flags:
    """Short lines with an opening that nearly always starts a short repeated one."""
    openings, sizes = pieces.openings, pieces.sizes
    is_model = is_repeated & (sizes < SENTENCE) & (openings > 0)
    at = np.flatnonzero(np.isin(openings, openings[is_model]))
    family = _firsts(openings[at])
    models = np.bincount(family, is_model[at])[family]
    is_marked = models >= np.maximum(least, _KIN_SHARE * np.bincount(family)[family])
    is_kin = np.zeros(len(sizes), bool)
    is_kin[at] = is_marked & ~is_repeated[at] & (sizes[at] < SENTENCE)
    return is_kin
