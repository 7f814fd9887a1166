"""Stored data stays readable. A failure here means that existing indices would match nothing.

If a dependency's upgrade caused it, restore the keys. If the change is meant, raise
`schema.FORMAT`, and write the new format's files with `python -m tests.index.test_format URL`.
"""

import json
import sys
import unicodedata
from pathlib import Path

import opencc
import pytest
from opensearchpy import OpenSearch

from es_dedup import DedupError, DedupIndex
from es_dedup.documents import Document
from es_dedup.index import script_table
from es_dedup.methods.overlap import Overlap
from es_dedup.methods.prose import ProseOptions
from es_dedup.stores.opensearch import schema
from es_dedup.support.encoding import digest
from es_dedup.text.normalise import normalise
from tests.helpers import keepers_of, stored_duplicates

FOLDER = Path(__file__).parents[1] / "format"

FERRY = (
    "青禾渡口的夜班轮渡从下周起恢复运行，末班船推迟到晚上十点半。港务站说，停航期间更换了两岸的跳板和照明，"
    "候船室也加装了座椅。推自行车过江的乘客请从东侧通道上船，遇到大雾或大风，当天的班次会在码头和广播里另行通知。"
    "常在对岸上夜班的周师傅说，这样一来，他下班后就不必再绕行上游的公路桥了。"
)
ORCHARD = (
    "The orchard above the mill pond will open to pickers on Saturday, weather permitting. Ladders "
    "are lent at the gate, baskets are weighed on the way out, and windfalls go to the cider press."
)
TEXTS = {
    "chinese": FERRY,
    "english": ORCHARD,
    "short": "渡口停航",
    "traditional": "港務站說，停航期間更換了兩岸的跳板和照明，乾燥的候船室裡也加裝了座椅。",
    "markup": "<p>气温降到 &minus;3.5℃，<b>Ｃ＋＋</b>课&#25913;在\u200b室内<br>a < b</p><script>x()</script>",
    "other scripts": "Паром ходит ночью. フェリーは夜も動く。 나룻배 cafe\u0301 Straße ﬁn 🙂 \ud800\0",
}
SETTINGS = {"keep": "priority", "filter_fields": ["site"]}
RECORDS = [
    {"id": "ferry", "text": FERRY, "site": "甲报", "priority": 2},
    {"id": "repost", "text": f"（转载）{FERRY}", "site": "乙报"},
    {"id": "orchard", "text": ORCHARD, "extra": {"any": [1, None]}},
    {"id": "titled", "title": "通知", "text": "渡口停航"},
    {"id": "empty", "text": ""},
    "没有编号的一句话",
]


def signatures():
    documents = [Document({"text": text}, text=text) for text in TEXTS.values()]
    keys = Overlap(0.8, ProseOptions()).sign(documents)["signatures"]
    return {name: keys[position].tolist() for position, name in enumerate(TEXTS)}


def folding():
    """A digest of what becomes of each block of characters, as far as Unicode 3.2 had them."""
    known = unicodedata.ucd_3_2_0.category
    blocks = {
        f"{start:04X}": [f"甲{chr(n)}乙" for n in range(start, start + 0x1000) if known(chr(n)) not in ("Cn", "Cs")]
        for start in range(0, 0x10000, 0x1000)
    }  # fmt: skip
    return {
        name: digest("\n".join(normalise(texts).texts()).encode()) for name, texts in blocks.items()
    }


def dump(client, name):
    hits = client.search(index=name, body={"sort": "arrival"})["hits"]["hits"]
    return {
        "mappings": client.indices.get_mapping(index=name)[name]["mappings"],
        "documents": {hit["_id"]: hit["_source"] for hit in hits},
    }


def needed_to_read(stored):
    del stored["mappings"]["_meta"]["es_dedup"]["opencc"]
    del stored["documents"]["repost"]["verdict"]["details"]["differences"]
    return stored


def golden(name, format=1):
    return json.loads((FOLDER / str(format) / f"{name}.json").read_text("utf-8"))


@pytest.fixture
def old_index(client, index_name):
    return restored(client, index_name, "index")


def restored(client, index_name, file):
    stored = golden(file)
    client.indices.create(index=index_name, body={"mappings": stored["mappings"]})
    for name, source in stored["documents"].items():
        client.index(index=index_name, id=name, body=source)
    client.indices.refresh(index=index_name)
    return DedupIndex(client, index_name)


def test_signatures():
    assert signatures() == golden("signatures")


def test_every_character_folds_as_it_did():
    assert folding() == golden("folding")


def test_what_is_stored(client, index_name):
    DedupIndex(client, index_name, **SETTINGS).add(RECORDS)
    assert needed_to_read(dump(client, index_name)) == golden("index", schema.FORMAT)


