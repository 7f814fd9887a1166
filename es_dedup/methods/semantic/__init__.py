"""Semantic matching of sectioned documents. The model's libraries load only when it is built."""

from es_dedup.methods.semantic.encoder import Encoder
from es_dedup.methods.semantic.method import Semantic

__all__ = ["Encoder", "Semantic"]
