"""Where a benchmark's record has its question and its options."""

import re
from collections.abc import Mapping
from typing import Any

from es_dedup import turns
from es_dedup.documents import Document, has_field, value_at
from es_dedup.errors import spelled
from es_dedup.files.columns import stem

# Besides the usual names of a text and of options. The best come first.
_QUESTIONS = """stem question text goal ctx startphrase premise claim statement task input inputs
    content""".split()  # noqa: SIM905
_OPTIONS = re.compile("choices|options|endings|candidates|alternatives|answerchoices")
_ONE_OPTION = re.compile(r"(?:sol|solution|ending|alternative|candidate|op|ans)[0-9a-e]")


def as_item(document: Document, is_named: bool) -> Document:
    """With the fields of its layout, and its text. A question's field that `is_named` stays."""
    record, (question, options) = document.record, (document.fields.text, document.fields.options)
    inner = value_at(record, question)
    if isinstance(inner, Mapping) and not turns.is_chat(inner):  # as in ARC
        if own := _question_in(inner):
            options = f"{question}.{listed}" if (listed := _options_in(inner)) else options
            question = f"{question}.{own}"
    elif not (is_named or has_field(record, question)):
        question = _question_in(record) or question
    if not has_field(record, question):
        advice = f"Name the question's in {spelled('against_text_field')}, or add a header row"
        raise document.lacks(question, advice)
    if not has_field(record, options):
        options = _options_in(record) or options
    document.fields = document.fields._replace(text=question, options=options)
    document.text = document.text_with_options()
    return document


def _question_in(record: Mapping[Any, Any]) -> str | None:
    texts = {stem(str(name)): name for name, value in record.items() if isinstance(value, str)}
    return next((texts[name] for name in _QUESTIONS if name in texts), None)


def _options_in(record: Mapping[Any, Any]) -> str:
    """A list, or a field for each."""
    stems = {name: stem(name) for name in record if isinstance(name, str)}
    singles = [name for name in stems if _ONE_OPTION.fullmatch(stems[name])]
    lists = [name for name in stems if _OPTIONS.fullmatch(stems[name])]
    return ",".join(singles if len(singles) > 1 else lists[:1])
