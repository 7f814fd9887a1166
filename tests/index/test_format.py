"""Stored data stays readable. A failure here means that existing indices would match nothing.

If a dependency's upgrade caused it, restore the keys. If the change is meant, raise
`schema.FORMAT`, and write the new format's files with `python -m tests.index.test_format URL`.
"""

import json
import sys
import unicodedata
from pathlib import Path

import pytest
from opensearchpy import OpenSearch

from es_dedup import DedupError, DedupIndex
from es_dedup.documents import Document
from es_dedup.methods.overlap import Overlap
from es_dedup.methods.prose import ProseOptions
from es_dedup.stores.opensearch import schema
from es_dedup.support.encoding import digest
from es_dedup.text.normalise import normalise
from tests.helpers import keepers_of, stored_duplicates

FOLDER = Path(__file__).parents[1] / "format" / str(schema.FORMAT)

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


def golden(name):
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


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
    assert dump(client, index_name) == golden("index")


def test_an_old_index_matches_and_can_be_changed(old_index, client):
    assert [(m.id, m.group) for m in old_index.query(FERRY[20:], where={"site": "乙报"})] == [
        ("repost", "ferry")
    ]
    assert old_index.add(RECORDS).summary.unchanged == len(RECORDS)
    assert keepers_of(old_index.add([{"id": "new", "text": ORCHARD.upper()}])) == {"new": "orchard"}
    old_index.delete("ferry")
    assert stored_duplicates(client, old_index.name) == {"new": "orchard"}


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
    stored = dump(index.client, index.name)
    index.drop()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, value in {"signatures": signatures(), "folding": folding(), "index": stored}.items():
        members = (
            f" {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in value.items()
        )
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(members) + "\n}\n", "utf-8")


if __name__ == "__main__":
    _write_files(sys.argv[1])
