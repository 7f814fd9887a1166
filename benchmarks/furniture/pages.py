"""Labelled pages to learn from: real ones, real texts with no furniture, and invented ones.

`labels.jsonl.gz` names real pages by corpus and id, with the characters that are furniture and
those in doubt. They are model-labelled: drafted by patterns, and read where a first fit disagreed.
No page of the pairs that `benchmarks.reposts` sets aside is among them.
"""

import random
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import rjieba

from benchmarks.furniture.framing import FURNITURE, IN_DOUBT, Framer, Page
from benchmarks.planting import Record
from benchmarks.reposts import read
from es_dedup.judging import lexicons

_PLAIN_CORPORA = {
    "abstracts": 600,
    "instructions": 3500,
    "pairs_passages": 1200,
    "questions_latex": 500,
    "questions_school": 900,
    "questions_word_problems": 500,
}
_LONGEST = 1500  # characters of a text without furniture
_INVENTED = 14_000  # pages in each language


def pages(data: Path, without: Collection[str] = ()) -> list[Page]:
    rng = random.Random(0)
    found = [page for page in real_pages(data) if page.corpus not in without]
    for corpus, count in _PLAIN_CORPORA.items():
        texts = (_text_of(each)[:_LONGEST] for each in rng.sample(_corpus(data, corpus), count))
        found += (Page(corpus, text, bytes(len(text))) for text in texts)
    fills = _fills(data)
    framers = [Framer(found, fills, is_english=each) for each in (True, False)]
    return found + [page for framer in framers for page in framer.pages(_INVENTED)]


def real_pages(data: Path) -> Iterator[Page]:
    rows = read(Path(__file__).with_name("labels.jsonl.gz"))
    for corpus in sorted({row["corpus"] for row in rows}):
        texts = {record["id"]: _text_of(record) for record in _corpus(data, corpus)}
        for row in (row for row in rows if row["corpus"] == corpus):
            labels = bytearray(len(texts[row["id"]]))
            for label, name in ((FURNITURE, "furniture"), (IN_DOUBT, "in_doubt")):
                for start, end in row[name]:
                    labels[start:end] = [label] * (end - start)
            yield Page(corpus, texts[row["id"]], bytes(labels))


def _fills(data: Path) -> dict[str, list[str]]:
    """So many titles, names and words that the model cannot learn them by heart."""
    english = _corpus(data, "news_english")[:3000]
    titles = [record["title"] for record in _corpus(data, "abstracts")]
    prose = " ".join(record["text"] for record in english)
    return {
        "title": [record["title"].capitalize() for record in english if record.get("title")],
        "word": sorted(set(re.findall(r"(?<=[a-z] )[A-Z][a-z]{2,}", prose))),
        "标题": titles,
        "词": sorted({word for title in titles for word in rjieba.cut(title) if word.isalpha()}),
        "字": sorted(set(re.findall("[一-龥]", "".join(titles)))),
        "姓": sorted(lexicons.words("surnames")),
    }


def _corpus(data: Path, name: str) -> list[Record]:
    return read(data / f"{name}.jsonl.gz")


def _text_of(record: Record) -> str:
    names = ("text", "body", "instruction", "input", "output")
    return "\n".join(record[name] for name in names if record.get(name))
