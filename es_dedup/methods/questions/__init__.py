"""Question banks (CN107977347): remove true copies and keep every variant."""

from es_dedup.methods.questions.method import Questions

__all__ = ["Questions"]
