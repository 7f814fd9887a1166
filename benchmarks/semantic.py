"""Measure the semantic method. Corpora are JSON Lines, gzipped or not.

    python -m benchmarks.semantic speed ABSTRACTS            # needs sentence-transformers
    python -m benchmarks.semantic thresholds STS PAWS
    python -m benchmarks.semantic removals LCQMC PAWS
    python -m benchmarks.semantic bands ABSTRACTS NEWS
    python -m benchmarks.semantic growth NEWS
    python -m benchmarks.semantic served ABSTRACTS NEWS --url URL
    python -m benchmarks.semantic edits ABSTRACTS
    python -m benchmarks.semantic retold ABSTRACTS --url URL    # --split tuning for the others
    python -m benchmarks.semantic patents PATENTS ABSTRACTS --url URL

`--cache FILE.npz` keeps the passages' vectors from one run to the next.
"""

# ruff: noqa: E501

import argparse
import random
import re
import secrets
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
from opensearchpy.helpers import bulk

from benchmarks.reposts import is_aside
from es_dedup import DedupIndex, deduplicate, read_documents
from es_dedup.connection import connect
from es_dedup.engine.batch import look_up, sign
from es_dedup.engine.judge import Judge
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.methods.semantic.options import DEFAULT_MODEL
from es_dedup.methods.semantic.passages import split_passages
from es_dedup.methods.semantic.vectors import Embedded, unit
from es_dedup.records.intake import Intake
from es_dedup.settings import Settings
from es_dedup.stores.base import Holder
from es_dedup.text.normalise import normalise_text
from es_dedup.text.words import Segmenter

# The abstracts of the eight patents, retold by a model.
RETOLD = {
    "CN85100312A": "这是一种既能给高温烟气除尘、又能回收废热的设备。它把静电除尘与热管换热做成一体，用热管来收集灰尘，并靠来回移动的平板刷子在运行中不停扫灰，使除尘和热回收都保持高效。",
    "CN102025678A": "提出一种估计信道的办法以及相应的设备和相干检测系统：先把导频处的信道参数变到离散余弦域，滤波后再反变换回来，并由此推算数据符号位置的信道衰落。由于余弦变换能使能量聚集，估计效果得到改善。",
    "CN101945314B": "耳机里带有一块存储器，记录它自己的功能参数。播放设备接上耳机后会读出这些参数，并据此改变工作模式，因此一台播放器能适配各种性能的耳机，始终给出最好的声音。",
    "CN110083831A": "一种识别中文专有名称的技术：先用大量文本训练BERT，再用它给标注语料编码，最后交给双向GRU和条件随机场学习。字向量随上下文变化，能表达一字多义，识别更准，所需参数和训练时间也比微调少。",
    "app2010102412224": "高炉顶部料罐均压排气的新做法：在排气口接一根J形水封管，靠调节管内水位来完成均压和放散。排出去的是空气而不再是煤气，不污染环境，设备更简单，投资和运行费用也更低。",
    "app2018103922220": "用来判断血液灌流器是否漏气的装置：把灌流器装进充有加压气体的内袋，袋里或袋面放一张湿度指示卡。看一眼卡片和袋子，就能方便而准确地知道密封是否完好。",
    "app2018103932133": "一台把报废动力电池的电芯切成规整小块的机器。电池从料斗落下，先被破碎成长条薄片，再由传送带匀速送到刀具下面，推杆带动刀具把它们均匀切块，最后落入收集箱。",
    "app2018103932383": "利用两种液体之间的温度差来发电的系统，由螺杆压缩机、螺杆膨胀机、高低压缓冲罐和气液分离罐依次连成回路，分离出的液体带动发电机。它按卡诺循环工作，把废弃能源变成电，减少浪费和污染。",
}  # fmt: skip
OTHER_CLAIMS = "一种折叠自行车，包括车架、前后车轮和座管，其特征在于，车架中部设有带锁扣的铰链，折叠后两个车轮并排靠在一起。所述座管可以完全缩入车架，座垫下方装有便于拖行的把手。所述车轮的轮毂内藏有发电线圈，为前灯和尾灯供电。"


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

    def encode_tokens(self, texts):
        return self._encoder.encode_tokens(texts)

    def save(self):
        if self._path and len(self._vectors) > self._saved:
            texts = np.frombuffer("\n".join(self._vectors).encode(), np.uint8)
            np.savez(self._path, name=self.name, texts=texts, vectors=list(self._vectors.values()))


def records(path):
    return [document.record for document in read_documents([path])]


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


