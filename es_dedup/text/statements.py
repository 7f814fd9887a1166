"""What a passage states that scores of likeness blur: figures, negations and directions.

These hold across Chinese and English, and whatever the wording. All texts are normalised.
"""

import re
from collections import Counter
from typing import NamedTuple

from es_dedup.text.facts import flipped_negation
from es_dedup.text.numerals import NUMERAL, value_of


def _any_of(spellings: str) -> str:
    """A pattern for spellings parted by spaces. English ones are whole words, in any inflection."""
    return "|".join(
        rf"(?<![a-z]){spelling}(?:e?s|e?d|ing)?(?![a-z])" if spelling.isascii() else spelling
        for spelling in spellings.split()
    )


def _groups(rows: list[str]) -> re.Pattern[str]:
    """A pattern whose `lastindex` tells which row matched, from 1."""
    return re.compile("|".join(f"({_any_of(row)})" for row in rows))


# One row for each unit. A row comes before any whose spellings begin its own.
_UNITS = _groups(
    """摄氏度 °c degrees?.c(?:elsius|entigrade)?; 华氏度 °f degrees?.f(?:ahrenheit)?
    毫秒 ms millisecond; 秒 s sec second; 分钟 min minute; 个?小时 h hour; 天 day; 周 个?星期 week
    个月 month; 年 year; 纳米 nm nanomet(?:er|re); 微米 μm micron; 毫米 mm millimet(?:er|re)
    厘米 cm centimet(?:er|re); 千米 公里 km kilomet(?:er|re); 米 m met(?:er|re); 英里 mile
    英尺 ft foot feet; 英寸 inch; 微克 μg microgram; 毫克 mg milligram; 千克 公斤 kg kilogram
    克 g gram; 吨 ton tonne; 斤; 磅 lb; 毫升 ml millilit(?:er|re); 升 l lit(?:er|re)
    兆帕 mpa; 千帕 kpa; 帕 pa; 千伏 kv; 毫伏 mv; 伏 v volt; 毫安 ma; 千瓦 kw kilowatt; 瓦 w watt
    吉赫 ghz; 兆赫 mhz; 千赫 khz; 赫兹 hz hertz; kb; mb; gb; tb
    美元 dollar; 欧元 euro; 日元 yen; 港元; 英镑; 元 yuan""".replace("\n", ";").split(";")
)
_MINUS = re.compile(r"(?:-|零下|负|minus |negative )$")
_RANGE = re.compile(r"[^-]{0,3}-")  # all that parts two figures, as in 5℃-8℃
_NOT_FIGURES = re.compile("十分(?![钟之])|万一|[两二]者|(?<=[进唯统单同逐])一")

_NEGATION = re.compile(
    "不(?![仅但断过同锈少久管论错])|没|未(?!来)|无(?![论线数])|非(?![常洲])|勿|否[认定决]|难以|禁止|"
    "(?<![a-z])(?:not(?! only)|no|non|none|nobody|nothing|never|neither|nor|without|cannot|unable"
    "|hardly|fail(?:s|ed)? to|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|[cw]ould|should)nt"
    ")(?![a-z])"
)
_NEGATED_WORD = re.compile("(?<![a-z])(?:un|in|im|ir|il|dis|non)([a-z]{4,})")

