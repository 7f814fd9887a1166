"""Which column plays which role, from the names that people give their columns."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from es_dedup.documents import Fields, Record
from es_dedup.files import shapes
from es_dedup.turns import is_chat


def _names(plain: str, owners: str = "", owned: str = "") -> list[str]:
    return [*plain.split(), *(owner + name for name in owned.split() for owner in owners.split())]


_OWNERS = "doc document article news post question 文档 文章 新闻 稿件 题目 试题 问题"
# Row numbers such as 序号 are no ids: the next file starts again from 1, with other documents.
_USUAL_NAMES = {
    "text": _names(
        "text content contents body fulltext article document question stem problem sentence "
        "passage context 正文 内容 文本 全文 题干 试题 问题 句子 材料 文章 内文 "
        "正文内容 文本内容 题干内容 pagecontent contentencoded",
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
DATE_NAMES = _names(
    "date published pubDate published_at publish_date publish_time datetime timestamp @timestamp "
    "created_at created time 日期 发布时间 发布日期 时间"
)
_TEXTS = frozenset(_USUAL_NAMES["text"])
# The text of a record that has no other.
_SUMMARIES = frozenset(_names("abstract summary description claims 摘要 简介 描述 权利要求"))
_CAPTIONS = frozenset(_names("caption captions message transcript transcription"))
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


@lru_cache(4096)
def fold(name: str) -> str:
    """A name without its case, width, spaces and punctuation."""
    name = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold().translate(_SIMPLIFIED)
    return re.sub(r"[\W_]+", "", name) or name.strip()


@lru_cache(4096)
def stem(name: str) -> str:
    """A folded name without its note in brackets, or the envelope of a search hit."""
    name = name[:_LONGEST_NAME].removeprefix("_source.")
    return fold(_NOTE.sub("", unicodedata.normalize("NFKC", name)))


def is_text_name(stem: str) -> bool:
    return stem in _TEXTS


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
        return sum(fold(name) in self._known or stem(name) in self._known for name in names)

    def of_header(self, names: Sequence[str]) -> Mapping[str, str]:
        """For a table, where every record has the same columns."""
        return self._find(tuple(names))

    def is_compared(self, name: str, roles: Mapping[str, str]) -> bool:
        """May this column's value tell two records apart? `roles` are those of its table."""
        paths = [path for role, path in roles.items() if role not in ("id", "priority")]
        return any(name == path or name in path.split(",") for path in paths)

    def has_main(self, names: Sequence[str]) -> bool:
        path = self.of_keys(tuple(names)).get(self.main, "")
        starts = {name.partition(".")[0] for name in names}
        return path in names or re.split("[.,]", path)[0] in starts

    def _find(self, names: tuple[str, ...]) -> dict[str, str]:
        found = {role: as_spelled(path, names) for role, path in self.named.items()}
        for role in self._ranks:
            if role not in found and (fitting := self._fitting(role, names, found)):
                found[role] = fitting[0]
        return found

    def _fitting(self, role: str, names: Sequence[str], found: Mapping[str, str]) -> list[str]:
        """The columns that could play a role and have none yet, best first."""
        ranks = self._ranks[role]
        fitting = [name for name in names if stem(name) in ranks and name not in found.values()]
        fitting.sort(key=lambda name: (ranks[stem(name)], name not in self.usual[role], len(name)))
        return fitting


class FieldSettings(Protocol):
    """What a reader needs of `Settings`."""

    @property
    def method(self) -> str | None: ...
    @property
    def ignore_fields(self) -> list[str] | None: ...
    @property
    def named_fields(self) -> dict[str, str]: ...
    @property
    def same(self) -> list[str] | None: ...


class PlainSettings(NamedTuple):
    method: str | None
    ignore_fields: list[str] | None
    named_fields: dict[str, str]
    same: list[str] | None = None


