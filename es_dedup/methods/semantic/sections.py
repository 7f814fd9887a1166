"""A document's sections, from its record's fields and from the headings in its text."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from es_dedup.documents import Document, Record, has_field, leaves, value_at
from es_dedup.errors import SettingsError
from es_dedup.text.markup import plain_text
from es_dedup.text.normalise import normalise

UNTAGGED = "text"
WHOLE = "whole"  # all of a document's sections as one, to set against an untagged text
LONGEST_NAME = 40

# A tag's name and each of its other names count both as a field and as a heading.
READY_TAGS: Mapping[str, Sequence[str]] = {
    "abstract": ("摘要", "说明书摘要", "内容摘要", "内容提要"),
    # Patents.
    "claims": ("权利要求", "权利要求书", "主权项"),
    "description": ("说明书",),
    "technical_field": ("技术领域", "所属技术领域"),
    "background": ("背景技术", "技术背景", "background art"),
    "invention": ("发明内容", "实用新型内容", "summary of the invention"),
    "drawings": ("附图说明", "brief description of the drawings"),
    "embodiments": ("具体实施方式", "detailed description"),
    # Papers.
    "introduction": ("引言", "前言", "绪论"),
    "methods": ("方法", "研究方法", "材料与方法", "资料与方法", "materials and methods"),
    "results": ("结果", "实验结果", "结果与分析", "结果与讨论"),
    "discussion": ("讨论",),
    "conclusion": ("结论", "结语", "结束语", "conclusions"),
    "references": ("参考文献",),
}

# What may be a heading: a short label in brackets, on a line of its own, or opening a line before
# a colon. Every repeat is bounded, so time is linear.
_NUMBER = r"[(（]?(?:[0-9]{1,2}(?:\.[0-9]{1,2}){0,3}|[一二三四五六七八九十]{1,3})[.．、)）]?"
_LABEL = rf"[^\n:：【】\[\]［］〖〗〔〕]{{1,{LONGEST_NAME}}}+"
_HEADING = re.compile(
    rf"""[【\[［〖〔] (?P<bracketed>{_LABEL}) [】\]］〗〕] [:：]?
    | ^ (?:[^\S\n]|[#*]){{0,40}}+ (?:{_NUMBER})?+ (?P<bare>{_LABEL}) (?:[:：]|$)""",
    re.MULTILINE | re.VERBOSE,
)


class Part(NamedTuple):
    """A field that is read, with its text as given. A list has a line for each item."""

    path: str
    tag: str
    text: str


class Sectioner:
    """Splits documents by the ready tags, which `own` adds to, extends, or with no names drops."""

    def __init__(self, own: Mapping[str, Sequence[str]]) -> None:
        if reserved := {UNTAGGED, WHOLE} & own.keys():
            raise SettingsError(f"semantic.tags: the name {reserved.pop()!r} is reserved")
        self.tags = {
            tag: [tag, *READY_TAGS.get(tag, ()), *own.get(tag, ())]
            for tag in [*READY_TAGS, *sorted(own)]
            if own.get(tag, True) or tag not in READY_TAGS
        }
        # A name that the user gave is taken from the ready tag that had it.
        named = [(name, tag) for tag, names in self.tags.items() for name in names]
        named.sort(key=lambda pair: pair[0] == pair[1] or pair[0] in own.get(pair[1], ()))
        self.fields = dict(named)  # each path that holds a section, with its tag
        self._nested = [path for path in self.fields if "." in path or "," in path]
        labels = _folded([name for name, _ in named])
        self._by_heading = {label: tag for label, (_, tag) in zip(labels, named, strict=True)}
        self._by_heading.pop("", None)
        for tag in self.tags:
            if list(self.split(f"【{tag}】x")) != [tag]:
                raise SettingsError(f"semantic.tags: {tag!r} cannot serve as a heading of its own")

    def has_fields(self, document: Document) -> bool:
        return bool(self._paths_in(document.record))

    def parts(self, document: Document) -> list[Part]:
        path, record = document.fields.text, document.record
        parts = [] if path in self.fields else [Part(path, UNTAGGED, document.text_with_options())]
        for field in self._paths_in(record):
            parts.append(
                Part(field, self.fields[field], "\n".join(leaves(value_at(record, field))))
            )
        return [part for part in parts if part.text]

    def text_of(self, document: Document) -> str:
        """The document as one plain text, with a heading for each field that is a section."""
        texts = (
            f"【{part.tag}】" * (part.tag != UNTAGGED) + plain_text(part.text)
            for part in self.parts(document)
        )
        return "\n".join(filter(None, texts))

    def _paths_in(self, record: Record) -> list[str]:
        nested = [path for path in self._nested if has_field(record, path)]
        if not nested and self.fields.keys().isdisjoint(record):
            return []
        return [path for path in self.fields if path in record or path in nested]

    def split(self, text: str) -> dict[str, str]:
        """Each tag's text, in the order in which the tags first have any."""
        found = list(_HEADING.finditer(text))
        labels = _folded([heading["bracketed"] or heading["bare"] for heading in found])
        parts: dict[str, list[str]] = {}
        tag, start = UNTAGGED, 0
        for heading, label in zip(found, labels, strict=True):
            if label in self._by_heading:
                if part := text[start : heading.start()].strip():
                    parts.setdefault(tag, []).append(part)
                tag, start = self._by_heading[label], heading.end()
        if part := text[start:].strip():
            parts.setdefault(tag, []).append(part)
        return {tag: "\n".join(texts) for tag, texts in parts.items()}


def _folded(labels: Sequence[str]) -> list[str]:
    return [label.replace(" ", "") for label in normalise(labels).texts()] if labels else []
