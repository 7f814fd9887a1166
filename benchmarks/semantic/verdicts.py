"""What `semantic` removes of labelled pairs and of edited texts."""

import random
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.reposts import is_aside
from benchmarks.semantic.shared import records, rows, signed
from es_dedup import deduplicate
from es_dedup.methods.semantic.given import VOUCHED_BYTES, GivenVectors
from es_dedup.methods.semantic.passages import size_of, split_passages
from es_dedup.methods.semantic.vectors import Embedded, unit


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
        found = (deduplicate([pair["a"], pair["b"]], settings).duplicates for pair in pairs)
        reasons = np.array([gone[0].reason if gone else "" for gone in found])
        removed = reasons != ""
        same = np.array([pair["label"] == 1 for pair in pairs])
        aside = np.array([is_aside(pair["a"]) for pair in pairs])
        for name, part in (("set aside", aside), ("tuning", ~aside)):
            print(f"{Path(path).name}, {name}, {part.sum()}: {_quality(removed[part], same[part])}")
            for reason in sorted(set(reasons[part & removed])):
                labels = same[part & (reasons == reason)]
                print(f"  {reason}: {len(labels)}, of which {(~labels).sum()} labelled different")


def lookalikes(_, settings):
    """Questions that differ in a small word or in their order, each way round. None is a copy."""
    for name in ("tuning", "set_aside"):
        pairs = rows(Path(__file__).with_name(f"lookalikes_{name}.tsv"))
        ways = ((pair, pair[::-1]) for pair in pairs)
        gone = sum(any(deduplicate(way, settings).duplicates for way in both) for both in ways)
        print(f"{name}: {gone} of {len(pairs)} removed")


def _quality(found, wanted):
    hits = (found & wanted).sum()
    return f"P {hits / max(found.sum(), 1):.3f} R {hits / wanted.sum():.3f}"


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


def given(arguments, settings):
    """`--vector-field`, with one vector of `--model` for each text that it may vouch for.

    There are no labels: it prints each removal that is not of an equal text, to be read.
    """
    encode = settings.build_method().encoder.encode
    for path in arguments.corpora:
        found = (each.get("instruction") or each.get("text", "") for each in records(path))
        short = (" ".join(text.split()) for text in found if 0 < size_of(text) <= VOUCHED_BYTES)
        texts = list(dict.fromkeys(short))[: arguments.count or 500]
        vectors = (
            _narrowed(settings, texts) if arguments.narrowed else unit(np.array(encode(texts)))
        )
        cosines = (vectors @ vectors.T)[np.tril_indices(len(texts), -1)]
        print(f"{Path(path).name}: {len(texts)} texts, median cosine {np.median(cosines):.2f}")
        embedded = [{"text": text, "v": own} for text, own in zip(texts, vectors, strict=True)]
        for threshold in (0.95, GivenVectors.default_threshold):
            result = deduplicate(embedded, vector_field="v", threshold=threshold)
            gone = [pair for pair in result.duplicates if pair.reason != "equal"]
            print(f"  {threshold}: {(cosines >= threshold).sum()} pairs reach it, {len(gone)} go")
            for pair in gone:
                print(f"    {pair.score:.3f} {pair.document.text}\n        = {pair.keeper.text}")


def _narrowed(settings, texts):
    """The method's own vectors with one more number, equal in all: cosines run from 0.75 to 1."""
    own = [Embedded.unpack(each.payload).section_vectors[-1] for each in signed(settings, texts)[1]]
    return np.c_[unit(np.array(own)) / 2, np.full(len(texts), np.sqrt(3) / 2)]
