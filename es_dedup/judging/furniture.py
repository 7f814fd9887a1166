"""Furniture: datelines, bylines, sources, counters and the like, which are no part of a story.

Each pattern describes a whole phrase in its place. A clause that only mentions a reporter or a site
matches none.
"""

import re
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from es_dedup.judging import lexicons
from es_dedup.judging.units import Units
from es_dedup.judging.wording import is_name, tagged

_REACH = 400  # characters from either end; most furniture stands there
_FIRST_LINE = re.compile(r"([一-龥][一-龥 \u3000、/]{1,11}?)[^\S\n]*\n")
_ACRONYM = re.compile(r"[(<]([A-Z](?:[A-Z.]{1,8}|(?=>)))[)>]")
_BULLETS = "⊙◎○●★☆※◆■▲►"
_DATELINE_CUE = re.compile("讯|电|消息|报道|- |– |— ")  # any other opening stands at the very start
_MOST_LINKS = 0.3  # of a text
_STORY_SIZE = 150  # units; in a shorter text, a name that stands alone may be its point
_PROSE = re.compile(r"。|[.!?](?!\S)|,(?![\d\n])")


class _Patterns(NamedTuple):
    credits: dict[str, list[str]]  # near either end, by a word that each needs
    anywhere: re.Pattern[str]
    cues: re.Pattern[str]  # the words that credits need
    opening: re.Pattern[str]
    closing: re.Pattern[str]
    links: re.Pattern[str]


