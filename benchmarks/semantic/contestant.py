"""One version's side of `versus`. It runs under that version's Python, so it imports no sibling.

Each line of its input is a job, and it answers with the seconds on the clock and of the processor.
"""

import inspect
import json
import sys
import time

import numpy as np

from es_dedup import DedupIndex, connect
from es_dedup.methods.semantic.encoder import load_encoder


class Remembered:
    """The model's vectors, as `versus` has saved them."""

    def __init__(self, path):
        with np.load(path) as saved:
            texts = saved["texts"].tobytes().decode().split("\n")
            self.name = str(saved["name"])
            self._vectors = dict(zip(texts, saved["vectors"], strict=True))

    def encode(self, texts):
        return [self._vectors[text] for text in texts]


def main(url, name, model, cache):
    encoders = {True: load_encoder(model), False: Remembered(cache)}
    encoders[True].encode(["This loads the model."])
    client = connect(url)
    has_nearest = "nearest" in inspect.signature(DedupIndex.query_many).parameters
    for action, with_model, nearest, items in map(json.loads, sys.stdin):
        semantic = {"encoder": encoders[with_model]}
        index = DedupIndex(client, name, method="semantic", semantic=semantic)  # with empty caches
        started, used = time.perf_counter(), time.process_time()
        if action == "add":
            index.add(items)
        else:
            more = {"nearest": nearest} if has_nearest else {}
            for some in [items] if action == "many" else ([each] for each in items):
                json.dumps([answer.as_json() for answer in index.query_many(some, **more)])
        print(time.perf_counter() - started, time.process_time() - used, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
