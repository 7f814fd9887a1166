"""Training the classifier, its file, and its use by the method."""

import io
import json
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from es_dedup import DedupIndex, deduplicate, train
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from es_dedup.methods.news.classifier import Classifier
from es_dedup.review import training as training_module
from tests.corpus import sentence
from tests.helpers import run, write_jsonl

TOPICS = {
    "体育": ["比赛", "球队", "教练", "冠军", "联赛", "进球"],
    "财经": ["银行", "贷款", "利率", "股票", "基金", "投资"],
    "教育": ["学校", "老师", "考试", "课程", "学生", "招生"],
}


def labelled(count, topics=TOPICS, seed=0):
    rng = random.Random(seed)
    return [
        {
            "title": sentence(rng, 4),
            "text": "".join(
                f"{word}，{sentence(rng, 6)}" for word in rng.choices(TOPICS[topic], k=6)
            ),
            "category": topic,
        }
        for topic in topics
        for _ in range(count)
    ]


def labels(records, model):
    result = deduplicate(records, method="news", news={"model": model})
    return [document.label for document in result.documents]


def unlabelled(records):
    return [{**record, "category": None} for record in records]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "news.model"
    train(labelled(40), path)
    return path


@pytest.mark.parametrize("topics", [list(TOPICS), ["体育", "财经"]])
def test_the_model_classifies_new_articles(topics, tmp_path):
    training = train(labelled(40, topics), tmp_path / "model")
    assert training.held_out == 8 * len(topics)
    assert training.accuracy >= 0.95
    fresh = labelled(10, topics, seed=1)
    assert labels(unlabelled(fresh), tmp_path / "model") == [r["category"] for r in fresh]


def test_the_class_comes_from_the_record_then_the_model_then_nowhere(model):
    sport, other = labelled(2, ["体育"], seed=2)
    records = [{**sport, "category": "本地"}, {**other, "category": ""}, {"text": "zzz"}]
    assert labels(records, model) == ["本地", "体育", ""]
    assert labels(records, None) == ["本地", "", ""]


def test_copies_cannot_flatter_the_accuracy():
    """The labels are random, so only an article seen in training could be classified well."""
    rng = random.Random(3)
    records = [{**r, "category": rng.choice("abcd")} for r in labelled(200, ["体育"])]
    reposts = [{**record, "title": record["title"] + "(图)"} for record in records]
    updates = [{**record, "text": record["text"] + sentence(rng, 40)} for record in records[:100]]
    training = train(records + reposts + updates)
    assert (training.duplicates, training.articles) == (200, 300)
    assert training.accuracy < 0.45


def test_a_keeper_takes_its_duplicates_label_and_a_lone_article_is_learnt():
    records = labelled(5, ["体育"]) + labelled(1, ["财经"], seed=1)
    training = train([*unlabelled(records[-1:]), *records, {"text": "没有类别的一篇"}])
    assert (training.articles, training.duplicates, training.unlabelled) == (6, 1, 1)
    assert training.classes["财经"].held_out == 0
    assert list(training.model.classes) == ["体育", "财经"]


def test_training_is_repeatable(model):
    assert train(labelled(40), workers=1, held_out=0).model.digest == Classifier.load(model).digest