def test_an_old_index_matches_and_can_be_changed(old_index, client):
    assert [(m.id, m.group) for m in old_index.query(FERRY[20:], where={"site": "乙报"})] == [
        ("repost", "ferry")
    ]
    assert old_index.add(RECORDS).summary.unchanged == len(RECORDS)
    assert keepers_of(old_index.add([{"id": "new", "text": ORCHARD.upper()}])) == {"new": "orchard"}
    old_index.delete("ferry")
    assert stored_duplicates(client, old_index.name) == {"new": "orchard"}


@pytest.mark.parametrize("file", ["news", "questions"])
def test_an_old_index_of_another_method_takes_new_documents(client, index_name, file):
    index = restored(client, index_name, file)
    given = [source["record"] for source in golden(file)["documents"].values()]
    assert [match.id for match in index.query_id("a") if match.duplicate] == ["c"]
    assert index.add(given).summary.unchanged == 3
    new = [{**given[1], "id": "copy"}, {"id": "new", "title": "轮渡", "text": FERRY}]
    assert keepers_of(index.add(new)) == {"copy": "b"}
    assert stored_duplicates(client, index_name) == {"c": "a", "copy": "b"}


def test_a_family_stored_without_family_keys_takes_copies_and_members(client, index_name):
    """All its signatures are common but for those around the figure."""
    index = restored(client, index_name, "family")
    texts = {name: s["record"]["text"] for name, s in golden("family")["documents"].items()}
    texts["new"] = texts["b0"].replace("310", "999")
    assert keepers_of(index.add([{"id": "new", "text": texts["new"]}])) == {}
    copies = [{"id": f"{name}-copy", "text": f"（转载）{text}"} for name, text in texts.items()]
    found = [[m.id for m in answer.matches if m.duplicate] for answer in index.query_many(copies)]
    assert found == [[name] for name in texts]
    assert keepers_of(index.add(copies)) == {f"{name}-copy": name for name in texts}


def test_decisions_stored_without_keys_hold_and_gather_copies(client, index_name):
    index = restored(client, index_name, "decided")
    before, text = stored_duplicates(client, index_name), index.get("variant").text
    assert (before["variant"], before["edited-copy"]) == ("lake", "edited")
    assert [row["id"] for row in index.decisions()] == ["edited", "variant"]
    for name in ("first", "second"):  # the first write gives the removed document its keys
        assert keepers_of(index.add([{"id": name, "text": f"【转载】{text}"}])) == {name: "lake"}
    assert stored_duplicates(client, index_name) == before | {"first": "lake", "second": "lake"}
    assert [row["id"] for row in index.decisions()] == ["edited", "variant"]


def test_another_opencc_is_refused_only_if_it_folds_otherwise(old_index, client, monkeypatch):
    old_index.add([])  # the first write records the table
    built_with, convert = opencc.__version__, opencc.OpenCC.convert
    monkeypatch.setattr(opencc, "__version__", "9.9")
    monkeypatch.setattr(script_table, "installed", script_table.installed.__wrapped__)
    assert DedupIndex(client, old_index.name).query(FERRY)
    monkeypatch.setattr(
        opencc.OpenCC, "convert", lambda self, text: convert(self, text).replace("苏", "甦")
    )
    index = DedupIndex(client, old_index.name)
    for operation in (index.query, lambda text: index.add([text])):
        with pytest.raises(DedupError, match=f"pip install opencc=={built_with}"):
            operation(FERRY)
    assert len(list(index.documents())) == len(RECORDS)


def test_pages_stored_without_a_key_for_their_title_match_and_regroup(client, index_name):
    index = restored(client, index_name, "gallery")
    assert stored_duplicates(client, index_name) == {"night": "pier"}
    pier = {"title": "组图：新换的跳板", "text": FERRY}
    assert keepers_of(index.add([{**pier, "id": "copy"}])) == {"copy": "pier"}
    index.regroup()
    assert stored_duplicates(client, index_name) == {"copy": "pier"}


@pytest.mark.parametrize(
    "operation",
    [lambda i: i.add([FERRY]), lambda i: i.delete("ferry"), DedupIndex.regroup, DedupIndex.stats],
)
def test_a_newer_format_is_refused_by_name(old_index, client, operation):
    newer = schema.FORMAT + 1
    client.indices.put_mapping(
        index=old_index.name, body={"_meta": {"es_dedup": {"format": newer}}}
    )
    with pytest.raises(DedupError, match=f"'{old_index.name}' has format {newer}.*Upgrade"):
        operation(old_index)
    assert dump(client, old_index.name)["documents"] == golden("index")["documents"]


def _write_files(url):
    index = DedupIndex(OpenSearch(url), "es-dedup-format", **SETTINGS)
    index.add(RECORDS)
    stored = needed_to_read(dump(index.client, index.name))
    index.drop()
    (folder := FOLDER / str(schema.FORMAT)).mkdir(exist_ok=True)
    keys = {"signatures": signatures(), "folding": folding()}
    for name, value in {
        "index": stored,
        **{n: v for n, v in keys.items() if v != golden(n)},
    }.items():
        members = (
            f" {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in value.items()
        )
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(members) + "\n}\n", "utf-8")


if __name__ == "__main__":
    _write_files(sys.argv[1])
