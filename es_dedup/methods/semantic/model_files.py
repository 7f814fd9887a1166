"""A sentence-transformers model on disk: finding it, reading its settings and preparing it."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import mmh3
from platformdirs import user_cache_path

from es_dedup.errors import SettingsError
from es_dedup.files.atomic import atomic_output

_WEIGHTS, _OWN_GRAPH, _TOKENIZER = "model.safetensors", "onnx/model.onnx", "tokenizer.json"
_SETTINGS = ["config.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]
_GRAPH_FORMAT = 2  # raise it when graph.py builds something else
_POOLING = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


class ModelFiles:
    """A model's folder. A hub name is downloaded once, and then needs no network."""

    def __init__(self, model: str | Path) -> None:
        self.folder = model if isinstance(model, Path) else _download(model)
        weights = _weights_in(self.folder)
        if weights is None:
            raise SettingsError(
                f"{model} holds no usable model. Pass --model a sentence-transformers folder with "
                f"config.json, {_TOKENIZER}, and {_WEIGHTS} (BERT or RoBERTa) or {_OWN_GRAPH}"
            )
        self.weights = weights
        self.tokenizer = self.folder / _TOKENIZER

        for module in _read(self.folder / "modules.json"):
            if not module["type"].endswith(("Transformer", "Pooling", "Normalize")):
                raise SettingsError(f"{model}: its module {module['type']} is not supported")
        pooling = _read(self.folder / "1_Pooling/config.json") or {"pooling_mode": "mean"}
        modes = [key for key, used in pooling.items() if key.startswith("pooling_") and used]
        self.pooling = pooling.get("pooling_mode") or "+".join(_POOLING.get(m, m) for m in modes)
        if self.pooling not in _POOLING.values():
            raise SettingsError(f"{model}: only mean and CLS pooling are supported")

        own = _read(self.folder / "sentence_bert_config.json")
        self.lower_case = bool(own.get("do_lower_case"))
        self.window: int = own.get("max_seq_length") or 128

        digest = mmh3.mmh3_x64_128(f"{self.pooling} {self.lower_case} {self.window}".encode())
        for path in (self.weights, self.tokenizer):
            with path.open("rb") as file:
                for block in iter(partial(file.read, 1 << 20), b""):
                    digest.update(block)
        self.fingerprint = digest.digest().hex()

    def graph(self) -> Path:
        """The ONNX file to run: the model's own, or one that is built on first use."""
        if self.weights.suffix == ".onnx":
            return self.weights
        cache = Path(os.environ.get("ES_DEDUP_HOME") or user_cache_path("es-dedup")) / "models"
        path = cache / f"{self.fingerprint}-{_GRAPH_FORMAT}.onnx"
        if not path.exists():
            from es_dedup.methods.semantic.graph import build

            cache.mkdir(parents=True, exist_ok=True)
            with atomic_output(path) as file:
                file.write(build(self.weights, _read(self.folder / "config.json")))
        return path


def _download(name: str) -> Path:
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _weights_in(Path(cached).parent):
            return Path(cached).parent
        offered = hub.list_repo_files(name)
        folder = Path(hub.snapshot_download(name, allow_patterns=[*_SETTINGS, _TOKENIZER]))
        # The weights come last, so a folder that has them is complete.
        if weights := next((each for each in _usable_weights(folder) if each in offered), None):
            hub.hf_hub_download(name, weights, revision=folder.name)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise SettingsError(
            f"the model {name} could not be downloaded: {cause}. "
            "Copy its folder from a machine that has it, and pass --model ./FOLDER"
        ) from None
    return folder


def _weights_in(folder: Path) -> Path | None:
    if not all((folder / name).is_file() for name in ("config.json", _TOKENIZER)):
        return None
    choices = (folder / name for name in _usable_weights(folder))
    return next(filter(Path.is_file, choices), None)


def _usable_weights(folder: Path) -> list[str]:
    """The weights, if graph.py knows the architecture, and else the model's own graph."""
    config = _read(folder / "config.json")
    buildable = (
        config.get("model_type") in ("bert", "roberta", "xlm-roberta")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    return [_WEIGHTS, _OWN_GRAPH] if buildable else [_OWN_GRAPH]


def _read(path: Path) -> Any:
    """An optional JSON file."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: {error}") from None
