"""`check` on pairs from PAN's text alignment task, by the measures of Potthast and others (2010).

A case and a detection are each a span of the text with a span of the source. One detects the other
if both spans overlap. Precision and recall count characters of both texts, and are means over the
detections and over the cases.
"""

import math
import time
import zlib
from collections.abc import Sequence
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

from benchmarks.measuring import Table
from benchmarks.peers import read
from benchmarks.planting import Record
from es_dedup import Checker

Spans = tuple[int, int, int, int]  # start and end in the text, then in the source
Outcome = tuple[list[Spans], list[Spans]]  # one pair's cases and detections

_SPANS = itemgetter("start", "end", "source_start", "source_end")


class Measures(NamedTuple):
    plagdet: float
    precision: float
    recall: float
    granularity: float


def is_set_aside(pair: Record) -> bool:
    """Half of the pairs, which nothing was tuned on. No checked text is in both halves."""
    return zlib.crc32(pair["text"].encode()) % 2 == 1


def measures(outcomes: Sequence[Outcome]) -> Measures:
    recall = fmean(_covered(case, found) for cases, found in outcomes for case in cases)
    precision = fmean([_covered(each, cases) for cases, found in outcomes for each in found] or [0])
    pieces = [len(_meeting(case, found)) for cases, found in outcomes for case in cases]
    granularity = fmean([count for count in pieces if count] or [1])
    f1 = 2 * precision * recall / (precision + recall or 1)
    return Measures(f1 / math.log2(1 + granularity), precision, recall, granularity)


def _meeting(spans: Spans, others: list[Spans]) -> list[Spans]:
    return [o for o in others if all(o[n] < spans[n + 1] and spans[n] < o[n + 1] for n in (0, 2))]


def _covered(spans: Spans, others: list[Spans]) -> float:
    """The share of its characters, in both texts, that those which meet it have too."""
    covered = 0
    for side in (0, 2):
        done, last = spans[side : side + 2]
        for start, end in sorted(each[side : side + 2] for each in _meeting(spans, others)):
            covered += max(min(end, last) - max(start, done), 0)
            done = max(done, end)
    return covered / (spans[1] - spans[0] + spans[3] - spans[2])


def report(title: str, pairs: Sequence[Record]) -> None:
    """Each pair is checked alone, with default settings."""
    for each in pairs[::50]:  # loads the compiled loops
        Checker(against=[each["source"]]).check(each["text"])
    started = time.perf_counter()
    results = [Checker(against=[each["source"]]).check(each["text"]) for each in pairs]
    table = Table(f"{len(pairs)} {title}, checked in {time.perf_counter() - started:.2f} s")
    by_kind: dict[str, list[Outcome]] = {"all": []}
    for pair, checked in zip(pairs, results, strict=True):
        cases = list(map(_SPANS, pair["passages"]))
        found = [_SPANS(passage.as_json()) for passage in checked.passages]
        for kind in ("all", pair["kind"]):
            by_kind.setdefault(kind, []).append((cases, found))
    for kind, outcomes in by_kind.items():
        cells = dict.fromkeys(Measures._fields, "-")
        if any(cases for cases, _ in outcomes):
            cells = {name: f"{value:.3f}" for name, value in measures(outcomes)._asdict().items()}
        clean = [bool(found) for cases, found in outcomes if not cases]
        cells["clean pairs with a passage"] = f"{sum(clean)} of {len(clean)}"
        table.row(kind, **cells)


def pan(path: str, for_tuning: bool) -> None:
    pairs = [each for each in read(path) if is_set_aside(each) != for_tuning]
    report("pairs to tune on" if for_tuning else "pairs that were set aside", pairs)