def speed(arguments, settings):
    """Both sides embed the same paragraphs, cut to what sentence-transformers reads of them."""
    from sentence_transformers import SentenceTransformer

    peer, ours = SentenceTransformer(arguments.model, device="cpu"), load_encoder(arguments.model)
    whole = [record["text"] for record in records(arguments.corpora[0])][: arguments.count or 300]
    spans = peer.tokenizer(
        whole, truncation=True, max_length=peer.max_seq_length - 1, return_offsets_mapping=True
    )["offset_mapping"]
    texts = [text[: max(end for _, end in own)] for text, own in zip(whole, spans, strict=True)]

    def timed(name, embed):
        embed(texts[:4])
        started = time.perf_counter()
        vectors = embed(texts)
        rate = len(texts) / (time.perf_counter() - started)
        print(f"{name}: {rate:.1f} paragraphs/s")
        return rate, vectors

    peer_rate, expected = timed("sentence-transformers", peer.encode)
    rate, vectors = timed("es-dedup", ours.encode)
    method_settings = Settings.parse({"method": "semantic", "semantic": {"encoder": ours}})
    timed("es-dedup, signed sentence by sentence", lambda some: signed(method_settings, some))
    cosines = (unit(vectors) * unit(expected)).sum(axis=1)
    print(f"{rate / peer_rate:.2f}x; cosine mean {cosines.mean():.4f}, least {cosines.min():.4f}")


def thresholds(arguments, settings):
    """Precision and recall of a match (the cosine alone) and of a removal (with all its checks)."""
    for path, least_same in zip(arguments.corpora, (4, 1), strict=True):
        pairs = [pair for pair in records(path) if (arguments.split in pair["id"])]
        labels = np.array([pair["label"] for pair in pairs])
        _, batch = signed(settings, [pair[side] for pair in pairs for side in "ab"])
        documents = list(batch)
        same, related = labels >= least_same, labels >= min(least_same, 3)
        print(f"{Path(path).name}: {len(pairs)} pairs, {same.mean():.1%} the same")
        for cosine in (0.7, 0.78, 0.85, 0.89, 0.95):
            changes = {"threshold": cosine, "semantic": {"removal_threshold": cosine}}
            method = settings.overridden(changes).build_method()
            verdicts = [
                method.judge(second, first)
                for first, second in zip(documents[::2], documents[1::2], strict=True)
                if first.payload and second.payload
            ]
            assert len(verdicts) == len(pairs)
            match = np.array([verdict.score >= cosine for verdict in verdicts])
            removal = np.array([verdict.duplicate for verdict in verdicts])
            print(
                f"  {cosine:.2f} match of related {_quality(match, related)}"
                f" | match of same {_quality(match, same)} | removal {_quality(removal, same)},"
                f" unrelated {(removal & ~related).sum()} of {removal.sum()}"
            )
            if cosine == 0.89:
                kept = Counter(
                    (verdict.reason, "same" if is_same else "other")
                    for verdict, is_same in zip(verdicts, same, strict=True)
                    if verdict.variant
                )
                print("      kept:", sorted(kept.items()))


def removals(arguments, settings):
    """Each labelled pair through `dedup`. Nothing is fitted to the third that is set aside."""
    for path in arguments.corpora:
        pairs = records(path)
        removed = np.array(
            [bool(deduplicate([p["a"], p["b"]], settings).duplicates) for p in pairs]
        )
        same = np.array([pair["label"] == 1 for pair in pairs])
        aside = np.array([is_aside(pair["a"]) for pair in pairs])
        for name, part in (("set aside", aside), ("tuning", ~aside)):
            quality = _quality(removed[part], same[part])
            print(
                f"{Path(path).name}, {name}: {quality}, {removed[part].sum()} of {part.sum()} removed"
            )


def _quality(found, wanted):
    hits = (found & wanted).sum()
    return f"P {hits / max(found.sum(), 1):.3f} R {hits / wanted.sum():.3f}"


def paragraphs(paths, count):
    """Distinct paragraphs of 50 characters or more, from whole documents taken at random."""
    found = {}
    for path in paths:
        texts = [record["text"] for record in records(path)]
        random.Random(0).shuffle(texts)
        lines = (line.strip() for text in texts for line in text.split("\n"))
        found |= dict.fromkeys(line for line in lines if len(line) >= 50)
    return list(found)[:count]


class AllHolders:
    """A store in which every document of a batch is a keeper."""

    def __init__(self, batch):
        self._batch = batch

    def holders(self, field, keys, common, hidden=()):
        own = self._batch.keys(field)
        holders = [Holder(str(n), int(needed)) for n, needed in enumerate(own.needed)]
        positions = np.flatnonzero(np.isin(own.values, keys))
        found = {}
        for key, n in zip(own.values[positions].tolist(), own.owners(positions), strict=True):
            found.setdefault(key, []).append(holders[n])
        return {key: held if len(held) <= common else None for key, held in found.items()}


