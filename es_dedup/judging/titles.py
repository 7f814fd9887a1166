"""Titles without their noise, and how alike two are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from es_dedup.text.markup import plain_text
from es_dedup.text.normalise import Normalised, normalise

_FORMAT = (
    "高清[组組]?[图圖]?|[组組附多套]?[图圖][文片集表解]?|[视視音][频頻]|全文|[独獨]家|原[创創]|[转轉][载載]"
    "|快[讯訊]|[简簡][讯訊]|突[发發]|最新|更新|重磅|[滚滾][动動]"
    "|photos?|pictures?|videos?|gallery|exclusive|breaking|updated?(?: \\d{1,2})?|rpt|refile"
)
_TAG = re.compile(
    rf"[(（\[【〖]\s?(?:\d{{0,3}}(?:{_FORMAT})[/+、 ]?){{1,3}}[)）\]】〗]"
    rf"|^\s*+(?:(?:{_FORMAT})\s?(?:[:：|｜丨]|-(?!\d))\s*+)++",
    re.IGNORECASE,
)
_EXHIBIT = re.compile(
    r"(?<![试試企意力妄地])[图圖](?![书書])|[视視音][频頻]|照片|[宣传傳预預告]{2}片|影[片像]"
    r"|(?:[转轉]播|[赛賽日]程|[时時][刻间間]|一[览覽])表|排行榜|(?:[调調]查|投票)[-:：]"
    r"|\b(?:photos?|pictures?|videos?|gallery|slideshow|charts?|graphics?|podcast)\b",
    re.IGNORECASE,
)
_CLOSING_TAG = re.compile(r"[(（【][组組]?[图圖][)）】]\s*$")
_SEPARATOR = re.compile(r"([_|｜丨]|\s[-–—]\s|(?<=[^ -~])[-–—]{1,2}(?=[^ -~]))")
_SITE = re.compile(
    r"(?:[网網报報社]|[网網]站|在[线線]|新[闻聞]|[资資][讯訊]|[频頻]道|中心|[门門][户戶]|客[户戶]端|[电電][视視]台|周刊"
    r"|\.(?:com|cn|net|org)|\b(?:news|times|post|daily|journal|online|herald|reuters|bbc|cnn))$"
    r"|^(?:新浪|搜狐|[网網]易|[腾騰][讯訊]|[凤鳳]凰|央[视視]|新[华華]|澎湃)",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[【\[][^【】\[\]]{1,12}[】\]]")
_GENRE_OR_TICKER = re.compile(
    r"^[^:：|｜丨]{0,12}?(?i:opinion|column(?:ist)?|editorial|comment(?:ary)?|analysis|评论|时评|社论|专栏)"
    r" ?[:：|｜丨] ?|<[A-Z][A-Z.]{0,8}>"
)
_WARNING = re.compile(
    r"\b(?:correct(?:ed|ion)|retract(?:ed|ion)|withdrawn|errat(?:um|a)|corrigendum|debunked|hoax"
    r"|expression of concern|fact check)\b|更正|勘误|辟谣|谣言|不实|撤稿|撤回|作废|废止|失效",
    re.I,
)
_SITE_BYTES = 30  # ten Chinese characters, or some five English words
_SECTION_BYTES = 12


class Title(NamedTuple):
    text: str  # normalised, and without noise
    words: frozenset[str]


def normal_titles(titles: Sequence[str], noise: Sequence[str] = ()) -> Normalised:
    return normalise([without_noise(title, noise) for title in titles])


def without_noise(title: str, noise: Sequence[str] = ()) -> str:
    """A title without tags such as `(组图)`, a site's name at its end, and the user's `noise`."""
    title = plain_text(title)
    for each in noise:
        title = title.replace(each, " ")
    parts = _SEPARATOR.split(_TAG.sub(" ", title))
    # What stands between the headline and a site's name is a section: `标题_体育_某某网`.
    longest = 0
    while len(parts) > 1:
        last = parts[-1].strip()
        size = len(last.encode(errors="replace"))
        is_section = size <= longest and parts[-2] == "_" and last.isalpha()
        if last and not is_section and not (size <= _SITE_BYTES and _SITE.search(last)):
            break
        del parts[-2:]
        longest = _SECTION_BYTES if last else longest
    return "".join(parts)


def without_shared_noise(title: str, other: str) -> tuple[str, str]:
    """Two titles without the tags and the closing parts that both have, which a site has added."""
    title, other = (_GENRE_OR_TICKER.sub("", each) for each in (title, other))
    for tag in set(_BRACKETED.findall(title)) & set(_BRACKETED.findall(other)):
        title, other = title.replace(tag, ""), other.replace(tag, "")
    parts, others = _SEPARATOR.split(title), _SEPARATOR.split(other)
    while min(len(parts), len(others)) > 1 and (
        parts[-1] == others[-1] or parts[-2] == "--" == others[-2]
    ):
        del parts[-2:], others[-2:]
    return "".join(parts), "".join(others)


def warns(words: str, other: str) -> bool:
    """Does a folded title or notice say that its text is wrong or was mended, and `other` not?"""
    return any(each not in other for each in _WARNING.findall(words))


def announces_exhibit(title: str) -> bool:
    """Does a title, as given, say that its page shows pictures, a recording, a table or a poll?"""
    return bool(_EXHIBIT.search(plain_text(title)))


def exhibits(title: str) -> set[str]:
    """What a title says that its page is. A tag at its end only says that it is illustrated."""
    return set(_EXHIBIT.findall(_CLOSING_TAG.sub("", plain_text(title))))


def jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / max(len(first | second), 1)
