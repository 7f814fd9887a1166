"""Keys, stages and settings, with an encoder whose vectors the test chooses."""

import hashlib
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from es_dedup import DedupIndex, Settings, compare, deduplicate
from es_dedup.documents import Document
from es_dedup.errors import InputError, SettingsError
from es_dedup.methods.semantic import method as method_module
from es_dedup.methods.semantic.bands import BAND_BITS, BANDS, band_hashes, bands_needed
from es_dedup.methods.semantic.searching import UNMATCHED
from es_dedup.methods.semantic.vectors import scattered, to_stored, unit


@dataclass
class Angles:
    """`subject@0.9` has the cosine 0.9 to `subject`; all other pairs are about at right angles."""

    name: str = "angles"

    def encode(self, texts):
        return [self._vector(text) for text in texts]

    def _vector(self, text):
        subject, _, cosine = text.partition("@")
        axis = self._direction(subject)
        if not cosine:
            return axis
        other = self._direction(text)
        other = unit(other - (other @ axis) * axis)
        return float(cosine) * axis + np.sqrt(1 - float(cosine) ** 2) * other

    def _direction(self, text):
        return unit(np.frombuffer(hashlib.shake_128(text.encode()).digest(384), np.int8))


def settings(threshold=None, **options):
    table = {"encoder": Angles(), **options}
    return Settings.parse({"method": "semantic", "threshold": threshold, "semantic": table})


def search(query, stored, top=10, **options):
    method = settings(**options).build_method()
    documents = [Document(record, id=name) for name, record in {"query": query, **stored}.items()]
    method.sign(documents)
    found = method.search(documents[0], documents[1:], 2 * top)[:top]
    return {
        d.id: verdict.details["section"] for d, verdict in found if verdict.reason not in UNMATCHED
    }


QUERY = {"abstract": "a", "claims": "c"}
STORED = {
    "by abstract": {"abstract": "a@0.88", "claims": "x"},
    "by both": {"abstract": "a@0.84", "claims": "c@0.86"},
    "by claims": {"abstract": "a@0.7", "claims": "c@0.97"},
    "only claims": {"claims": "c@0.82"},
    "crossed": {"abstract": "c", "claims": "a"},
    "neither": {"abstract": "a@0.75", "claims": "c@0.75"},
}


def test_each_match_names_its_section_and_the_best_comes_first():
    """Two close sections count for more than one."""
    assert list(search(QUERY, STORED).items()) == [
        ("by claims", "claims"),
        ("by both", "claims"),
        ("by abstract", "abstract"),
        ("only claims", "claims"),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"screen_tags": ["abstract"]}, {"by abstract", "by both"}),
        ({"screen_tags": ["abstract"], "screen_threshold": 0.65}, {"by abstract", "by both", "by claims"}),
        ({"screen_threshold": 0.87}, {"by abstract", "by claims"}),
        ({"list_size": 1}, {"by abstract"}),
        ({"list_size": 1, "screen_tags": ["claims", "abstract"]}, {"by claims"}),
        ({"max_results": 2}, {"by abstract", "by both"}),
        ({"threshold": 0.95}, {"by claims"}),
        ({"screen_tags": ["background"], "threshold": 0.95}, {"by claims"}),  # the query lacks it
    ],
)  # fmt: skip
def test_the_stages_follow_their_settings(options, expected):
    assert set(search(QUERY, STORED, **options)) == expected


def test_a_removal_needs_more_than_a_match():
    assert compare("a", "a@0.85", settings()).reason == "below_removal_threshold"
    assert settings(0.6).build_method().removal_threshold == 0.8
    assert settings(0.95, removal_threshold=0.9).build_method().removal_threshold == 0.95


def test_sections_must_be_covered_by_one_keeper():
    records = [{"abstract": "a"}, {"claims": "c"}, {"abstract": "a", "claims": "c"}]
    assert not deduplicate(records, settings()).duplicates


def test_golden_keys():
    vector = to_stored(np.array([[(7 * n * n + 3 * n) % 41 - 20 for n in range(384)]]))
    assert scattered(0, 6).tolist() == [1, -2, -4, -8, 5, 3]
    assert band_hashes(vector)[0, [0, 1, -1]].tolist() == [5165, 13417, 1572793]

    document = Document({"abstract": "甲乙丙丁戊己庚辛。子丑寅卯辰巳午未。", "claims": "A claim."})
    signed = settings().build_method().sign([document])
    assert signed["signatures"].values.tolist() == [315006225189, 329151610601, 387530431233]
    assert (
        hashlib.sha256(signed["bands"].values.astype("<u8")).hexdigest()[:16] == "f700cbf5ea677242"
    )
    assert hashlib.sha256(document.payload).hexdigest()[:16] == "16c12c0528bf6fab"