class DocumentColumns(Columns):
    """The roles in `Fields`."""

    def __init__(self, settings: FieldSettings | None) -> None:
        super().__init__(_USUAL_NAMES, settings.named_fields if settings else {})
        self._known |= {_TOPIC, *_SUMMARIES, "instruction", "prompt", "messages", "conversations"}
        self._method = settings.method if settings else None
        self._ignored = frozenset(map(stem, (settings and settings.ignore_fields) or ()))
        self._same = sorted(map(stem, (settings and settings.same) or ()))
        self.fields_of = lru_cache(4096)(self._fields_of)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without its caches and sets, so that equal settings give equal pickles."""
        settings = PlainSettings(self._method, sorted(self._ignored), dict(self.named), self._same)
        return DocumentColumns, (settings,)

    def of_header(self, names: Sequence[str]) -> Mapping[str, str]:
        found = self._find(tuple(names))
        rest = [name for name in names if name not in found.values()]
        # Beside a title, an unknown column may as well be a date or a link.
        is_only = len(rest) == 1 and (set(found) == {"id"} or stem(rest[0]) in _SUMMARIES)
        if is_only and self._method != "semantic":
            found.setdefault("text", rest[0])
        return found

    def is_compared(self, name: str, roles: Mapping[str, str]) -> bool:
        if stem(name) in self._ignored or name == roles.get("id"):
            return False
        is_further = stem(name) in self._same or shapes.names_media(stem(name), [])
        # For `semantic` any column may be a section.
        return is_further or self._method == "semantic" or super().is_compared(name, roles)

    def in_hit(self, source: Record) -> Fields:
        """In an index, a `body` that holds an object is a mere step on the way to the text."""
        fields = self.fields_of(tuple(source))
        value = source.get(fields.text)
        if isinstance(value, Mapping) and not is_chat(value) and "text" not in self.named:
            return fields._replace(text="text")
        return fields

    def _fields_of(self, keys: tuple[Any, ...]) -> Fields:
        """For a mapping, whose keys may be anything."""
        return Fields(**self._find(tuple(key for key in keys if isinstance(key, str))))

    def _find(self, names: tuple[str, ...]) -> dict[str, str]:
        left_out = [name for name in names if stem(name) in self._ignored]
        names = tuple(name for name in names if name not in left_out)
        found = super()._find(names)
        if "text" not in self.named:
            found.pop("text", None)
        rest = [name for name in names if name not in found.values()]
        in_text = found.get("text", "").split(",")
        if "options" not in self.named and (options := _option_columns(rest, in_text)):
            found["options"] = ",".join(filter(None, [found.get("options"), *options]))
        texts = [] if "text" in found else self._texts(names, found)
        for name in rest:
            if stem(name) == _TOPIC:
                others = [other for other in rest if stem(other) in _SUMMARIES and not texts]
                if "text" in found or texts or others:
                    found.setdefault("title", name)
                    texts = texts or self._texts(names, found)
                else:
                    texts = [name]
        if texts:
            found["text"] = ",".join(texts)
        if "custom_id" in names and any(map(shapes.in_request, texts)):
            found.setdefault("id", "custom_id")
        # A role's own name is read unless it is given another.
        return {name: "-" for name in left_out if name in Fields._fields[1:]} | found

    def _texts(self, names: Sequence[str], found: Mapping[str, str]) -> list[str]:
        """Every field that holds content. `text` stands for its mere synonyms."""
        texts = self._fitting("text", names, found)
        if any(stem(name) == "text" for name in texts):
            texts = [name for name in texts if stem(name) == "text" or shapes.part_of(stem(name))]
        taken = {path for role, path in found.items() if role not in ("subject", "answer")}
        taken |= {found[role] for role in self.named}
        stems = {name: stem(name) for name in names if name not in taken and stem(name) != _TOPIC}
        is_exam = self._method == "questions" or "options" in found
        texts = shapes.content_fields(stems, texts, is_exam=is_exam)
        if "title" in found and self._method != "semantic":  # there a summary is a section
            texts = texts or [name for name in stems if stems[name] in _SUMMARIES]
        return texts or [name for name in stems if stems[name] in _CAPTIONS]


def shared_columns(settings: FieldSettings) -> DocumentColumns:
    """One for equal settings. To make it takes longer than a service's request for one record."""
    lists = settings.ignore_fields or (), settings.named_fields.items(), settings.same or ()
    return _shared_columns(settings.method, *map(tuple, lists))


@lru_cache(32)
def _shared_columns(method: str | None, ignored: Any, named: Any, same: Any) -> DocumentColumns:
    return DocumentColumns(PlainSettings(method, list(ignored), dict(named), list(same)))


def as_spelled(path: str, names: Sequence[str]) -> str:
    """The user's name for a column as this file spells it, or unchanged if it is not there."""
    if path in names or path.partition(".")[0] in names:
        return path
    for form in (fold, stem):
        if len(same := [name for name in names if form(name) == fold(path)]) == 1:
            return same[0]
    return ",".join(as_spelled(part, names) for part in path.split(",")) if "," in path else path


def _option_columns(names: Sequence[str], in_text: Sequence[str]) -> list[str]:
    """Columns such as A, B, C, D or 选项1, 选项2, which hold one option each."""
    matches = {name: _OPTION.fullmatch(stem(name)) for name in names if name not in in_text}
    marks = {name: match[1] or match[0][0] for name, match in matches.items() if match}
    only_a_and_b = set(marks) == {"a", "b"}  # in lower case these are anybody's field names
    if only_a_and_b or len(_FIRST_OPTIONS & set(marks.values())) < 2:
        return []
    return sorted(marks, key=lambda name: _OPTION_MARKS.index(marks[name]))