def furniture(text: Units) -> bytearray:
    """For each unit, whether it is furniture."""
    folded, marks = text.folded, bytearray(len(text))

    def mark(start: int, end: int) -> None:
        first, last = bisect_left(text.starts, start), bisect_left(text.starts, end)
        marks[first:last] = b"\1" * (last - first)

    patterns, tail = _patterns(), max(len(folded) - _REACH, 0)
    found = list(patterns.anywhere.finditer(folded))
    if _DATELINE_CUE.search(folded, 0, _REACH // 2):
        found += patterns.opening.finditer(folded, 0, _REACH // 2)
    elif opening := patterns.opening.match(folded, 0, _REACH // 2):
        found.append(opening)
    if _PROSE.search(folded):  # in a form or a table, `author:` labels the content
        for start, end in ((0, min(_REACH, tail)), (tail, len(folded))):
            cues = set(patterns.cues.findall(folded, start, end))
            for pattern in set().union(*map(patterns.credits.__getitem__, cues)):
                found += _compiled(pattern).finditer(folded, start, end)
    links = patterns.links.finditer(folded, int(len(folded) * (1 - _MOST_LINKS)))
    found += (each for each in links if not folded[each.start() - 1].isalnum())
    found += (each for each in _ACRONYM.finditer(text.plain) if _abbreviates(each))
    for each in found:
        mark(*each.span())
    # What is left at either end may be a signature.
    start, end = marks.find(0), marks.rfind(0) + 1
    if start < 0:
        return bytearray(len(text))  # then it is what the text is about
    last = patterns.closing.search(folded, max(text.ends[end - 1] - 40, 0), text.starts[end])
    if last and (last["noted"] or _is_signature(last["bare"], text)):
        mark(*last.span())
    first = _FIRST_LINE.match(folded, text.starts[start])
    if first and _is_signature(first[1], text):
        mark(*first.span())
    return marks


def _abbreviates(found: re.Match[str]) -> bool:
    """Is it short for the words before it, as in `Monetary Fund (IMF)`, or a company's ticker?"""
    before = found.string[max(found.start() - 60, 0) : found.start()]
    initials = iter(re.findall(r"\b[A-Za-z]", before.upper()))
    return (found[0][0] == "<" and before[-2:-1].isalpha()) or all(
        letter in initials for letter in found[1].replace(".", "")
    )


def _is_signature(words: str, text: Units) -> bool:
    if re.search(f"(?:{lexicons.pattern('furniture', 'outlets').pattern})$", words):
        return True
    people = [re.sub(r"\s", "", words)] if len(words) <= 3 else re.split(r"[\s、/]+", words)
    return len(text) >= _STORY_SIZE and all(
        2 <= len(each) <= 3
        and not each.isascii()
        and (len(tags := tagged(each)) > 1 or is_name(tags[0][1]))
        for each in people
    )


@cache
def _patterns() -> _Patterns:
    def any_of(*sections: str) -> str:
        return f"(?:{lexicons.pattern('furniture', *sections).pattern})"

    def words(section: str) -> list[str]:
        return list(lexicons.words("furniture", section))

    roles, labels, captions = any_of("roles"), any_of("labels"), any_of("captions")
    blank, line_end = r"[^\S\n]", r"[^\S\n]*+(?=\n|$)"
    begins, ends = r"(?<![\w,、])", r"(?=[\s)\]】|]|$)"
    line = r"(?<![^\n])[^\w\n]{0,12}+"
    numeral = "[0-9〇零一二三四五六七八九十]{1,4}"
    day = f"(?:{numeral}年)?(?:{numeral}月)?{numeral}日"
    month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
    date = rf"(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|{month} \d\d?,? \d{{4}}|\d\d? {month} \d{{4}})"
    time = r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?"
    name = rf"(?:[一-龥]{blank}[一-龥]|[一-龥·]{{1,4}}\d{{0,4}}|[a-z]\w{{1,11}})(?!\w)"
    writer, count = "(?: [a-z.]+){2,3}", r"\d[\d,.]*+[万k次+]?"
    outlet = rf"\w{{1,12}}?{any_of('outlets')}"
    counter = rf"{any_of('views')}{blank}*+[:(]?{blank}*+{count}\)?|{count} (?:views|reads)"
    reaction = rf"{any_of('reactions')}\W{{0,3}}{count}\)?|{count} {any_of('reactions')}"
    # Each goes on from its first character: `re` finds one of a set quickly, but no more than that.
    anywhere = [
        rf"(?<=[(\[【])(?:{captions}|\w{{2,10}}(?:微博|博客)|[^\n,。;()]{{1,12}}[ /]摄"
        rf"|\w{{0,9}}?(?:{roles}|{labels}:)[^\n,。;()]{{0,40}})[)\]】]",
        rf"(?<=据)(?<![数根证依]据)(?:[^\n,。!?;\d据]{{0,20}}?(?:{day})?(?:报道|消息|[社网]电)|介绍|了解)"
        r"(?=[,:\s])",
        rf"(?<=[{_BULLETS}])(?<![^\s].)(?![a-z])",
        r"(?<=＜)(?<!\S.)(?=[a-z][^＜>=]{1,50}[\w.]>)",  # brackets for a name
        r"(?<=[a-z.]>)(?![\w=]| \d)",
    ]
    credits = {
        rf"{begins}(?:\w{{0,9}}?{roles}|[文图](?=/))(?:(?:[ \u3000:/、◎]{{0,3}}{name}){{1,5}}{ends}"
        rf"|(?:{blank}\w{{2,4}})?{blank}?\w{{0,7}}报道(?=\W|$)|[:/]\w{{1,12}}{ends})": [
            *words("roles"), "文/", "图/"
        ],
        rf"{begins}{labels} ?:{blank}*+(?:https?:\S+|[^\s,。;()]{{1,20}}(?: [a-z.]+){{0,4}}){ends}":
            words("labels"),
        rf"{begins}(?:{counter})(?:[ |·•]++(?:{counter}|{reaction}))*+{line_end}":
            [*words("views"), "reads"],
        rf"{line}(?:{reaction})(?:[ |·•]++(?:{counter}|{reaction}))*+\s*$": words("reactions"),
        rf"{begins}{any_of('stamps')}:?{blank}*+{date}(?:,?{blank}*+{time})?": words("stamps"),
        rf"{line}{outlet}\w{{0,4}}{day}[讯电]{line_end}": ["日讯", "日电"],
        rf"(?:{line}copyright\b|©)[^\n。]{{0,100}}": ["copyright", "©"],
        rf"(?<![^\n。.])[^\n。.]{{0,60}}?{any_of('notices')}[^\n。.]{{0,80}}": words("notices"),
        rf"{line}(?:{captions}{blank}*+)++(?=[^\w\n]*+(?:\n|$)|[:\]】])": words("captions"),
        rf"(?<=[。.!?”]){blank}*+{captions}\W*+$": words("captions"),
        rf"{line}(?:以下[为是]|下面[为是请])[^\W\d]{{1,14}}:?{line_end}": ["以下", "下面"],
        rf"{line}(?:(?:reporting|edited|written) )?by{writer}(?:(?:,| and){writer})?{line_end}":
            ["by"],
        r"\((?:additional )?(?:reporting|editing|writing) by [^()]{1,120}\)": ["by"],
    }  # fmt: skip
    opening = [
        rf"^\s*+{date}{blank}*+{time}(?={line_end}|{blank}++(?:{labels}|{outlet}{ends}))",
        rf"(?:{line}|(?<=[ )】]))(?:{outlet}\w{{0,6}}?{blank}?(?:{day})?(?:[专快]?[讯电]|消息|报道)"
        rf"|\w{{1,10}}?(?:{day}{blank}?(?:[专快]?[讯电]|消息)|(?<![通资喜审简音闻腾])讯))"
        rf"(?=[\W\d]|记者)(?:{blank}*+\([^()\d\n]{{1,30}}\))?",
        rf"{line}[a-z][a-z .,]{{1,30}}?(?:{month} \d\d?(?:,? \d{{4}})? ?(?:\([\w ]{{1,20}}\) ?)?"
        r"|\([\w ]{1,20}\) ?)[-–—]+ ",
        r"^\W*+(?:forwarded message|转发的?邮件)\W*\n"
        r"(?:(?:from|to|cc|date|sent|subject|发件人|收件人|抄送|日期|发送时间|主题):.*\n)*",
        r"^[^\w@]*+(?:(?:转发微博|转发|转载|转|fwd?|rt)(?=\W)[^\w@]*+(?:@[\w-]{1,30}:[^\w@]*+)*+)++",
        r"^\s*+//@[\w-]{1,30}:",
        r"^\s*+\d{1,3}[.、)](?!\d)",  # the number of an item
        rf"^\s*+[【\[(](?:{outlet}|\w{{0,4}}(?:消息|快讯)|[\w.-]{{1,30}}\.(?:com|cn|net|org))[】\])]",
    ]
    closing = [
        r"(?<=[。.!?”\"\n])\s*+(?:[(【\[](?P<noted>[^\W\d不没未无非已]{1,10}"
        r"(?:[ /、][^\W\d]{1,8}){0,2})[)】\]](?<![a-z].)"
        r"|\(?(?P<bare>[^\W\d]{1,12}(?:[ \u3000/、][^\W\d]{1,12}){0,2})\)?)[^\w。.!?]*+$"
    ]
    links = [rf"{any_of('links')}(?![a-z])(?s:.*)"]
    cues = set().union(*credits.values())
    by_cue = {
        cue: [pattern for pattern, own in credits.items() if any(word in cue for word in own)]
        for cue in cues
    }
    anywhere = [rf"[(\[【据{_BULLETS}＜>](?:{'|'.join(anywhere)})"]
    lists = anywhere, [lexicons.longest_of(cues)], opening, closing, links
    return _Patterns(by_cue, *(re.compile("|".join(each)) for each in lists))


_compiled = cache(re.compile)  # most runs never need most of the credits
