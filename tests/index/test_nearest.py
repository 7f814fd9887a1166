"""`query` on a semantic index, with an encoder whose vectors the test chooses."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from es_dedup import DedupIndex
from es_dedup.documents import value_at
from es_dedup.methods.semantic.given import WordEncoder
from es_dedup.methods.semantic.sections import READY_TAGS
from es_dedup.methods.semantic.terms import Pool, terms_of
from tests.index.test_format import restored
from tests.methods.test_semantic_method import Angles, settings

CLAIMS = [
    "1. 一种花盆，包括盆体、储水箱和水泵，其特征在于，盆体内装有湿度传感器。",
    "2. 根据权利要求1所述的花盆，水泵每次工作2.5秒后自动停止。",
    "3. 根据权利要求1所述的花盆，支架顶端装有红蓝两色的发光二极管。",
]
LOCK = "一种自行车锁，锁梁由淬火钢制成，钥匙孔外有防尘盖。"


@dataclass
class Lookalike(Angles):
    """All that follows a space is unknown to it."""

    def _vector(self, text):
        return super()._vector(text.split()[0])


def by_words(client, name, **more):
    return DedupIndex(client, name, method="semantic", semantic={"encoder": WordEncoder()}, **more)


def test_the_best_few_are_the_first_of_the_best_many(client, index_name):
    index = DedupIndex(client, index_name, settings())
    index.add({"id": n, "abstract": f"a@0.{8000 + 5 * n}", "claims": f"x{n}"} for n in range(130))
    index.add([{"id": "copied", "abstract": "other", "claims": "c"}])
    query = {"abstract": "a", "claims": "c"}
    many = [match.id for match in index.query(query, top=100)]
    assert (len(many), many[0]) == (100, "copied")
    assert [match.id for match in index.query(query, top=5)] == many[:5]


@pytest.mark.parametrize("scope", [{}, {"same": "site"}, {"filter_fields": ["site"]}])
def test_words_find_what_vectors_miss(client, index_name, scope):
    """Among more documents than are candidates, and behind better ones that are not wanted."""
    index = DedupIndex(client, index_name, settings(encoder=Lookalike()), **scope)
    index.add({"id": n, "text": f"x{n} {LOCK if scope else n}", "site": "乙"} for n in range(150))
    index.add([{"id": "lock", "text": f"far {LOCK[:15]}", "site": "甲"}])
    where = {"site": "甲"} if "filter_fields" in scope else None
    [answer] = index.query_many(
        [{"text": f"asked {LOCK}", "site": "甲"}], top=3, where=where, nearest=True
    )
    assert (answer.matches, answer.nearest[0].id) == ([], "lock")
    assert len(answer.nearest) == (1 if scope else 3)


def test_one_section_of_many_finds_its_match(client, index_name):
    """Together they have more bands than a server takes in one query."""
    index = DedupIndex(client, index_name, settings(), within=30)
    index.add({"id": n, "results": f"{n}@0.8", "date": "2024-05-01"} for n in "ab")
    query = {tag: f"x{n}" for n, tag in enumerate(READY_TAGS)} | {"results": "a", "date": "2024-05-20"}  # fmt: skip
    assert [match.id for match in index.query(query)] == ["a"]


def test_ignored_words_find_nothing(client, index_name):
    advert = "".join(map(chr, range(0x5100, 0x5190)))
    index = DedupIndex(client, index_name, settings(encoder=Lookalike()), ignore=["广告.*"])
    index.add({"id": n, "text": f"x{n} {n}\n广告{advert[n : n + 20]}"} for n in range(120))
    index.add([{"id": "lock", "text": f"far {LOCK[:2]}"}])
    assert index.query(f"asked {LOCK[:2]}\n广告{advert}", top=3, nearest=True)[0].id == "lock"


def test_copies_do_not_crowd_out_other_texts(client, index_name):
    index = DedupIndex(client, index_name, settings())
    index.add({"id": f"copy {n}", "text": "a@0.7"} for n in range(30))
    index.add({"id": n, "text": f"a@0.6{n}"} for n in range(3))
    assert {"0", "1", "2"} < {match.id for match in index.query("a", top=15, nearest=True)}


def test_only_the_best_candidates_are_fetched(client, index_name, monkeypatch):
    index = DedupIndex(client, index_name, settings())
    index.add({"id": n, "text": f"a@0.{500 + n}"} for n in range(200))
    fetched, get = [], index.store.transport.get
    monkeypatch.setattr(index.store.transport, "get", lambda ids, **how: fetched.extend(ids) or get(ids, **how))  # fmt: skip
    assert [match.id for match in index.query("a", top=2, nearest=True)] == ["199", "198"]
    assert len(fetched) < 20


@pytest.mark.parametrize("nearest", [False, True])
def test_a_match_need_not_be_a_keeper(client, index_name, nearest):
    index = DedupIndex(client, index_name, settings(), filter_fields=["site"])
    index.add({"id": n, "text": text, "site": n} for n, text in enumerate(["a", "a", "b"]))
    index.decide([{"id": "2", "decision": "duplicate", "duplicate_of": "0"}])
    assert [match.id for match in index.query("a", where={"site": 1}, nearest=nearest)] == ["1"]
    for where in (None, {"site": 2}):
        best = index.query("b", where=where, nearest=nearest)[0]
        assert (best.id, best.group, best.score) == ("2", "0", 1)


def test_the_nearest_are_told_from_the_matches(client, index_name):
    index = DedupIndex(client, index_name, settings())
    index.add({"id": cosine, "title": "题", "text": f"a@{cosine}"} for cosine in ("0.5", "0.85", "0.7"))  # fmt: skip
    assert [match.id for match in index.query("a")] == ["0.85"]
    assert index.query("b") == []
    assert not next(index.query_many(["a"])).ranked
    assert len(index.query("b", nearest=True)) == 3
    found = json.loads(json.dumps(next(index.query_many(["a"], nearest=True)).as_json()))
    assert [(e["id"], e["title"], e["rank"], e["reason"]) for e in found["matches"] + found["nearest"]] == [
        ("0.85", "题", 1, "section"),
        ("0.7", "题", 2, "below_threshold"),
        ("0.5", "题", 3, "below_threshold"),
    ]  # fmt: skip


def test_a_match_is_not_hidden_by_its_rank(client, index_name):
    index = DedupIndex(client, index_name, settings(encoder=Lookalike()))
    index.add([{"id": "words", "text": f"a@0.7 {LOCK}"}, {"id": "vector", "text": "a@0.8"}])
    [answer] = index.query_many([f"a {LOCK}"], top=1, nearest=True)
    assert [match.id for match in answer.ranked] == ["words"]
    assert [(m.id, m.verdict.details["rank"]) for m in answer.matches] == [("vector", 2)]


@pytest.mark.parametrize(
    ("field", "stored"),
    [
        ("claims", {"abstract": LOCK, "claims": "\n".join(CLAIMS)}),
        ("claims", {"claims": CLAIMS}),
        ("权利要求书", {"权利要求书": "".join(f"<p>{each.replace('水泵', '<b>水泵</b>')}</p>" for each in CLAIMS)}),
        ("text", {"text": f"摘要：{LOCK}\n【权利要求】" + "\r\n\r\n".join(each[:20] + "\n" + each[20:] for each in CLAIMS)}),
    ],
)  # fmt: skip
def test_passages_have_their_claims_and_offsets(client, index_name, field, stored):
    index = by_words(client, index_name)
    index.add([{"id": "planter", **stored}])
    asked = f"1、另有折叠的遮阳篷布，用卡扣固定。\n2、{CLAIMS[2][3:]}\n3、{CLAIMS[1][3:]}"
    [match] = index.query({"claims": asked}, nearest=True)
    passages = match.verdict.details["passages"]
    assert [(each["claim"], each["source_claim"]) for each in passages] == [(2, 3), (3, 2)]
    given = value_at(stored, field)
    given = given if isinstance(given, str) else "\n".join(given)
    for each in passages:
        assert (each["field"], each["source_field"]) == ("claims", field)
        assert asked[each["start"] : each["end"]] == each["text"]
        there = given[each["source_start"] : each["source_end"]]
        assert there.replace("<b>", "").replace("</b>", "").replace("\n", "") == each["source_text"]


def test_offsets_count_what_is_ignored(client, index_name):
    index = by_words(client, index_name, ignore=[r"\[\d+\]"])
    text = f"[0001]{CLAIMS[0]}[0002]{LOCK.replace('制成', '制成[7]')}[0003]{CLAIMS[2]}"
    index.add([text])
    [passage] = index.query(LOCK, nearest=True)[0].verdict.details["passages"]
    assert abs(passage["source_start"] - text.index("一种自行车锁")) <= 3
    assert abs(passage["source_end"] - text.index("[0003]")) <= 3


def test_a_claim_finds_a_description(client, index_name):
    index = by_words(client, index_name)
    index.add([{"id": "lock", "description": LOCK}, {"id": "planter", "claims": CLAIMS}])
    best = index.query({"claims": LOCK}, nearest=True)[0]
    assert (best.id, best.verdict.reason, round(best.score, 2)) == ("lock", "other_section", 1)


def test_a_short_stock_section_does_not_outrank_the_claims(client, index_name):
    index = by_words(client, index_name)
    stock = {"technical_field": "本发明涉及园艺。"}
    index.add({"id": n, "claims": f"{LOCK}长{n}厘米。", **stock} for n in range(20))
    index.add([{"id": "planter", "description": CLAIMS[:2]}])
    assert index.query({"claims": CLAIMS, **stock}, nearest=True)[0].id == "planter"


def test_a_released_index_answers_and_takes_documents(client, index_name):
    restored(client, index_name, "semantic")
    index = DedupIndex(client, index_name, semantic={"encoder": Angles()})
    assert [(m.id, m.duplicate) for m in index.query(LOCK)] == [("lock", True), ("copy", True)]
    best = index.query({"claims": f"{CLAIMS[1]}另有遮阳的篷布。"}, nearest=True)[0]
    assert best.id == "planter"
    index.add([{"id": "new", "text": "另有折叠的遮阳篷布，用卡扣固定。"}])
    assert index.query("遮阳篷布", nearest=True)[0].id == "new"


@pytest.mark.parametrize("where", [None, {"site": "甲"}])
def test_the_best_of_many_is_found_without_stored_words(client, index_name, monkeypatch, where):
    """As a release before 0.3 wrote them."""
    monkeypatch.setattr("es_dedup.index.nearest.stored_fields", lambda *_: {})
    index = DedupIndex(client, index_name, settings(), filter_fields=["site"])
    index.add({"id": n, "text": f"a@0.{800 + n}", "site": "甲"} for n in range(30))
    assert client.count(index=index_name, body={"query": {"exists": {"field": "words"}}})["count"] == 0  # fmt: skip
    assert [match.id for match in index.query("a", top=2, where=where)] == ["29", "28"]
    assert len(index.query("b", top=3, where=where, nearest=True)) == 3


def test_terms_never_change():
    [terms] = terms_of(["水泵，Pump 水"])
    golden = ["6c34", "6cf5", "93ebc092", "6c3400006cf5", "6cf593ebc092", "93ebc09200006c34"]
    assert list(map("{:x}".format, terms.values.tolist())) == golden
    assert terms.counts.sum() == 7


def test_word_scores_equal_the_plain_computation():
    chance = np.random.default_rng(3)
    texts = ["".join(chance.choice(list("甲乙丙丁戊己"), n)) for n in chance.integers(2, 30, 20)]
    query, *others = ([*text, *map(str.__add__, text, text[1:])] for text in texts)
    usual, expected = max(np.mean(list(map(len, others))), len(query)), np.zeros(len(others))
    for size in (1, 2):
        terms = {term for term in query if len(term) == size}
        holders = {term: sum(term in other for other in others) for term in terms}
        weights = {t: np.log(1 + (len(others) - n + 0.5) / (n + 0.5)) for t, n in holders.items()}
        for number, other in enumerate(others):
            for term, weight in weights.items():
                count = other.count(term)
                gain = 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(other) / usual))
                expected[number] += gain * weight / sum(weights.values())
    asked, *pool = terms_of(texts)
    assert Pool(pool).scores(asked) == pytest.approx(expected)
