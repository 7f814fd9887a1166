"""The speed of the model, and of all but the model."""

import random
import time

import numpy as np

from benchmarks.semantic.shared import paragraphs, records, signed
from es_dedup import deduplicate
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.methods.semantic.passages import split_passages
from es_dedup.methods.semantic.vectors import unit
from es_dedup.settings import Settings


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