def bands(arguments, settings):
    """The engine's candidates for each paragraph, against an exact search of all the others."""
    texts = paragraphs(arguments.corpora, arguments.count or 20_000)
    method, batch = signed(settings, texts)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in batch]))
    lookups = look_up(Judge(settings), batch, AllHolders(batch))
    cosines, found, judged = [], [], []
    for number, lookup in enumerate(lookups):
        row = vectors @ vectors[number]
        row[number] = 0
        exact = np.flatnonzero(row >= method.threshold)
        cosines += row[exact].tolist()
        candidates = list(map(int, lookup))
        found += np.isin(exact, candidates).tolist()
        judged += np.isin(exact, candidates[: method.retrieval["bands"].candidates]).tolist()
    for name, least, hits in (
        ("query", method.threshold, found),
        ("removal", method.removal_threshold, judged),
    ):
        above = np.array(hits)[np.array(cosines) >= least]
        print(f"{name}, cosine {least:.2f} and up: {above.mean():.2%} of {len(above)} pairs found")
    rescored = np.array([len(lookup) for lookup in lookups]) / len(texts)
    print(
        f"{len(texts)} paragraphs; rescored: mean {rescored.mean():.2%}, most {rescored.max():.2%}"
    )


class DrawnEncoder:
    """Vectors with the mean and covariance of real ones, so that as many meet by chance."""

    name = "drawn"

    def __init__(self, real):
        self._mean, self._rng, self.seconds = real.mean(axis=0), np.random.default_rng(0), 0.0
        self._spread = np.linalg.cholesky(np.cov(real.T) + 1e-7 * np.eye(real.shape[1])).T

    def encode(self, texts):
        started = time.thread_time()
        drawn = self._mean + self._rng.standard_normal((len(texts), len(self._mean))) @ self._spread
        self.seconds += time.thread_time() - started
        return drawn


def growth(arguments, settings):
    """`deduplicate` without the model, which would take half an hour for 100,000 paragraphs."""
    texts = paragraphs(arguments.corpora, arguments.count or 100_000)
    sample = [split_passages(text, 384)[0] for text in random.Random(0).sample(texts, 1500)]
    real = unit(np.array(settings.build_method().encoder.encode(sample)))
    for count in (len(texts) // 20, len(texts) // 5, len(texts)):
        encoder, started = DrawnEncoder(real), time.perf_counter()
        deduplicate(texts[:count], method="semantic", semantic={"encoder": encoder})
        seconds = time.perf_counter() - started
        print(f"{count:,} paragraphs: {seconds:.1f} s, {encoder.seconds:.1f} s of it drawing")


def served(arguments, settings):
    """The same through an index: what `query` returns, against an exact search."""
    texts = paragraphs(arguments.corpora, arguments.count or 20_000)
    random.Random(1).shuffle(texts)
    queries, stored = texts[:500], texts[500:]
    method, batch = signed(settings, texts)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in batch]))
    exact = vectors[: len(queries)] @ vectors[len(queries) :].T
    with scratch_index(arguments.url, settings) as index:
        started = time.perf_counter()
        index.add({"id": number, "text": text} for number, text in enumerate(stored))
        print(f"indexed {len(stored) / (time.perf_counter() - started):.0f}/s")
        started = time.perf_counter()
        answers = list(index.query_many(queries))
        print(f"queried {len(queries) / (time.perf_counter() - started):.0f}/s")
    wanted = hits = 0
    for row, answer in zip(exact, answers, strict=True):
        best = {str(n) for n in np.argsort(-row)[:10] if row[n] >= method.threshold}
        wanted, hits = wanted + len(best), hits + len(best & {m.id for m in answer.matches})
    print(f"{hits} of the {wanted} matches in the exact top 10 returned")


def edits(arguments, settings):
    """Abstracts with one sentence taken from the most similar other abstract: none is a copy."""
    texts = [record["text"] for record in records(arguments.corpora[0])]
    method, batch = signed(settings, texts)
    originals = list(batch)
    vectors = unit(np.array([Embedded.unpack(each.payload).vectors[0] for each in originals]))
    nearest = (vectors @ vectors.T - 2 * np.eye(len(texts))).argmax(axis=1)
    sentences = [split_passages(text, method.options.passage_bytes) for text in texts]
    chance = random.Random(0)
    for name, replaces in (("added", 0), ("replaced", 1)):
        edited = []
        for own, neighbour in zip(sentences, nearest, strict=True):
            at = chance.randrange(len(own))
            taken = chance.choice(sentences[neighbour])
            edited.append("".join([*own[:at], taken, *own[at + replaces :]]))
        pairs = zip(signed(settings, edited)[1], originals, strict=True)
        verdicts = [method.judge(document, original) for document, original in pairs]
        close = sum(verdict.score >= method.removal_threshold for verdict in verdicts)
        removed = sum(verdict.duplicate for verdict in verdicts)
        print(
            f"a sentence {name}: of {len(texts)}, {close} reach the cosine, {removed} are removed"
        )


