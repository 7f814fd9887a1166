"""Datelines, bylines and copyright lines: what a repost changes without changing the story."""

import re

from es_dedup.text.markup import plain_text

_HEAD, _TAIL = 160, 300  # credits are looked for this many characters from either end
_LONGEST = 60

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATELINE = re.compile(
    r"^[^\n。！？，,；;]{0,40}?(?:\d日|[报報网網社线線])\s*(?:[专專快]?[讯訊]|[专專]?[电電](?![力网網子信池影视視动動脑腦话話商器价價])|消息)"
    rf"|^[^\n:;]{{0,40}}?\b{_MONTH} \d{{1,2}}(?:,? \d{{4}})?\s*(?:\([\w ]{{1,20}}\)\s*)?[-–—]+ ",
    re.IGNORECASE | re.MULTILINE,
)
# A space parts clauses only beside Chinese; in English it parts words.
_CLAUSE = re.compile(r"([\n。！？；，()（）【】\[\]|]|[.!?;] |(?<=[^ -~])\s+|\s+(?=[^ -~]))")
_BRACKETED = re.compile(r"[(（【\[]([^()（）【】\[\]\n]*+)[)）】\]]")
_CREDIT = re.compile(
    r"[记記]者|通[讯訊][员員]|[编編][辑輯]|[责責][编編]|作者|[来來]源|出[处處]|稿源|供稿|撰[稿文]|[编編][译譯]|校[对對]|[审審]核"
    r"|[转轉][载載自发發]|原[载載]|摘自|版[权權]|[报報][道導导]|[文图圖摄攝][/／:：]|[发發][布表][时時于於日]|更新[时時于於]"
    r"|[阅閱][读讀][量数數:：]|[浏瀏][览覽]|[点點][击擊][量数數:：]|[本日晚早晨周时時快商][报報]|[网網]站|新[闻聞][网網]|[讯訊]$"
    r"|©|ICP|https?:|www\.|\.(?:com|cn|net|org)\b"
    r"|^\s*(?:by|source|via|posted|published|updated|copyright|reporter|editor)\b"
    r"|\b(?:reporting|editing|edited|written) by\b"
    r"|^\s*(?:[时時][间間][:：])?\d{4}[-/.年]\d\d?[-/.月]\d\d?日?\s*\d\d?:\d\d(?::\d\d)?\s*$",
    re.IGNORECASE,
)
_WRITERS = re.compile(
    r"([记記]者|通[讯訊][员員]|[编編][辑輯]|作者)(?:[:： \u3000]++[\u4e00-\u9fff]{1,3}(?!\S)){1,4}"
)
_QUANTITY = re.compile(r"\d\s*(?:[%％‰元万萬亿億人名例吨噸度点點米倍]|percent|pct|million|billion)")
_STAMP = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?\s*\d\d?:\d\d(?::\d\d)?(?=\s|$)")


def story(text: str) -> str:
    return without_credits(plain_text(text))


def without_credits(text: str) -> str:
    """A plain text without the credits at its two ends."""
    text = text.strip()
    head, rest = text[:_HEAD], text[_HEAD:]
    middle, tail = rest[:-_TAIL], rest[-_TAIL:]
    head = _DATELINE.sub(_dropped, _STAMP.sub("", head))
    if not middle:
        return _cleared(head + tail)
    return _cleared(head) + middle + _cleared(tail)


def _cleared(text: str) -> str:
    text = _BRACKETED.sub(lambda found: "\n" if _is_credit(found[1]) else found[0], text)
    text = _WRITERS.sub(r"\1", text)  # a space would part the names from their credit
    return "".join(clause for clause in _CLAUSE.split(text) if not _is_credit(clause))


def _dropped(dateline: re.Match[str]) -> str:
    return dateline[0] if _QUANTITY.search(dateline[0]) else "\n"


def _is_credit(clause: str) -> bool:
    return len(clause) <= _LONGEST and bool(_CREDIT.search(clause)) and not _QUANTITY.search(clause)
