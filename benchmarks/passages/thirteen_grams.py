"""The usual decontamination, in plain Python: python -m ... CORPUS ITEMS KEPT"""

import gzip
import json
import re
import sys

_TOKEN = re.compile(r"[a-z0-9]+|[^\W_]")  # a word, or one Chinese character


def grams(text: str) -> zip:
    tokens = _TOKEN.findall(text.lower())
    return zip(*(tokens[start:] for start in range(13)), strict=False)


def main(corpus: str, items: str, kept: str) -> None:
    with gzip.open(items) as lines:
        known = {gram for line in lines for gram in grams(json.loads(line)["question"])}
    opened = gzip.open if corpus.endswith(".gz") else open
    with opened(corpus, "rb") as lines, open(kept, "wb") as file:
        file.writelines(n for n in lines if known.isdisjoint(grams(json.loads(n)["text"])))


main(*sys.argv[1:])
