"""The built-in encoder: a sentence-transformers model on ONNX Runtime."""

import unicodedata
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import mmh3
import numpy as np
import onnxruntime
from llvmlite.binding import get_host_cpu_features
from tokenizers import Encoding, Tokenizer

from es_dedup.errors import SettingsError
from es_dedup.methods.semantic.model_files import ModelFiles
from es_dedup.methods.semantic.vectors import Floats, scattered, unit
from es_dedup.support.parallel import default_workers


class OnnxEncoder:
    """Runs one text at a time on each thread.

    The 8-bit operators scale by the range of their whole input, so in a batch a text's vector
    would depend on its neighbours. Single texts also waste nothing on padding.
    """

    def __init__(self, model: str | Path, threads: int | None = None) -> None:
        self._files = ModelFiles(model)
        self._threads = threads or default_workers()
        self.name = self._files.fingerprint  # the same by hub name and from any copy of the folder

    def encode(self, texts: Sequence[str]) -> Floats:
        assert self._loaded  # before there are threads, which would each load it
        waiting = iter(sorted(texts, key=len, reverse=True))  # so that the threads end together

        def work() -> dict[str, Floats]:
            return {t: self._vector(t.lower() if self._files.lower_case else t) for t in waiting}

        # This thread works too: a new one costs a query's few sentences a tenth of their time.
        with ThreadPoolExecutor(self._threads) as pool:
            others = [pool.submit(work) for _ in range(min(self._threads, len(texts)) - 1)]
            vectors = work()
        for each in others:
            vectors |= each.result()
        return np.array([vectors[text] for text in texts])

    @cached_property
    def _loaded(self) -> tuple[Tokenizer, onnxruntime.InferenceSession]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # x86 processors without VNNI overflow on signed 8-bit weights. Converting the weights
        # prevents that, and would take half as long again on the others.
        if not any(map(get_host_cpu_features().get, ("avx512vnni", "avxvnni"))):
            options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            tokenizer = Tokenizer.from_file(str(self._files.tokenizer))
            session = onnxruntime.InferenceSession(
                self._files.graph(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # these libraries raise bare Exception for a damaged file
            raise SettingsError(
                f"the model in {self._files.folder} could not be loaded: {error}"
            ) from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer, session

    def _windows(self, encoding: Encoding) -> Iterator[Floats]:
        """For each part of a text that fits the model, a row for each of its tokens."""
        tokenizer, session = self._loaded
        encoding.truncate(self._files.window - tokenizer.num_special_tokens_to_add(False))
        encoding = tokenizer.post_process(encoding)
        for window in (encoding, *encoding.overflowing):
            ids = np.array([window.ids], np.int64)
            known = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            inputs = {needed.name: known[needed.name] for needed in session.get_inputs()}
            yield session.run(None, inputs)[0][0]

    def _vector(self, text: str) -> Floats:
        """A text longer than the model's window is the mean of its windows."""
        tokenizer = self._loaded[0]
        encoding = tokenizer.encode(text, add_special_tokens=False)
        unread = _unread(tokenizer, encoding, text)
        windows = list(self._windows(encoding))
        pooled = [
            rows[0] if self._files.pooling == "cls" else rows.mean(axis=0) for rows in windows
        ]
        vector = unit(np.dot(list(map(len, windows)), pooled))
        if not unread:
            return vector
        # To the model all unknown characters are one, and two texts in a script that it lacks
        # would be equal. Their part of the vector points a way of its own instead.
        share = min(len(unread) / len("".join(text.split())), 1)
        own_way = unit(scattered(mmh3.hash(unread, signed=False), len(vector)))
        return unit((1 - share) * vector + share * own_way)


def _unread(tokenizer: Tokenizer, encoding: Encoding, text: str) -> str:
    """The letters and symbols that are not in the model's vocabulary."""
    unknown = {tokenizer.token_to_id("<unk>"), tokenizer.token_to_id("[UNK]")}
    if unknown.isdisjoint(encoding.ids):
        return ""
    tokens = zip(encoding.ids, encoding.offsets, strict=True)
    characters = "".join(text[start:end] for token, (start, end) in tokens if token in unknown)
    return "".join(c for c in characters if unicodedata.category(c)[0] not in "PZC")
