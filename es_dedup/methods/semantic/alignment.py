"""Which section answers which, and within them which passages."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.sections import UNTAGGED, WHOLE
from es_dedup.methods.semantic.vectors import Embedded, Floats, Section, Stored, unit

_LONGEST_RUN = 3  # a rewording may split a sentence in three, or join three
_RUN_COST = 0.02  # taken from the cosine for each further passage, so that a run must earn it
_REACH = 300  # passages are sought this far from their place, which keeps time linear


class Pairing(NamedTuple):
    """A section, and the one in the other document that it is compared with."""

    own: Section
    other: Section | None
    cosine: float


def pair_documents(signed: Document, candidates: Sequence[Document]) -> list[list[Pairing]]:
    """For each candidate, a pairing for each of the document's sections."""
    if not candidates:
        return []
    document, *keepers = (Embedded.unpack(each.payload) for each in (signed, *candidates))
    others = np.concatenate([keeper.section_vectors for keeper in keepers])
    # Only equal texts score 1.
    rows = np.clip(unit(document.section_vectors) @ unit(others).T, 0, 0.9999).tolist()
    bounds = pairwise(accumulate((len(keeper.sections) for keeper in keepers), initial=0))
    return [
        _pairings(document, keeper, [row[start:stop] for row in rows])
        for keeper, (start, stop) in zip(keepers, bounds, strict=True)
    ]


def _pairings(document: Embedded, keeper: Embedded, cosines: list[list[float]]) -> list[Pairing]:
    """A section meets the one with its tag. Untagged text could be any, so it meets the closest."""
    tags = [section.tag for section in keeper.sections]
    pairings = []
    for own, row in zip(document.sections, cosines, strict=True):
        if own.tag == WHOLE:
            allowed = {UNTAGGED} if tags == [UNTAGGED] else set()
        elif own.tag == UNTAGGED:
            allowed = set(tags)
        else:
            allowed = {own.tag if own.tag in tags else UNTAGGED}
        best = Pairing(own, None, 0.0)
        for other, cosine in zip(keeper.sections, row, strict=True):
            if other.tag in allowed:
                cosine = 1.0 if other.digest == own.digest else cosine
                if best.other is None or cosine > best.cosine:
                    best = Pairing(own, other, cosine)
        pairings.append(best)
    return pairings


def to_cover(pairings: list[Pairing]) -> list[Pairing]:
    """Every section; or the whole, if that is closer to a keeper which has lost its headings."""
    *sections, last = pairings
    if last.own.tag != WHOLE:
        return pairings
    return [last] if last.cosine > min(pairing.cosine for pairing in sections) else sections


def least_covered(pairings: list[Pairing]) -> float:
    return min(pairing.cosine for pairing in to_cover(pairings))


class Passages(NamedTuple):
    texts: Sequence[str]
    vectors: Stored

    def part(self, start: int, stop: int) -> "Passages":
        return Passages(self.texts[start:stop], self.vectors[start:stop])

    def weighted(self) -> Floats:
        sizes = np.array(list(map(size_of, self.texts)), np.float32)
        return unit(self.vectors) * sizes[:, None]


class Link(NamedTuple):
    """A run of passages, and the run in the other section that is closest to it."""

    own: str
    other: str
    cosine: float


def link_passages(own: Passages, other: Passages) -> Iterator[Link]:
    """A link for each of the passages in `own`, in order."""
    scale = len(other.texts) / len(own.texts)
    for start in range(0, len(own.texts), _REACH):
        before = min(start, _LONGEST_RUN - 1)
        near = own.part(start - before, start + _REACH + _LONGEST_RUN - 1)
        far = other.part(
            max(int(start * scale) - _REACH, 0), int((start + _REACH) * scale) + _REACH
        )
        yield from _links(near, far)[before : before + _REACH]


def closest_passages(own: Passages, other: Passages) -> Iterator[tuple[int, float]]:
    """For each passage in `own`, the closest one anywhere in `other`, and their cosine."""
    others = unit(other.vectors).T
    for start in range(0, len(own.texts), _REACH):
        cosines = np.clip(unit(own.vectors[start : start + _REACH]) @ others, 0, 1)
        yield from zip(cosines.argmax(axis=1).tolist(), cosines.max(axis=1).tolist(), strict=True)


def _links(own: Passages, other: Passages) -> list[Link]:
    own_vectors, other_vectors = own.weighted(), other.weighted()
    singles = unit(other_vectors)
    # For each passage: (merit, cosine, own start, own length, other start, other length).
    choices: list[list[tuple[float, float, int, int, int, int]]] = [[] for _ in own.texts]
    for length in range(1, _LONGEST_RUN + 1):
        cost = _RUN_COST * (length - 1)
        if length <= len(other_vectors):
            cosines = unit(own_vectors) @ unit(_run_sums(other_vectors, length)).T
            for at, found in enumerate(cosines.argmax(axis=1).tolist()):
                cosine = float(cosines[at, found])
                choices[at].append((cosine - cost, cosine, at, 1, found, length))
        if 1 < length <= len(own_vectors):
            runs = _run_sums(own_vectors, length)
            cosines = unit(runs) @ singles.T
            closest, best = cosines.argmax(axis=1), cosines.max(axis=1)
            for offset in range(length):
                # A passage joins a run only if it brings the run closer: else a new sentence
                # could ride on its neighbour's match.
                others = unit(runs - own_vectors[offset : offset + len(runs)])
                gains = best - (others * singles[closest]).sum(axis=1)
                for at in np.flatnonzero(gains > _RUN_COST).tolist():
                    cosine, found = float(best[at]), int(closest[at])
                    choices[at + offset].append((cosine - cost, cosine, at, length, found, 1))
    return [
        Link(" ".join(own.texts[at : at + n]), " ".join(other.texts[found : found + m]), cosine)
        for _, cosine, at, n, found, m in map(max, choices)
    ]


def _run_sums(vectors: Floats, length: int) -> Floats:
    count = len(vectors) - length + 1
    return np.asarray(np.sum([vectors[n : n + count] for n in range(length)], axis=0))
