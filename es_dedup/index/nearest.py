"""Finding a semantic index's documents by their words, which vectors alone would often miss."""

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.methods.semantic.terms import terms_of


def stored_words(judge: Judge, document: Document) -> str:
    """What goes into the field `words`. Only a semantic index has any."""
    if judge.settings.method_name != "semantic":
        return ""
    return " ".join([*_scopes(judge, document), *terms_of(document.text)])


def _scopes(judge: Judge, document: Document) -> list[str]:
    """Terms that documents share if `same` and `within` may let them be compared."""
    return [f"#{salt}" for salt in judge.scope.salts(document)] if judge.scope else []
