"""What the measures of `semantic` have in common."""

import random
import secrets
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from es_dedup import DedupIndex, read_documents
from es_dedup.connection import connect
from es_dedup.engine.batch import sign
from es_dedup.engine.judge import Judge
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.records.intake import Intake

RETOLD_FOLDER = Path(__file__).parents[1] / "retold"


class CachingEncoder:
    def __init__(self, model, path):
        self._encoder, self._path = load_encoder(model), path
        self.name, self._vectors = self._encoder.name, {}
        if path and path.exists():
            with np.load(path) as saved:
                if saved["name"] == self.name:
                    texts = saved["texts"].tobytes().decode().split("\n")
                    self._vectors = dict(zip(texts, saved["vectors"], strict=True))
        self._saved = len(self._vectors)

    def encode(self, texts):
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        return [self._vectors[text] for text in texts]

    def save(self):
        if self._path and len(self._vectors) > self._saved:
            texts = np.frombuffer("\n".join(self._vectors).encode(), np.uint8)
            np.savez(self._path, name=self.name, texts=texts, vectors=list(self._vectors.values()))


def records(path):
    return [document.record for document in read_documents([path])]


def rows(path):
    """Those of a table that opens with a line of comment."""
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]


def paragraphs(paths, count):
    """Distinct paragraphs of 50 characters or more, from whole documents taken at random."""
    found = {}
    for path in paths:
        texts = [record["text"] for record in records(path)]
        random.Random(0).shuffle(texts)
        lines = (line.strip() for text in texts for line in text.split("\n"))
        found |= dict.fromkeys(line for line in lines if len(line) >= 50)
    return list(found)[:count]


def signed(settings, texts):
    judge = Judge(settings.overridden({"workers": 1}))
    return judge.method, sign(judge, Intake(settings, judge.method).numbered(texts))


@contextmanager
def scratch_index(url, settings):
    index = DedupIndex(connect(url), f"semantic-benchmark-{secrets.token_hex(4)}", settings)
    try:
        yield index
    finally:
        index.client.indices.delete(index=index.name, ignore_unavailable=True)
