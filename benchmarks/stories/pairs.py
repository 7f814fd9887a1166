"""The labelled pairs, and which of them are too alike to test each other.

labels.tsv is model-labelled, from each pair's titles and a short diff; pairs in doubt are left out.
A pair is a text and an earlier one in its corpus, where either holds 40% of the other by character
5-grams (English: word 3-grams). Only a few share one passage, and none has a text of a set-aside
pair of PAIRS. Each was drawn `by chance`; or `as hard`, being neither removed nor plainly distinct;
or to be `set aside`, by chance and with the shares that PAIRS has.
"""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path

from benchmarks.planting import Record
from benchmarks.reposts import read
from es_dedup import deduplicate

_EVENTS = ["罗一笑", "白银", "徐玉玉", "中兴", "和颐", "老虎", "红黄蓝", "榆林", "于欢", "雷洋"]
_ALIKE = 0.25  # of what a pair shares; another that has so much of it is of the same template


def share_a_story(first: Record | str, second: Record | str, method: str = "overlap") -> bool:
    result = deduplicate([first, second], method=method, stories=True, workers=1)
    return len(set(map(result.story_of, result.documents))) == 1


def further_pairs(folder: Path) -> list[Record]:
    """Those of labels.tsv. Like the other pairs, they come with no dates."""

    @cache
    def corpus(name: str) -> dict[str, Record]:
        return {
            each["id"]: {
                "title": each.get("title") or "",
                "text": each.get("body", each.get("text")),
            }
            for each in read(folder / f"{name}.jsonl.gz")
        }

    with Path(__file__).with_name("labels.tsv").open(encoding="utf-8") as lines:
        return [
            row | {side: corpus(row["corpus"])[row[side]] for side in ("first", "second")}
            for row in csv.DictReader(lines, delimiter="\t")
        ]


def groups_of(pairs: Sequence[Record]) -> list[int]:
    """A number for each pair. Those with a text, a template or an event in common have the same."""
    groups = list(range(len(pairs)))
    holders = defaultdict[Hashable, list[int]](list)
    for number, pair in enumerate(pairs):
        names = [pair[side]["text"] for side in ("first", "second")]
        runs = _runs(names[0], pair["corpus"]) & _runs(names[1], pair["corpus"])
        if pair["corpus"] == "events":
            names.append(max(_EVENTS, key=f"{pair['first']}{pair['second']}".count))
        met = Counter(other for run in runs for other in holders[run])
        joined = {groups[other] for other, times in met.items() if times > _ALIKE * len(runs)}
        joined |= {groups[other] for name in names for other in holders[name]}
        groups = [number if group in joined else group for group in groups]
        for key in (*runs, *names):
            holders[key].append(number)
    return groups


def _runs(text: str, corpus: str) -> set[tuple[str, ...]]:
    """Of four words or eight characters, whatever their figures."""
    unit, size = (r"\w+", 4) if corpus == "news_english" else (r"\w", 8)
    units = re.findall(unit, re.sub(r"\d+", "0", text.lower()))
    return set(zip(*(units[start:] for start in range(size)), strict=False))
