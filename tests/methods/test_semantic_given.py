"""`vector_field`: records that bring their own embeddings."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from es_dedup import DedupIndex, attach, compare, deduplicate, evaluate, read_documents
from es_dedup.errors import IndexMismatchError, InputError, SettingsError

KETTLE = "本装置通过温度传感器检测水温，当水温过高时自动切断电源，从而防止水壶干烧。"
RETOLD = "该设备利用感温元件监测水的温度，一旦温度太高就自动断电，避免水壶被烧干。"
BRIDGE = "青石镇新建的跨河大桥经过三年施工，本周正式向社会车辆开放。"
TEA = "云岭村的高山茶园近日进入春茶采摘期，村民天不亮就背着竹篓上山。"
GIVEN = {"vector_field": "emb"}


def at(cosine, axis=0):
    """A vector with this cosine to `at(1, axis)`."""
    vector = np.zeros(16)
    vector[[2 * axis, 2 * axis + 1]] = cosine, np.sqrt(1 - cosine**2)
    return vector.round(4).tolist()


RECORDS = [
    {"id": "kettle", "text": KETTLE, "emb": at(1)},
    {"id": "retold", "text": RETOLD, "emb": at(0.985)},
    {"id": "bridge", "text": BRIDGE, "emb": at(1, axis=1)},
    {"id": "blank", "text": "", "emb": None},
]


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    monkeypatch.setitem(sys.modules, "es_dedup.methods.semantic.onnx_encoder", None)


def removed(result):
    return {pair.id: pair.duplicate_of for pair in result.duplicates}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx"])
def test_vectors_are_read_from_files(tmp_path, suffix):
    frame, path = pd.DataFrame(RECORDS), tmp_path / f"in.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path, index=False)
    assert removed(deduplicate(read_documents([path]), **GIVEN)) == {"retold": "kettle"}


@pytest.mark.parametrize("held", [np.array, tuple, json.dumps, lambda own: str(np.array(own))])
def test_vectors_are_read_from_a_table(held):
    frame = pd.DataFrame([{**each, "emb": held(each["emb"])} for each in RECORDS[:3]])
    assert list(deduplicate(frame, **GIVEN).kept_table["id"]) == ["kettle", "bridge"]


def test_the_threshold_is_the_cosine_of_a_removal():
    assert not deduplicate(RECORDS, threshold=0.99, **GIVEN).duplicates
    far = [RECORDS[0], {**RECORDS[1], "emb": at(0.96)}]
    assert not deduplicate(far, **GIVEN).duplicates
    assert deduplicate(far, threshold=0.9, **GIVEN).duplicates


@pytest.mark.parametrize(
    ("reason", "first", "second"),
    [
        ("figures", "将混合物加热至80摄氏度并保温30分钟。", "把原料升温到180℃，再恒温三十分钟。"),
        ("negation", KETTLE, RETOLD.replace("就自动", "也不会")),
        ("new_passage", KETTLE + BRIDGE, KETTLE + BRIDGE + TEA),
        ("new_passage", KETTLE + BRIDGE, KETTLE + TEA),
        ("new_passage", BRIDGE * 30, TEA * 30),  # a model may not have read to the end
    ],
)
def test_equal_vectors_do_not_hide_a_change(reason, first, second):
    verdict = compare(*({"text": each, "emb": at(1)} for each in (first, second)), **GIVEN).verdict
    assert (verdict.duplicate, verdict.variant, verdict.reason) == (False, True, reason)


def test_a_vector_of_one_field_does_not_speak_for_another():
    asked = {"instruction": "请介绍这种水壶的工作原理。" * 5, "emb": at(1)}
    records = [{**asked, "output": each} for each in (KETTLE, TEA, KETTLE)]
    assert removed(deduplicate(records, **GIVEN)) == {"2": "0"}


def test_ignore_leaves_the_vector_alone():
    records = [{"id": each["id"], "abstract": f"{each['text']}7", "emb": each["emb"]} for each in RECORDS[:3]]  # fmt: skip
    assert removed(deduplicate(records, ignore=[r"\d"], **GIVEN)) == {"retold": "kettle"}


@pytest.mark.parametrize(
    ("vector", "cause"),
    [
        ([1.0, 0.0], "has 2 numbers, and that of record 1 has 16"),
        ([*at(1)[:-1], float("nan")], "NaN, null or infinity as its number 16"),
        ([None, *at(1)[1:]], "NaN, null or infinity as its number 1"),
        ([0] * 16, "is all zeros"),
        (None, "is empty"),
        ("[0.1 0.2 ... 0.9]", "is not a list of numbers"),
        ({"values": at(1)}, "is not a list of numbers"),
        ([at(1), at(1)], "is not one list"),
    ],
)
def test_a_bad_vector_is_refused_by_name(vector, cause):
    records = [*RECORDS, {"id": "tea", "text": TEA, "emb": vector}]
    with pytest.raises(InputError, match=rf"record 5 \(id 'tea'\): 'emb' .*{cause}"):
        deduplicate(records, **GIVEN)
    rejected = []
    assert len(deduplicate(records, on_reject=rejected.append, **GIVEN).kept) == 3
    assert [each.content["id"] for each in rejected] == ["tea"]


def test_settings_that_cannot_hold_are_refused():
    with pytest.raises(InputError, match="no field 'vec'"):
        deduplicate(RECORDS, vector_field="vec")
    with pytest.raises(SettingsError, match="needs method='semantic'"):
        deduplicate(RECORDS, method="news", **GIVEN)
    with pytest.raises(SettingsError, match="not both"):
        deduplicate(RECORDS, semantic={"model": "some/model"}, **GIVEN)


@pytest.mark.parametrize("columns", [("emb_a", "emb_b"), ("vector1", "vector2"), None])
def test_evaluate_finds_the_threshold(columns):
    def pair(cosine, label):
        if not columns:
            return RECORDS[0], {"text": RETOLD, "emb": at(cosine)}, label
        return {"a": KETTLE, "b": RETOLD, "label": label, columns[0]: at(1), columns[1]: at(cosine)}

    result = evaluate(
        [pair(0.995, 1), pair(0.985, 1), pair(0.975, 0), pair(0.9, 0)], threshold=0.95, **GIVEN
    )
    assert (result.current.precision, result.recommended.threshold) == (2 / 3, 0.98)


def test_an_index_remembers_the_field_and_the_length(client, index_name):
    assert removed(DedupIndex(client, index_name, **GIVEN).add(RECORDS)) == {"retold": "kettle"}
    best = DedupIndex(client, index_name).query({"text": TEA + BRIDGE, "emb": at(0.6, 1)}, nearest=True)[0]  # fmt: skip
    assert (best.id, round(best.score, 1)) == ("bridge", 0.6)
    assert [each["start"] for each in best.verdict.details["passages"]] == [len(TEA)]

    short = {"id": "tea", "text": TEA, "emb": [1, 0]}
    for call in (DedupIndex.query, lambda index, record: index.add([record])):
        with pytest.raises(InputError, match=r"'tea'.* has 2 numbers, and that of the index's"):
            call(DedupIndex(client, index_name), short)
    with pytest.raises(IndexMismatchError, match="vector_field"):
        DedupIndex(client, index_name, vector_field="other").query({"text": TEA, "other": at(1)})
    assert removed(DedupIndex(client, index_name).regroup()) == {"retold": "kettle"}


def test_an_attached_index_gives_its_vectors(client, index_name):
    source = f"source-{index_name}"
    try:
        for each in RECORDS:
            body = {"text": each["text"], "ml": {"emb": each["emb"]}}
            client.index(index=source, id=each["id"], body=body, refresh=True)
        index = DedupIndex(client, index_name, vector_field="ml.emb")
        assert attach(index, source).indexed == 4
        [group] = index.groups()
        assert {group.keeper.id, group.duplicates[0].id} == {f"{source}/kettle", f"{source}/retold"}
    finally:
        client.indices.delete(index=source, ignore_unavailable=True)
