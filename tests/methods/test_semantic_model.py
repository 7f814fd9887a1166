"""Finding, preparing and running a model. The small ones here have random weights."""

import json
import math

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from es_dedup import Settings, compare
from es_dedup.errors import SettingsError
from es_dedup.methods.semantic import graph
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.methods.semantic.model_files import ModelFiles
from es_dedup.methods.semantic.options import DEFAULT_MODEL
from es_dedup.methods.semantic.vectors import unit

WORDS = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *"abcdefgh"]
WIDTH, HEADS, LAYERS = 32, 4, 2


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ES_DEDUP_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def make_model(folder, model_type="bert", pooling="mean_tokens", prefix="", seed=0):
    chance = np.random.default_rng(seed)
    shapes = {
        f"embeddings.{kind}_embeddings.weight": (12, WIDTH)
        for kind in ("word", "position", "token_type")
    }
    modules = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in range(LAYERS):
        own = {
            f"attention.{part}": (WIDTH, WIDTH)
            for part in ("self.query", "self.key", "self.value", "output.dense")
        }
        own |= {"intermediate.dense": (64, WIDTH), "output.dense": (WIDTH, 64)}
        own |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
        modules |= {f"encoder.layer.{layer}.{name}": shape for name, shape in own.items()}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {
        name: chance.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    (folder / "1_Pooling").mkdir(parents=True)
    save_file(
        {prefix + name: value for name, value in weights.items()}, folder / "model.safetensors"
    )
    config = {
        "model_type": model_type,
        "hidden_act": "gelu",
        "hidden_size": WIDTH,
        "pad_token_id": 1,
    }
    config |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    return weights


def plain_bert(weights, text, first_position=0):
    """The states of the tokens, in floating point."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [WORDS.index(word) for word in ["[CLS]", *text.split(), "[SEP]"]]
    x = weights["embeddings.word_embeddings.weight"][ids]
    x = x + weights["embeddings.position_embeddings.weight"][first_position:][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for name in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
        query, key, value = (
            dense(x, f"{name}.attention.self.{part}").reshape(len(ids), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = np.exp(query @ key.swapaxes(1, 2) / math.sqrt(WIDTH / HEADS))
        mixed = (scores / scores.sum(axis=2, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
        x = norm(x + dense(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output")
        wide = dense(x, f"{name}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        x = norm(x + dense(wide, f"{name}.output.dense"), f"{name}.output")
    return x


@pytest.mark.parametrize(
    ("model_type", "pooling", "prefix"),
    [("bert", "mean_tokens", ""), ("xlm-roberta", "cls_token", "roberta.")],
)
def test_the_graph_agrees_with_a_plain_forward_pass(tmp_path, model_type, pooling, prefix):
    weights = make_model(tmp_path, model_type, pooling, prefix)
    for text in ("a", "h b c a f e"):
        states = plain_bert(weights, text, 0 if model_type == "bert" else 2)
        expected = states[0] if pooling == "cls_token" else states.mean(axis=0)
        assert load_encoder(tmp_path).encode([text])[0] @ unit(expected) > 0.998


def test_a_text_longer_than_the_window_is_read_whole(tmp_path):
    weights = make_model(tmp_path)
    states = np.vstack(
        [plain_bert(weights, window) for window in ("a a a a a a", "b c d e f g", "h")]
    )
    (vector,) = load_encoder(tmp_path).encode(["a a a a a a b c d e f g h"])
    assert vector @ unit(states.mean(axis=0)) > 0.998


def test_unknown_words_stay_distinct_and_neighbours_change_nothing(tmp_path):
    make_model(tmp_path)
    encoder = load_encoder(tmp_path)
    vectors = encoder.encode(["xx yy", "zz ww", "a b"])
    assert vectors[0] @ vectors[1] < 0.6
    assert (vectors[2] == encoder.encode(["a b"])[0]).all()


def test_a_model_is_known_by_its_content(tmp_path):
    for name, seed in (("one", 0), ("copy", 0), ("other", 1)):
        make_model(tmp_path / name, seed=seed)
    one, copy, other = (load_encoder(tmp_path / name).name for name in ("one", "copy", "other"))
    assert one == copy != other


def test_the_graph_is_built_once_and_never_left_in_part(tmp_path, home, monkeypatch):
    make_model(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(graph, "build", lambda *_: 1 / 0)
        with pytest.raises(SettingsError, match="could not be loaded"):
            load_encoder(tmp_path).encode(["a"])
    assert not list((home / "models").iterdir())
    first = load_encoder(tmp_path).encode(["a"])
    monkeypatch.setattr(graph, "build", lambda *_: 1 / 0)
    assert (load_encoder(tmp_path).encode(["a"]) == first).all()


def test_another_architecture_runs_from_its_own_graph(tmp_path):
    make_model(tmp_path)
    expected = load_encoder(tmp_path).encode(["a b"])
    (tmp_path / "onnx").mkdir()
    ModelFiles(tmp_path).graph().rename(tmp_path / "onnx/model.onnx")
    (tmp_path / "config.json").write_text('{"model_type": "mpnet"}')
    assert (load_encoder(tmp_path).encode(["a b"]) == expected).all()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"model_type": "mpnet"}', "Pass --model a sentence-transformers folder"),
        ("config.json", "{", "config.json"),
        (
            "modules.json",
            '[{"type": "sentence_transformers.models.Dense"}]',
            "Dense is not supported",
        ),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "only mean and CLS"),
        ("model.safetensors", "version https", "could not be loaded"),
        ("tokenizer.json", "{}", "could not be loaded"),
    ],
)
def test_an_unusable_folder_is_explained(tmp_path, name, content, message):
    make_model(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(SettingsError, match=message):
        compare("a", "b", method="semantic", semantic={"model": str(tmp_path)})


def test_a_folder_in_a_settings_file_is_relative_to_it(tmp_path):
    make_model(tmp_path / "small")
    (tmp_path / "es-dedup.toml").write_text('method = "semantic"\n[semantic]\nmodel = "./small"')
    assert compare("a b", "a b", Settings.read(tmp_path / "es-dedup.toml")).verdict.duplicate


def test_a_failed_download_says_what_to_pass(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.list_repo_files", unreachable)
    with pytest.raises(SettingsError, match=r"nobody/nothing could not be downloaded.*--model"):
        load_encoder("nobody/nothing")


def test_the_real_model_agrees_with_sentence_transformers():
    # The first numbers of the unit vector that sentence-transformers 6.3 gives, in thousandths.
    expected = [-58, 131, 42, 69, 90, -44, 16, -5, -55, 18, -27, 23, -63, 7, -49, 78]
    (vector,) = load_encoder(DEFAULT_MODEL).encode(["水温过高时自动切断电源。"])
    assert unit(vector[: len(expected)]) @ unit(np.array(expected)) > 0.98
