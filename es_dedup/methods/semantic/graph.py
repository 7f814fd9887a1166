"""An 8-bit ONNX graph of a BERT-family encoder, built straight from its weights.

Exporting would need PyTorch, which is ten times the size of everything else in the extra. The
graph takes one text at a time, so it has no padding or mask. The fused operators are in ONNX
Runtime's docs/ContribOperators.md.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"
_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_A_TIME = 16_384


def build(weights: Path, config: Mapping[str, Any]) -> bytes:
    """A model from `input_ids` (1, tokens) to `last_hidden_state` (1, tokens, width)."""
    with safe_open(weights, "np") as tensors:
        graph = _Graph(tensors, config)
        state = graph.embeddings()
        for layer in range(config["num_hidden_layers"]):
            state = graph.layer(state, f"encoder.layer.{layer}.")
    return graph.finish(state)


def _quantise(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as 8-bit integers and its own scale."""
    rows = rows.astype(np.float32, copy=False)
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / 127
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


class _Graph:
    """Each method adds nodes and returns the name of the value that they compute."""

    def __init__(self, tensors: Any, config: Mapping[str, Any]) -> None:
        self._tensors, self._config = tensors, config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        # A checkpoint with a task head keeps its encoder under "bert." or "roberta.".
        names = tensors.keys()
        self._prefix = next((n.removesuffix(_WORDS) for n in names if n.endswith(_WORDS)), "")

    def embeddings(self) -> str:
        table = self._tensors.get_slice(self._prefix + _WORDS)
        count = table.get_shape()[0]
        parts = [
            _quantise(table[start : min(start + _ROWS_AT_A_TIME, count)])
            for start in range(0, count, _ROWS_AT_A_TIME)
        ]
        integers, scales = (np.concatenate(column) for column in zip(*parts, strict=True))
        words = self._node(
            "Mul",
            self._node("Cast", self._node("Gather", integers, "input_ids"), to=TensorProto.FLOAT),
            self._node("Gather", scales[:, None], "input_ids"),
        )

        # RoBERTa numbers its positions from just after the padding token.
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        places = self._weight("embeddings.position_embeddings.weight")[first:]
        places = places + self._weight("embeddings.token_type_embeddings.weight")[0]
        length = self._node("Shape", "input_ids", start=1)
        used = self._node("Slice", places[None], np.array([0]), length, np.array([1]))
        return self._add_and_norm(words, used, "embeddings.")

    def layer(self, state: str, name: str) -> str:
        attended = self._node(
            "MultiHeadAttention",
            *(self._dense(state, f"{name}attention.self.{x}.") for x in ("query", "key", "value")),
            domain=_FUSED,
            num_heads=self._config["num_attention_heads"],
        )
        attended = self._dense(attended, f"{name}attention.output.dense.")
        state = self._add_and_norm(attended, state, f"{name}attention.output.")
        wide = self._node("Gelu", self._dense(state, f"{name}intermediate.dense."), domain=_FUSED)
        narrow = self._dense(wide, f"{name}output.dense.")
        return self._add_and_norm(narrow, state, f"{name}output.")

    def finish(self, state: str) -> bytes:
        self._nodes.append(helper.make_node("Identity", [state], ["last_hidden_state"]))
        shape: list[int | str] = [1, "tokens", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, shape[:2])],
            [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, shape)],
            self._constants,
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=8)
        return bytes(model.SerializeToString())

    def _dense(self, state: str, name: str) -> str:
        integers, scales = _quantise(self._weight(f"{name}weight"))
        bias = self._weight(f"{name}bias")
        zero = np.zeros(len(scales), np.int8)
        return self._node(
            "DynamicQuantizeMatMul", state, integers.T, scales, zero, bias, domain=_FUSED
        )

    def _add_and_norm(self, state: str, skipped: str, name: str) -> str:
        """ONNX Runtime would fuse an Add into SkipLayerNormalization, which is far slower."""
        return self._node(
            "LayerNormalization",
            self._node("Sum", state, skipped),
            self._weight(f"{name}LayerNorm.weight"),
            self._weight(f"{name}LayerNorm.bias"),
            epsilon=float(self._config["layer_norm_eps"]),
        )

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._prefix + name), np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name
