"""Chinese, English and Arabic numerals by value: 三分之一, `one third` and `1/3` are one number.

The text must have its widths folded and be in Simplified characters. Signs are not read.
"""

import re
from fractions import Fraction
from functools import lru_cache
from math import gcd

_DIGITS = {
    character: value
    for row in ("零一二三四五六七八九", "〇壹贰叁肆伍陆柒捌玖")
    for value, character in enumerate(row)
} | {"两": 2}
_SCALES = {
    "十": 10,
    "拾": 10,
    "百": 100,
    "佰": 100,
    "千": 1000,
    "仟": 1000,
    "万": 10**4,
    "亿": 10**8,
}

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_RANKS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth
    """.split()  # noqa: SIM905
_CARDINALS = {w: n for n, w in enumerate(_SMALL)} | {w: 10 * n for n, w in enumerate(_TENS, 2)}
_ORDINALS = {w: n for n, w in enumerate(_RANKS, 1)} | {
    f"{w[:-1]}ieth": 10 * n for n, w in enumerate(_TENS, 2)
}
_PARTS = {w: n for w, n in _ORDINALS.items() if n > 2} | {"half": 2, "halve": 2, "quarter": 4}
_POWERS = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}

CHINESE_OPENERS = "".join([*_DIGITS, "十百千万"])  # the characters that a numeral can start with
_LONGEST = 120  # characters; a longer numeral stands for itself


def _pattern() -> str:
    # Every repeat is bounded or possessive, so a search takes linear time.
    whole = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,6}(?![0-9]|,[0-9])|[0-9]++)"
    arabic = rf"{whole}(?:\.[0-9]++)?"

    # 陆, 伍 and 拾 are mostly words, and 千 before a unit belongs to the unit.
    digit = "[一二三四五六七八九两壹贰叁肆柒捌玖]"
    place = "[零〇一二三四五六七八九]"
    scale = "(?:[十百拾佰仟]|千(?![克米瓦卡焦帕赫伏升牛欧]))"
    myriad = "(?:万亿|[万亿])"
    inner = f"(?:{digit}|[伍陆])"
    rest = f"(?:[零〇]?{inner}?(?:{scale}|{myriad})){{0,16}}(?:[零〇]?{inner}(?!分之))?"
    integer = (
        f"(?:(?:{inner}(?:{scale}|{myriad})|十){rest}|{place}{{3,30}}+(?!{scale})|{digit}|[零〇])"
    )
    decimals = f"(?:点{place}{{1,30}}+(?![十百分刻]))"  # 三点五十 is a time
    plain = f"(?:{arabic}(?:{scale}?{myriad}|{scale})?|{integer}(?:{decimals}{myriad}?)?)"
    over = r"[0-9]{1,30}/[0-9]{1,30}+(?![./][0-9])"
    mixed = rf"[0-9]{{1,30}}(?:\({over}\)|[ 又]{over}|又\({over}\))"
    signed = rf"{plain}(?:(?:又{plain})?分之{plain}|[%‰]| ?per ?cent\b)?"
    chinese = f"{mixed}|(?<![0-9]/){over}|[百千万]分之{plain}|一半|{signed}"

    ones, tens, powers = "|".join(_SMALL[1:10]), "|".join(_TENS), "|".join(_POWERS)
    ranks, parts = "|".join(_ORDINALS), "|".join(_PARTS)
    small = rf"(?:(?:{tens})(?:[ -](?:{ones})\b)?|{'|'.join(_SMALL)})\b"
    cardinal = rf"(?:{small}|a(?= (?:{powers})\b))(?: (?:{powers})\b(?: (?:and )?{small})?){{0,8}}"
    part = rf"(?:{small}|an?)[ -](?:{parts})s?\b"
    english = (
        rf"(?:{tens})[ -](?:{'|'.join(_RANKS[:9])})\b|(?:{ranks})\b|half\b|{part}|"
        rf"{cardinal}(?: and {part}| point(?: (?:zero|{ones})\b){{1,30}})?(?: per ?cent\b)?"
    )
    digits_in_english = rf"[0-9]{{1,30}}(?:st|nd|rd|th)\b|{arabic}(?: (?:{powers})\b){{1,2}}"
    # The commonest numerals end at once.
    goes_on = f"[,./%‰( 又点半分拾佰仟亿snrtp{CHINESE_OPENERS}]"
    short = f"(?:[0-9]++|[一二两三四五六七八九])(?!{goes_on})"
    # Most words are turned away by their first letters.
    starts = (
        "an?[ -]|one|t(?:w[oe]|h[ri]|en)|f(?:ou|or|i[vfr])|s(?:ix|e[vc])|e(?:ig|le)|nin|zer|hal"
    )
    return (
        f"(?=[0-9{CHINESE_OPENERS}aefhnostzAEFHNOSTZ])(?:{short}|(?=[0-9])(?:{digits_in_english})|"
        f"(?=[^A-Za-z])(?:{chinese})|(?<![A-Za-z])(?ai:(?={starts})(?:{english})))"
    )


NUMERAL = re.compile(f"({_pattern()})", re.ASCII)  # one group, so `split` keeps the numerals

_CHINESE_FRACTION = re.compile("(?:(.+)又)?(.+)分之(.+)")
_ARABIC_FRACTION = re.compile(r"(?:([0-9]+)[ 又(]+)?([0-9]+)/([0-9]+)\)?")
_PERCENT = re.compile(r"(.+?) ?(%|‰|per ?cent)")
_PLAIN = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
_ARABIC = re.compile(r"[0-9][0-9,.]*")


def numbers(text: str) -> list[str]:
    """The value of each numeral in a text, in order."""
    return [value_of(numeral) for numeral in NUMERAL.findall(text)]


@lru_cache(maxsize=1 << 16)
def value_of(numeral: str) -> str:
    """One spelling for all that `NUMERAL` matches with this value: `12`, `1/4`, or `3th`.

    Digits that are more than their value stand for themselves: `007`, `2/4`, `1/0`.
    """
    if len(numeral) > _LONGEST or re.match("0[0-9]", numeral):
        return numeral
    if plain := _PLAIN.fullmatch(numeral):  # the commonest, and far quicker than by `Fraction`
        above, below = int(plain[1] + (plain[2] or "")), 10 ** len(plain[2] or "")
        divisor = gcd(above, below)
        return f"{above // divisor}/{below // divisor}".removesuffix("/1")
    numeral = numeral.lower()
    if rank := _rank(numeral):
        return f"{rank}th"
    if percent := _PERCENT.fullmatch(numeral):
        return str(_amount(percent[1]) / (1000 if percent[2] == "‰" else 100))
    if fraction := _ARABIC_FRACTION.fullmatch(numeral):
        return _fraction(fraction[1], fraction[2], fraction[3])
    if fraction := _CHINESE_FRACTION.fullmatch(numeral):
        return _fraction(fraction[1], fraction[3], fraction[2])
    return str(_amount(numeral))


def _rank(numeral: str) -> int:
    if re.fullmatch("[0-9]+[a-z]{2}", numeral):
        return int(numeral[:-2])
    *before, last = re.split("[ -]", numeral)
    if last in _ORDINALS and len(before) < 2 and all(word in _TENS for word in before):
        return _ORDINALS[last] + sum(_CARDINALS[word] for word in before)
    return 0


def _fraction(whole: str | None, above: str, below: str) -> str:
    units, top, bottom = _amount(whole or "0"), _amount(above), _amount(below)
    if below in _SCALES and below != "十":  # 百分之五十 is 50%
        return str(units + top / bottom)
    if bottom > 1 and (top / bottom).denominator == bottom:
        return str(units + top / bottom)
    return f"{units}+{top}/{bottom}" if whole else f"{top}/{bottom}"


def _amount(numeral: str) -> Fraction:
    if numeral == "一半":
        return Fraction(1, 2)
    if arabic := _ARABIC.match(numeral):
        amount = Fraction(arabic[0].replace(",", ""))
        for scale in re.findall(r"[a-z]+|\S", numeral[arabic.end() :]):
            amount *= _SCALES.get(scale) or _POWERS.get(scale, 1)
        return amount
    return _english(re.split("[ -]", numeral)) if numeral.isascii() else _chinese(numeral)


def _chinese(numeral: str) -> Fraction:
    whole, _, tail = numeral.partition("点")
    if tail:
        decimals = "".join(str(_DIGITS[c]) for c in tail if c in _DIGITS)
        return _amount(f"{_chinese(whole)}.{decimals}{tail[len(decimals) :]}")
    if not any(character in _SCALES for character in whole):
        return Fraction("".join(str(_DIGITS[character]) for character in whole))  # 二〇一八

    terms: list[int] = []
    digit = 0
    for character in whole:
        if character in _DIGITS:
            digit = _DIGITS[character]
            continue
        scale, lower = _SCALES[character], digit
        while terms and terms[-1] < scale:  # a scale multiplies all that is smaller before it
            lower += terms.pop()
        terms.append((lower or 1) * scale)
        digit = 0
    if digit and whole[-2] in _SCALES:  # 一百五 is 150
        digit *= _SCALES[whole[-2]] // 10
    return Fraction(sum(terms) + digit)


def _english(words: list[str]) -> Fraction:
    if parts := _PARTS.get(words[-1].removesuffix("s")):
        cut = max((n + 1 for n, word in enumerate(words) if word == "and"), default=0)
        share = (_english(words[cut:-1]) if words[cut:-1] else Fraction(1)) / parts
        return share + (_english(words[: cut - 1]) if cut else 0)
    if "point" in words:
        point = words.index("point")
        decimals = "".join(str(_CARDINALS[word]) for word in words[point + 1 :])
        return _english(words[:point]) + Fraction(f"0.{decimals}")
    terms: list[int] = []
    for word in words:
        if power := _POWERS.get(word):
            lower = 0
            while terms and terms[-1] < power:
                lower += terms.pop()
            terms.append(lower * power)
        elif word != "and":
            terms.append(_CARDINALS.get(word, 1))  # `a` and `an` are one
    return Fraction(sum(terms))