def retold(arguments, settings):
    """How often an abstract is first for its retelling: by `query`, and by either half alone."""
    path = Path(__file__).parent / "retold" / f"{arguments.split or 'set_aside'}.tsv"
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
    sources, texts = zip(*rows, strict=True)
    stored = [record for path in arguments.corpora for record in records(path)]
    with scratch_index(arguments.url, settings) as index:
        index.add(stored)
        answers = list(index.query_many(texts, top=5))
        ranks = {"query": [[match.id for match in answer.ranked] for answer in answers]}
        ranks |= _by_bm25(index.client, f"{index.name}-bm25", stored, texts)
    own, others = (
        [unit(Embedded.unpack(each.payload).section_vectors) for each in signed(settings, side)[1]]
        for side in (texts, stored)
    )
    cosines = np.array([[(one @ other.T).max() for other in others] for one in own])
    ranks["vectors alone"] = [[stored[n]["id"] for n in np.argsort(-row)[:5]] for row in cosines]
    for name, found in ranks.items():
        first = sum(ids[:1] == [source] for source, ids in zip(sources, found, strict=True))
        among = sum(source in ids for source, ids in zip(sources, found, strict=True))
        print(f"{name}: first for {first} of {len(texts)}, among five for {among}")
    matched = sum(s in [m.id for m in a.matches] for s, a in zip(sources, answers, strict=True))
    print(f"the source reaches the threshold for {matched}")


def _by_bm25(client, name, stored, texts):
    """The server's own ranking of titles and texts, with each usual way to split Chinese."""
    splits = {
        "characters": lambda text: re.findall(r"[a-z0-9]+|\S", text),
        "pairs of characters": lambda text: map("".join, pairwise(text)),
        "jieba's words": Segmenter().words,
    }

    def fields(text):
        return {field: " ".join(split(normalise_text(text))) for field, split in splits.items()}

    mapped = {field: {"type": "text", "analyzer": "whitespace"} for field in splits}
    client.indices.create(index=name, body={"mappings": {"properties": mapped}})
    try:
        actions = ({"_id": r["id"], **fields(f"{r['title']} {r['text']}")} for r in stored)
        bulk(client, actions, index=name, refresh=True)
        found = {f"BM25 on {field}": [] for field in splits}
        for field, terms in (pair for text in texts for pair in fields(text).items()):
            body = {"query": {"match": {field: terms}}, "size": 5, "_source": False}
            hits = client.search(index=name, body=body)["hits"]["hits"]
            found[f"BM25 on {field}"].append([hit["_id"] for hit in hits])
        return found
    finally:
        client.indices.delete(index=name)


def patents(arguments, settings):
    """Index the patents among the abstracts, and ask for each in four ways."""
    with scratch_index(arguments.url, settings) as index:
        outcome = index.add([record for path in arguments.corpora for record in records(path)])
        print(f"{outcome.summary.documents} indexed, {outcome.summary.duplicates} duplicates")
        own, first = records(arguments.corpora[0]), Counter()
        for patent in own:
            claims = patent["claims"].strip().split("\n")
            asked = {
                "its abstract retold": RETOLD[patent["id"]],
                "the same as a claim": {"claims": RETOLD[patent["id"]]},
                "its claims": {"claims": patent["claims"]},
                "its longest claim, below a new text": f"{OTHER_CLAIMS}{max(claims, key=len)}",
            }
            for name, query in asked.items():
                first[name] += index.query(query, top=5, nearest=True)[0].id == patent["id"]
        for name, count in first.items():
            print(f"{name}: first for {count} of {len(own)}")


def main():
    measures = {
        each.__name__: each
        for each in (speed, thresholds, removals, bands, growth, served, edits, retold, patents)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--count", type=int, help="paragraphs to take")
    parser.add_argument("--split", default="", help="only the pairs with this in their ids")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--url")
    arguments = parser.parse_args()
    encoder = CachingEncoder(arguments.model, arguments.cache)
    given = {"method": "semantic", "threshold": arguments.threshold}
    try:
        measures[arguments.measure](
            arguments, Settings.parse(given | {"semantic": {"encoder": encoder}})
        )
    finally:
        encoder.save()


if __name__ == "__main__":
    main()