@pytest.mark.parametrize(
    ("records", "options", "error", "message"),
    [
        (labelled(3, ["体育"]), {}, InputError, "--category-field"),
        (labelled(3), {"category_field": "topic"}, InputError, "topic"),
        (
            [{"text": "的", "category": "a"}, {"text": "了", "category": "b"}],
            {},
            InputError,
            "no words",
        ),
        (labelled(3), {"held_out": 20}, SettingsError, "held_out"),
    ],
)
def test_bad_training_input_writes_nothing(records, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        train(records, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def never_read():
    raise AssertionError("work began")
    yield


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setattr(training_module, "find_spec", lambda name: None)
    with pytest.raises(SettingsError, match=r"\[train\]"):
        train(never_read())


def altered(model, header=(), **arrays):
    contents = dict(np.load(model))
    changed = json.loads(contents["header"].tobytes()) | dict(header)
    contents["header"] = np.frombuffer(json.dumps(changed).encode(), np.uint8)
    np.savez(buffer := io.BytesIO(), **contents | arrays)
    return buffer.getvalue()


def refusal(path, data):
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(SettingsError) as caught:
        deduplicate(never_read(), method="news", news={"model": path})
    assert path.name in str(caught.value)
    return str(caught.value)


def test_a_missing_or_damaged_model_is_refused_before_any_work(model, tmp_path):
    path, data, sound = tmp_path / "bad.model", model.read_bytes(), Classifier.load(model)
    assert "No such file" in refusal(path, None)
    for damaged in (
        b"",
        b"not a model",
        data[: len(data) // 2],
        altered(model, {"kind": "another program's"}),
        altered(model, {"classes": ["体育"]}),
        altered(model, {"classes": "abc"}),
        altered(model, {"format": "one"}),
        altered(model, weights=sound.weights * np.nan),
        altered(model, buckets=sound.buckets + (1 << 20)),
        altered(model, idf=np.array("text")),
    ):
        assert "damaged" in refusal(path, damaged)


def test_a_changed_byte_never_changes_the_model_unnoticed(model, tmp_path):
    data, rng, digest = model.read_bytes(), random.Random(4), Classifier.load(model).digest
    for at in [*rng.sample(range(len(data)), 50), *range(200), *range(len(data) - 350, len(data))]:
        (tmp_path / "bad").write_bytes(
            data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
        )
        try:
            assert Classifier.load(tmp_path / "bad").digest == digest
        except SettingsError as error:
            assert "damaged" in str(error)


def test_a_newer_format_is_refused_by_name(model, tmp_path):
    message = refusal(tmp_path / "new.model", altered(model, {"format": 2}, weights=np.zeros(1)))
    assert "format 2" in message
    assert "Upgrade es-dedup" in message


def test_loading_runs_no_code(model, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for data in (pickle.dumps(Touch()), altered(model, idf=np.array([Touch()], object))):
        assert "damaged" in refusal(tmp_path / "pickled.model", data)
    assert not (tmp_path / "touched").exists()


def test_classifying_needs_no_training_library(model):
    script = (
        "import sys; sys.modules.update(sklearn=None, scipy=None); import es_dedup;"
        "result = es_dedup.deduplicate(['球队，教练'], method='news', news={'model': sys.argv[1]});"
        "assert result.documents[0].label == '体育'"
    )
    assert subprocess.run([sys.executable, "-c", script, model]).returncode == 0


def test_the_command_trains_a_model_that_dedup_uses(tmp_path):
    records = [{"topic": record.pop("category"), **record} for record in labelled(20)]
    source, path = write_jsonl(tmp_path / "labelled.jsonl", records), tmp_path / "news.model"
    assert "input" in run("train", source, "-o", source, ok=False).stderr
    report = json.loads(
        run("train", source, "-o", path, "--category-field", "topic", "--json").stdout
    )
    assert (report["articles"], report["held_out"], set(report["classes"])) == (60, 12, set(TOPICS))
    funnel = run("dedup", source, "--method", "news", "--model", path).stderr
    assert ["体育", "20", "20", "20", "20"] in [line.split() for line in funnel.splitlines()]


def test_an_index_remembers_its_model(model, tmp_path, client, index_name):
    path = tmp_path / "news.model"
    path.write_bytes(model.read_bytes())
    first, second = unlabelled(labelled(2, ["教育"], seed=5))
    DedupIndex(client, index_name, method="news", news={"model": path}).add([first])
    assert list(DedupIndex(client, index_name).add([second]).summary.funnel()) == ["教育"]
    assert DedupIndex(client, index_name, news={"model": model}).query(first)  # the same, moved

    train(labelled(10, seed=6), path)
    with pytest.raises(IndexMismatchError, match=Classifier.load(model).digest):
        DedupIndex(client, index_name).query(first)