# Each row and the next are opposites.
_DIRECTIONS = _groups(
    """提高 提升 增加 增大 增强 增长 增多 上升 升高 上涨 上调 加快 扩大 延长 促进 increas increase
        rais raise ris rise rose improv improve enhanc enhance promot promote
    降低 减少 减小 减弱 削弱 下降 下跌 下调 减慢 缩小 缩短 抑制 decreas decrease reduc reduce
        fall fell drop declin decline weaken inhibit
    大于 高于 超过 多于 优于 至少 以上 [过太较更最][高大多] higher greater larger more above exceed
        at.least better too.high
    小于 低于 少于 劣于 至多 以下 [过太较更最][低小少] lower smaller less fewer below
        at.most worse too.low
    加热 升温 heat; 冷却 降温 cool
    打开 开启 接通 启动 open; 关闭 切断 断开 断电 停止 clos close shut
    之前 以前 before; 之后 以后 after
    上方 上部 上端 顶部 upper top; 下方 下部 下端 底部 bottom
    内部 内侧 内壁 inner inside internal; 外部 外侧 外壁 outer outside external
    左 left; 右 right; 顺时针 clockwise; 逆时针 counterclockwise anticlockwise
    正极 阳极 阳性 正相关 anode positive positively; 负极 阴极 阴性 负相关 cathode negative
        negatively
    串联 in.series; 并联 in.parallel; 有线 wired; 无线 wireless; 自动 automatic automatically
    手动 manual manually; 输入 进口 入口 input import inlet; 输出 出口 output export outlet
    相同 一致 same identical; 不同 相反 different opposite
    支持 同意 批准 接受 允许 accept approv approve allow; 反对 拒绝 驳回 reject oppos oppose forbid
    成功 获胜 succeed success win won; 失败 落败 failure lose lost; 买 buy bought; 卖 出售 sell sold
    盈利 profit; 亏损 loss""".replace("\n        ", " ")
    .replace("\n", ";")
    .split(";")
)


class Figure(NamedTuple):
    value: str
    unit: int | None  # a row of the units
    written: str


def changed_figure(text: str, other: str) -> tuple[str, str] | None:
    """The first figures that differ in value, unit or order. One is empty if it is missing."""
    own, others = _figures(text), _figures(other)
    missing = [Figure("", None, "")]
    for first, second in zip(own + missing, others + missing, strict=False):
        if first.value != second.value or (
            first.unit and second.unit and first.unit != second.unit
        ):
            return first.written, second.written
    return None


def changed_negation(text: str, other: str) -> tuple[str, str] | None:
    own, others = _NEGATION.findall(text), _NEGATION.findall(other)
    if len(own) != len(others) or (own and flipped_negation(text, other)):
        return " ".join(own), " ".join(others)
    words, other_words = (set(re.findall("[a-z]+", side)) for side in (text, other))
    for word in sorted(words ^ other_words):
        negated = _NEGATED_WORD.fullmatch(word)
        if negated and negated[1] in (
            other_words - words if word in words else words - other_words
        ):
            return (word, negated[1]) if word in words else (negated[1], word)
    return None


def opposite_direction(text: str, other: str) -> tuple[str, str] | None:
    """A direction that one text has more often, while the other has its opposite more often."""
    own, others = _directions(text), _directions(other)
    counts, other_counts = (Counter(row for row, _ in side) for side in (own, others))
    for row in counts - other_counts:
        if row ^ 1 in other_counts - counts:
            return dict(own)[row], dict(others)[row ^ 1]
    return None


def _directions(text: str) -> list[tuple[int, str]]:
    return [((found.lastindex or 0) - 1, found[0]) for found in _DIRECTIONS.finditer(text)]


def _figures(text: str) -> list[Figure]:
    text = _NOT_FIGURES.sub("_", text)
    figures, end = [], 0
    for numeral in NUMERAL.finditer(text):
        if numeral.start() < end:  # the unit `second`
            continue
        gap = text[end : numeral.start()]
        minus = None if end and _RANGE.fullmatch(gap) else _MINUS.search(gap)
        start = numeral.start() - (len(minus[0]) if minus else 0)
        unit = _UNITS.match(text, numeral.end() + text.startswith(" ", numeral.end()))
        end = (unit or numeral).end()
        value = "-" * bool(minus) + value_of(numeral[0]).removesuffix("th")
        # A bare one is mostly an article: 一种, 一旦. Any other figure in its place still shows.
        if value != "1" or unit:
            figures.append(Figure(value, unit.lastindex if unit else None, text[start:end]))
    return figures
