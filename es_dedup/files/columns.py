"""Which column plays which role, from the names that people give their columns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

from es_dedup.errors import InputError


def _names(plain: str, owners: str = "", owned: str = "") -> list[str]:
    return [*plain.split(), *(owner + name for name in owned.split() for owner in owners.split())]


_OWNERS = "doc document article news post question 文档 文章 新闻 稿件 题目 试题 问题"
# Row numbers such as 序号 are no ids: the next file starts again from 1, with other documents.
_USUAL_NAMES = {
    "text": _names(
        "text content contents body fulltext article document question stem problem sentence "
        "passage context 正文 内容 文本 全文 题干 试题 问题 句子 材料 文章 内文 "
        "正文内容 文本内容 题干内容",
        _OWNERS,
        "text content body stem 正文 内容 文本 题干",
    ),
    "id": _names("id 编号 uuid 唯一标识", _OWNERS, "id 编号"),
    "title": _names("title headline 标题 题名 篇名", _OWNERS, "title 标题"),
    "category": _names("category 分类 类别 栏目 频道", _OWNERS, "category 分类 类别"),
    "subject": _names("subject 学科 科目 所属学科"),
    "options": _names("options choices 选项 备选项 备选答案"),
    "priority": _names("priority 优先级"),
    "answer": _names("answer correctanswer 答案 正确答案 参考答案 标准答案"),
}
_SUMMARIES = frozenset(_names("abstract summary description 摘要 简介 描述"))
_TOPIC = "题目"  # a question's text, or the title of anything else
_OPTION = re.compile(
    r"[a-j]|(?:选项|答案|备选|option|choice|answer|opt?)([a-j1-9一二三四五六])|[a-j]选?项"
)
_OPTION_MARKS = "abcdefghij123456789一二三四五六"
_FIRST_OPTIONS = frozenset("ab12一二")
_NOTE = re.compile(r"(?<=\w)\s*[(\[【][^()\[\]【】]*[)\]】]\W*$")  # as in 题干（必填）
_SIMPLIFIED = str.maketrans(
    "編號標題內類別欄頻學選項優級確參準試問聞檔幹備識屬簡乾",
    "编号标题内类别栏频学选项优级确参准试问闻档干备识属简干",
)
_LONGEST_NAME = 200


def fold(name: str) -> str:
    """A name without its case, width, spaces and punctuation."""
    name = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold().translate(_SIMPLIFIED)
    return re.sub(r"[\W_]+", "", name) or name.strip()


def _stem(name: str) -> str:
    return fold(_NOTE.sub("", unicodedata.normalize("NFKC", name[:_LONGEST_NAME])))


class Columns:
    """Finds roles among names. Each has usual names, best first. The first role is the main one.

    `named` holds the names that the user gave, which replace the usual ones.
    """

    def __init__(self, usual: Mapping[str, Sequence[str]], named: Mapping[str, str]) -> None:
        self.usual = usual
        self.named = named
        self.main = next(iter(usual), "")
        given = [name for path in named.values() for name in (path, *path.split(","))]
        self._ranks = {
            role: {fold(name): rank for rank, name in reversed(list(enumerate(names)))}
            for role, names in usual.items()
        }
        self._known = {
            *map(fold, given),
            *(name for ranks in self._ranks.values() for name in ranks),
        }
        self.of_keys = lru_cache(4096)(self._find)

    def known(self, cells: Iterable[Any]) -> int:
        """How many different cells of a row look like headers."""
        names = {cell for cell in cells if isinstance(cell, str)}
        return sum(fold(name) in self._known or _stem(name) in self._known for name in names)

    def of_header(self, names: Sequence[str], origin: str) -> Mapping[str, str]:
        """For a table, where every record has the same columns."""
        return self._find(tuple(names), origin)

    def has_main(self, names: Sequence[str], origin: str) -> bool:
        path = self.of_keys(tuple(names), origin).get(self.main, "")
        return path in names or re.split("[.,]", path)[0] in names

    def _find(self, names: tuple[str, ...], origin: str) -> dict[str, str]:
        found = {role: _spelled(path, names) for role, path in self.named.items()}
        stems = {name: _stem(name) for name in names}
        for role, ranks in self._ranks.items():
            fitting = [
                name for name in names if stems[name] in ranks and name not in found.values()
            ]
            if role not in found and fitting:
                fitting.sort(key=lambda name: (name not in self.usual[role], len(name)))
                fitting.sort(key=lambda name: ranks[stems[name]])
                found[role] = self._choose(role, fitting, names, origin)
        return found

    def _choose(self, role: str, fitting: list[str], names: Sequence[str], origin: str) -> str:
        return fitting[0]


class FieldSettings(Protocol):
    """What a reader needs of `Settings`."""

    @property
    def method(self) -> str | None: ...
    @property
    def named_fields(self) -> dict[str, str]: ...


class DocumentColumns(Columns):
    """The roles in `Fields`."""

    def __init__(self, settings: FieldSettings | None) -> None:
        super().__init__(_USUAL_NAMES, settings.named_fields if settings else {})
        self._known |= {_TOPIC, *_SUMMARIES}
        # There a column's name is its section.
        self._sectioned = settings is not None and settings.method == "semantic"

    def of_header(self, names: Sequence[str], origin: str) -> Mapping[str, str]:
        found = self._find(tuple(names), origin)
        rest = [name for name in names if name not in found.values()]
        if "text" in found or len(rest) != 1 or self._sectioned:
            return found
        # Beside a title, an unknown column may as well be a date or a link.
        if set(found) == {"id"} or _stem(rest[0]) in _SUMMARIES:
            found["text"] = rest[0]
        return found

    def _find(self, names: tuple[str, ...], origin: str) -> dict[str, str]:
        found = super()._find(names, origin)
        rest = [name for name in names if name not in found.values()]
        for name in rest:
            if _stem(name) == _TOPIC:
                has_body = "text" in found or any(_stem(other) in _SUMMARIES for other in rest)
                found.setdefault("title" if has_body else "text", name)
        in_text = found.get("text", "").split(",")
        if "options" not in self.named and (options := _option_columns(rest, in_text)):
            found["options"] = ",".join(filter(None, [found.get("options"), *options]))
        return found

    def _choose(self, role: str, fitting: list[str], names: Sequence[str], origin: str) -> str:
        defaults = [name for name in fitting if _stem(name) == role]
        if role == "text" and len(defaults or fitting) > 1:
            raise InputError(
                f"{origin}: the text could be in {' or '.join(map(repr, defaults or fitting))}. "
                f"The columns are {', '.join(names[:40])}. Name one, as in --text-field "
                f"{fitting[0]!r}, or several joined by commas"
            )
        return fitting[0]


def _spelled(path: str, names: Sequence[str]) -> str:
    """The user's name for a column as this file spells it, or unchanged if it is not there."""
    if path in names or path.partition(".")[0] in names:
        return path
    for form in (fold, _stem):
        if len(same := [name for name in names if form(name) == fold(path)]) == 1:
            return same[0]
    return ",".join(_spelled(part, names) for part in path.split(",")) if "," in path else path


def _option_columns(names: Sequence[str], in_text: Sequence[str]) -> list[str]:
    """Columns such as A, B, C, D or 选项1, 选项2, which hold one option each."""
    matches = {name: _OPTION.fullmatch(_stem(name)) for name in names if name not in in_text}
    marks = {name: match[1] or match[0][0] for name, match in matches.items() if match}
    only_a_and_b = set(marks) == {"a", "b"}  # in lower case these are anybody's field names
    if only_a_and_b or len(_FIRST_OPTIONS & set(marks.values())) < 2:
        return []
    return sorted(marks, key=lambda name: _OPTION_MARKS.index(marks[name]))
