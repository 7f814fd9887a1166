"""The usual shapes of records: which fields hold content, and which stand for each other."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Folded names by the part that they play, in the order in which parts are read.
_PARTS = {
    "system": "system systemprompt systemmessage",
    "tools": "tools functions",
    "history": "history",
    "subject": "subject 主题 邮件主题",
    "user": "instruction instructions prompt question query problem 指令 提示词 问题 提问 "
    "stem 题干 试题 题目",
    "context": "input inputs context passage 输入 上下文 材料",
    "chat": "messages conversations conversation dialogue dialog 对话",
    "text": "",
    "assistant": "output outputs response completion target targets reply answer answers solution "
    "输出 回答 回复 答案",
    "chosen": "chosen preferredoutput",
    "rejected": "rejected nonpreferredoutput",
}
_PART_OF = {name: part for part, names in _PARTS.items() for name in names.split()}
_ORDER = {part: rank for rank, part in enumerate(_PARTS)}
# These hold content wherever they occur. Others, such as `system`, only do beside one of them.
_LEADS = frozenset(
    "instruction prompt question query problem 指令 提示词 问题 提问".split()  # noqa: SIM905
    + _PARTS["chosen"].split()
    + _PARTS["chat"].split()
)
_ANSWERS = frozenset({"answer", "answers", "solution", "答案"})
_MAIL_HEADERS = frozenset(
    "body message messageid from to cc sender recipient email 发件人 收件人".split()  # noqa: SIM905
)
# A name ends with what its field holds: `best_answer` and `response_2` are content beside a lead,
# and `answer_id` is not.
_FURTHER = re.compile(
    r"(?!num|has|max|total)\w*?"
    r"(?:prompt|instruction|input|context|passage|document|message|conversation|instance|response"
    r"|answer|output|completion|generation|solution|chosen|rejected|positive|negative|reasoning"
    r"|rationale|explanation|回答|回复|答案|输出)s?(?:text|content|[a-z]|\d{1,2})?"
    r"|pos|neg|cot"
)
# These are content beside any text, or as a pair: `sentence1` and `sentence2`.
_SECOND_TEXT = re.compile(
    r"(?:text|sentence|question|passage|content|文本|句子|问题|材料|内容|正文)(?:\d|[ab]|pair)"
    r"|translation|response|output|completion|译文|回答|输出"
)
# Beside a prompt and its answer, such a field says whether the answer is wanted, or which is.
_LABEL = re.compile(r"labels?|ktotag|prefer(?:ence|red)|winner\w*|(?:better|safer)response(?:id)?")

# Fields that hold the record proper: a search hit's, and those of a request to a model.
_HIT, _REQUESTS = "_source", ("body", "input", "params", "request")
ENVELOPES = frozenset({_HIT, *_REQUESTS})
_NAME = re.compile("[!-~]*")  # such as a model's

_MEDIA_NAME = re.compile(
    r"(?:image|img|picture|pic|photo|figure|audio|video|media|attachment"
    r"|图片|图像|配图|插图|照片|音频|视频|附件)s?"
    r"(?:url|uri|path|file|filename|name|id|src|link|bytes|地址|链接|路径)?s?\d{0,2}"
)
_MEDIA_FILE = re.compile(
    r"\.(?:jpe?g|png|gif|webp|bmp|tiff?|svg|avif|heic|wav|mp3|flac|ogg|m4a|mp4|mov|avi|mkv|webm)"
    r"(?:\?[^\s\0]*+)?(?:\0|\Z)",
    re.IGNORECASE,
)
_DECORATION = re.compile("avatar|icon|logo|thumb|profile|头像|图标|缩略图")
_ADDRESS_CHARACTERS = 2000


def opened(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """The record with an envelope's fields in its place, under their dotted paths."""
    if ENVELOPES.isdisjoint(record):
        return record
    found = record
    for name in sorted(ENVELOPES.intersection(record)):
        inner = record[name]
        if type(inner) is dict and (name == _HIT or "messages" in inner or "custom_id" in record):
            found = {key: value for key, value in found.items() if key != name}
            found |= {f"{name}.{key}": value for key, value in inner.items()}
    return found


def in_request(path: str) -> str:
    """The name of a request's field; empty for any other path."""
    envelope, _, name = path.partition(".")
    return name if envelope in _REQUESTS else ""


def is_exact(path: str, stem: str, value: Any) -> bool:
    """Must this field be equal, where a text would be judged? So must a request's settings."""
    is_text = isinstance(value, list) or (isinstance(value, str) and not _NAME.fullmatch(value))
    is_setting = bool(in_request(path)) and not is_text
    return is_setting or bool(_LABEL.fullmatch(stem)) or names_media(stem, [value])


def part_of(stem: str) -> str | None:
    """The part that a folded name plays."""
    return _PART_OF.get(stem)


def in_order(stems: Mapping[str, str]) -> list[str]:
    return sorted(stems, key=lambda name: _ORDER[_PART_OF.get(stems[name], "text")])


def content_fields(stems: Mapping[str, str], texts: Sequence[str], *, is_exam: bool) -> list[str]:
    """The fields to compare. `stems` has each field's folded name; `texts` are usual text fields.

    In an exam an answer is no part of its question.
    """
    parts = {name: _PART_OF[stem] for name, stem in stems.items() if stem in _PART_OF}
    asks = not {"user", "context"}.isdisjoint(parts.values())
    is_pair = asks and "assistant" in parts.values() and set(texts) <= set(parts)
    has_lead = not _LEADS.isdisjoint(stems.values())
    chosen = list(texts)
    for name, part in parts.items():
        if part == "subject":
            is_content = (
                bool(texts) and not is_exam and not _MAIL_HEADERS.isdisjoint(stems.values())
            )
        elif stems[name] in _ANSWERS:
            is_content = has_lead and not is_exam
        else:
            is_content = has_lead or is_pair
        if is_content and name not in chosen:
            chosen.append(name)
    if has_lead and not is_exam:
        chosen += [name for name, stem in stems.items() if _FURTHER.fullmatch(stem)]
        if len(set(chosen)) > 1 or "chat" in parts.values():
            chosen += [name for name, stem in stems.items() if _LABEL.fullmatch(stem)]
    requested = [name for name in stems if in_request(name)]
    if "custom_id" in stems or "messages" in map(in_request, requested):
        chosen += requested
    if not {"instruction", "prompt"}.isdisjoint(stems.values()):  # elsewhere it may be an id
        chosen += [name for name, stem in stems.items() if stem == "code"]
    seconds = [name for name, stem in stems.items() if _SECOND_TEXT.fullmatch(stem)]
    chosen += seconds if chosen or len(seconds) > 1 else []
    return in_order({name: stems[name] for name in stems if name in chosen})


def names_media(stem: str, values: Iterable[Any]) -> bool:
    """By the field's name, or because one of its values is a file name such as `cat.jpg`."""
    if _MEDIA_NAME.fullmatch(stem):
        return True
    firsts = [value[0] if type(value) is list and value else value for value in values]
    short = [each for each in firsts if type(each) is str and len(each) < _ADDRESS_CHARACTERS]
    return bool(_MEDIA_FILE.search("\0".join(short))) and not _DECORATION.search(stem)
