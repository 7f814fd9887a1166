"""What the method asks of an embedding model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from es_dedup.errors import SettingsError, needs_extra


@runtime_checkable
class Encoder(Protocol):
    """Turns texts into vectors. It is never called from two threads at once."""

    @property
    def name(self) -> str:
        """Stands for the vectors that it gives: an index refuses an encoder of another name."""

    def encode(self, texts: Sequence[str]) -> ArrayLike:
        """One row for each text, of any length but zero."""


def load_encoder(model: str | Path, threads: int | None = None) -> Encoder:
    """A sentence-transformers model, by hub name or folder."""
    try:
        from es_dedup.methods.semantic.onnx_encoder import OnnxEncoder

        return OnnxEncoder(model, threads)
    except ImportError as error:
        raise SettingsError(f"{needs_extra('The semantic method', 'semantic')} ({error})") from None
