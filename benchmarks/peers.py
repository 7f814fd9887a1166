"""The other tools, each as a program from a corpus file to a file of duplicates.

    python -m benchmarks.peers PEER CORPUS DUPLICATES [PROCESSES]

They read with the same fast libraries as es-dedup, and hash on as many processes as asked.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, islice
from multiprocessing import Pool
from typing import Any

import msgspec
from isal import igzip_threaded

THRESHOLD, PERMUTATIONS, BANDS = 0.8, 128, 16

Found = Iterator[tuple[str, str]]  # a duplicate and its keeper


def read(path: str) -> Iterator[dict[str, Any]]:
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            yield from read(os.path.join(path, name))
        return
    with igzip_threaded.open(path) if path.endswith(".gz") else open(path, "rb") as lines:
        yield from map(msgspec.json.decode, lines)


def batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])


def write(path: str, found: Found) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": a, "duplicate_of": b}) + "\n" for a, b in found)


def sketches(path: str, sketch: Callable[[str], Any], processes: int) -> Iterator[tuple[str, Any]]:
    ids: list[str] = []

    def texts() -> Iterator[str]:
        for record in read(path):
            if record["text"].strip():
                ids.append(record["id"])
                yield record["text"]

    if processes == 1:
        yield from ((ids[n], each) for n, each in enumerate(map(sketch, texts())))
        return
    with Pool(processes) as pool:
        yield from ((ids[n], each) for n, each in enumerate(pool.imap(sketch, texts(), 256)))


def keep_first(sketched: Iterable[tuple[str, Any]], lsh: Any) -> Found:
    """Query, check the estimate, insert: the loop for both MinHash libraries."""
    kept: list[tuple[str, Any]] = []
    for name, sketch in sketched:
        near = [(sketch.jaccard(kept[n][1]), kept[n][0]) for n in lsh.query(sketch)]
        if near and max(near)[0] >= THRESHOLD:
            yield name, max(near)[1]
        else:
            lsh.insert(len(kept), sketch)
            kept.append((name, sketch))


def rensa_sketch(text: str) -> Any:
    from rensa import RMinHash

    sketch = RMinHash(PERMUTATIONS, 42)
    sketch.update([text[at : at + 5] for at in range(max(len(text) - 4, 1))])
    return sketch


def rensa(path: str, processes: int) -> Found:
    from rensa import RMinHashLSH

    lsh = RMinHashLSH(THRESHOLD, PERMUTATIONS, BANDS)
    return keep_first(sketches(path, rensa_sketch, processes), lsh)


def rensa_prehashed(path: str, processes: int) -> Found:
    """NumPy hashes the 5-grams, so no strings are made. rensa's own threads do the rest."""
    import numpy as np
    from rensa import RMinHash, RMinHashLSH

    lsh, sketched, count = RMinHashLSH(THRESHOLD, PERMUTATIONS, BANDS), [], 0
    for batch in batches((record for record in read(path) if record["text"].strip()), 64):
        texts = [record["text"] + "\0" * 4 for record in batch]
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
        hashes = codes.astype(np.uint64)
        for step in range(1, 5):
            hashes[step:] = hashes[step:] * np.uint64(0x9E3779B97F4A7C15) + codes[:-step]
        starts = np.cumsum([0, *map(len, texts)]).astype(np.uint64)
        matrix = RMinHash.digest_matrix_from_flat_token_hashes(hashes, starts, PERMUTATIONS, 42)
        lsh.insert_matrix(matrix, count)
        sketched.append(([record["id"] for record in batch], matrix))
        count += len(batch)

    # A matrix gives only flags, so the few flagged rows are matched to their keepers here.
    buckets: dict[tuple[int, bytes], list[tuple[str, Any]]] = {}
    for names, matrix in sketched:
        flags = lsh.query_duplicate_flags_matrix(matrix)
        rows = matrix.to_rows() if any(flags) else []
        for name, row in compress(zip(names, rows, strict=False), flags):
            sketch = np.array(row)
            bands = [(n, band.tobytes()) for n, band in enumerate(sketch.reshape(BANDS, -1))]
            kept = dict(each for band in bands for each in buckets.get(band, ()))
            near = [((sketch == other).mean(), keeper) for keeper, other in kept.items()]
            if near and max(near)[0] >= THRESHOLD:
                yield name, max(near)[1]
            else:
                for band in bands:
                    buckets.setdefault(band, []).append((name, sketch))


def jieba_words(text: str) -> list[str]:
    import jieba

    jieba.setLogLevel("ERROR")
    return [word for word in jieba.cut(text) if word.isalnum()]


_EMPTY: list[Any] = []


def datasketch_sketch(text: str) -> Any:
    from datasketch import LeanMinHash, MinHash

    if not _EMPTY:
        _EMPTY.append(MinHash(PERMUTATIONS))  # copying it saves drawing the permutations again
    words, sketch = jieba_words(text), _EMPTY[0].copy()
    sketch.update_batch(
        {" ".join(words[n : n + 3]).encode() for n in range(max(len(words) - 2, 1))}
    )
    return LeanMinHash(sketch)


def datasketch(path: str, processes: int) -> Found:
    from datasketch import MinHashLSH

    lsh = MinHashLSH(THRESHOLD, PERMUTATIONS)
    return keep_first(sketches(path, datasketch_sketch, processes), lsh)


def simhash_sketch(text: str) -> int:
    from simhash import Simhash

    return int(Simhash(jieba_words(text) or [text]).value)


def simhash(path: str, processes: int) -> Found:
    from simhash import Simhash, SimhashIndex

    index = SimhashIndex([], k=3)
    index.log.disabled = True
    for name, value in sketches(path, simhash_sketch, processes):
        if near := index.get_near_dups(Simhash(value)):
            yield name, min(near)
        else:
            index.add(name, Simhash(value))


if __name__ == "__main__":
    peers = (rensa, rensa_prehashed, datasketch, simhash)
    peer = {each.__name__: each for each in peers}[sys.argv[1]]
    write(sys.argv[3], peer(sys.argv[2], int(sys.argv[4]) if sys.argv[4:] else 1))