def test_bands_equal_the_plain_computation():
    vector = to_stored(np.random.default_rng(1).normal(size=(1, 16)))
    planes = scattered(0, 16 * BANDS * BAND_BITS).reshape(16, -1).T.tolist()
    sides = [sum(int(a) * b for a, b in zip(vector[0], plane, strict=True)) > 0 for plane in planes]
    plain = [
        band << BAND_BITS | sum(sides[band * BAND_BITS + bit] << bit for bit in range(BAND_BITS))
        for band in range(BANDS)
    ]
    assert band_hashes(vector)[0].tolist() == plain


@pytest.mark.parametrize("cosine", [0.78, 0.89, 0.97])
def test_pairs_at_the_threshold_share_enough_bands(cosine):
    first, second = (
        band_hashes(to_stored(np.array(Angles().encode([f"{n}{tail}" for n in range(1000)]))))
        for tail in ("", f"@{cosine}")
    )
    assert ((first == second).sum(axis=1) >= bands_needed(cosine)).mean() >= 0.97
    assert ((first[1:] == second[:-1]).sum(axis=1) >= bands_needed(cosine)).mean() < 0.01


def test_one_matching_section_of_many_is_retrieved(client, index_name):
    tags = ["abstract", "claims", "background", "invention", "drawings", "embodiments"]
    index = DedupIndex(client, index_name, settings())
    index.add({"id": n, **{tag: f"{tag} {n}" for tag in tags}} for n in range(20))
    query = {tag: f"new {tag}" for tag in tags} | {"invention": "invention 7@0.86"}
    assert [match.id for match in index.query(query)] == ["7"]


def test_a_long_text_is_checked_to_its_last_sentence():
    chance = np.random.default_rng(2)
    sentences = ["".join(map(chr, chance.integers(0x5000, 0x5200, 12))) + "。" for _ in range(2001)]
    original = "".join(sentences[:-1])
    assert compare(original, "".join(sentences[5:-1]), settings()).verdict.duplicate
    verdict = compare(original, "".join(sentences), settings()).verdict
    assert (verdict.reason, verdict.details["difference"]["passage"]) == (
        "new_passage",
        sentences[-1],
    )


def test_odd_texts_are_handled():
    texts = ["", "——", "【摘要】", "甲" * 1_000_000, "乙\0丙\ud800丁", "乙丙丁"]
    result = deduplicate(texts, settings())
    assert (result.summary.empty, [pair.id for pair in result.duplicates]) == (3, ["5"])


def test_too_many_sentences_are_refused(monkeypatch):
    monkeypatch.setattr(method_module, "MAX_PASSAGES", 10)
    with pytest.raises(InputError, match="11 sentences"):
        deduplicate(["甲乙丙丁戊己庚辛。" * 11], settings())


def test_a_record_with_no_section_is_refused():
    with pytest.raises(InputError, match="no field 'text'"):
        deduplicate([{"page": "a"}], settings())


def test_an_unknown_screening_tag_is_refused():
    with pytest.raises(SettingsError, match="unknown tag 'abstrct'"):
        settings(screen_tags=["abstrct"]).build_method()


@pytest.mark.parametrize("vectors", [[[1.0]], [1.0, 2.0], [[1.0], [float("nan")]]])
def test_a_faulty_encoder_is_named(vectors):
    encoder = Angles("faulty")
    encoder.encode = lambda texts: vectors
    with pytest.raises(SettingsError, match="faulty"):
        deduplicate(["a", "b"], settings(encoder=encoder))


def test_only_this_method_needs_the_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["onnx", "onnxruntime", "tokenizers", "huggingface_hub", "safetensors"]))
from es_dedup import DedupError, deduplicate
assert len(deduplicate(["甲乙丙丁", "甲乙丙丁"], semantic={"list_size": 5}).kept) == 1
try:
    deduplicate(["甲"], method="semantic")
except DedupError as error:
    print(error)
"""
    ran = subprocess.run(
        [sys.executable, "-X", "utf8", "-"], input=script.encode(), capture_output=True, check=True
    )
    assert b"pip install '.[semantic]'" in ran.stdout
