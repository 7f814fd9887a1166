"""The text of a record in which a benchmark's items are looked for: all that it says anywhere."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from es_dedup import turns
from es_dedup.documents import Document, value_at
from es_dedup.files.columns import stem
from es_dedup.text.markup import split_hidden

_ATTRIBUTE = re.compile(
    r"""=(?:(?<=content=)|(?<=alt=)|(?<=title=)|(?<=value=)|(?<=label=)|(?<=placeholder=))
    (?:"([^"]*+)"|'([^']*+)')
    | \sdata-[\w-]++=(?:"([^"]*+)"|'([^']*+)')""",
    re.VERBOSE | re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt]|(.))")


def named_text(document: Document) -> str:
    record, fields = document.record, document.fields
    return _joined([value_at(record, fields.text), value_at(record, fields.options)])


def all_text(ignored: Sequence[str], document: Document) -> str:
    record = document.record
    if ignored:
        record = {name: value for name, value in record.items() if stem(str(name)) not in ignored}
    id_name = document.fields.id
    return _joined([value for name, value in record.items() if name != id_name])


def with_hidden(text: str) -> str:
    """Followed by what its markup holds and no browser shows, as a model is trained on that too."""
    if "<" not in text:
        return text
    hidden = ["".join(values) for values in _ATTRIBUTE.findall(text)]
    for part in split_hidden(text)[1::2]:
        if part.startswith("<!--"):
            hidden.append(part[4:-3])
        elif part[1:7].lower() == "script":  # JSON-LD, or a page's data
            hidden.append(_ESCAPE.sub(_unescaped, part[part.find(">") + 1 : part.rfind("<")]))
    return "\n".join([text, *hidden])


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1], 16)) if found[1] else found[2] or " "


def _joined(values: Iterable[Any], depth: int = 0) -> str:
    texts = []
    for value in values:
        if type(value) is str:
            # Tables hold chats as JSON, whose escapes hide the words.
            if value[:1] not in "[{" or "\\" not in value or depth > 50:
                texts.append(value)
                continue
            value = turns.parsed(value)
        if isinstance(value, Mapping):
            texts.append(_joined(value.values(), depth + 1))
        elif isinstance(value, list | tuple):
            texts.append(_joined(value, depth + 1))
        elif isinstance(value, str | int | float):
            texts.append(str(value))
    return "\n".join(texts)
