"""Lines that must stay whatever repeats them: code, tables, lists and wrapped sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from es_dedup.support.caching import cached_property
from es_dedup.text.markup import FILLER

_FENCE = re.compile(r"^[ \t]*(?:(`{3,})[^`\n]*$|(~{3,})\w*\s*$|(\$\$)\s*$)", re.MULTILINE)
_ELEMENT = re.compile(r"<(/?)(?:pre|code|table|textarea)(?=[\s>])", re.IGNORECASE)
_LONG_QUOTE = re.compile(
    r"""^[^\n"']*+(["'])\1\1(?:.*?\1{3}[^\n]*+|[^\n]*+) | ^[ \t]*+/\*(?:.*?\*/|.*)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ITEM = re.compile(
    r"\s*+(?:[-*•] |[(（]?\d{1,2}[.)）、](?!\d)|[①-⑳]|[\d/.½¼¾]{1,5} ?[^\W\d年月日])"
)
_CODE = re.compile(
    r"""[\w.\[\]]++\(.*\)$ | [\])}]+[;,]?$ | </?[a-z!][^<>]*> | <\?\w | \?>$ | "[^"]+":[ ]
    | (?:[\w.\[\]$*,<>]++[ ]){0,4}[\w.\[\]$]++[ ]?[-+*/:]?=[ ]?[^\s=]
    | import[ ][\w.]+(?:$|[;,]|[ ]as[ ]|[ ]from[ ]) | from[ ][\w.]+[ ]import[ ]
    | \#(?:include|define|!/) | (?:fi|done|esac)$ | echo[ ]["$]
    | (?:\$|>>>|sudo|pip|npm|git)[ ][a-z]
    | (?:def|class|if|elif|else|for|while|try|except|with)\b.*:$ | [a-z-]++:[ ][^;]+;$
    | (?:using|package|return|break|int|var|let|const)\b.*;$
    | (?:SELECT|INSERT[ ]INTO|UPDATE|DELETE[ ]FROM|CREATE[ ]TABLE|FROM|WHERE|(?:ORDER|GROUP)[ ]BY)\b
    """,
    re.VERBOSE | re.ASCII,
)
_CODE_END = re.compile(r"""[{}]$|[)\]"'+\d];$|\w\(.*\) ?[:;]$|\); *//""", re.ASCII)
_AMONG_CODE = re.compile(r"""[ \t]|\#|//|/\*|\*|--|"{3}|@\w|end\b|return\b""")
_CODE_SHARE = 0.2
_NEAR, _LONGEST = 4, 300  # lines; characters that are read of one
_SEPARATORS = tuple(map(re.compile, (r"[|│]", r"\t", r"(?<=\S) {2,}(?=\S)", r",(?! |\d{3}\b)")))
_RULE = re.compile(r"[\s|:+]*+--[-\s|:+]*+$")
_NUMBER = re.compile(r"[-+(]?\d[\d.,:%/)-]*")
_ENDED = re.compile(r"""(?:(?<![A-Z]\.[A-Z])\.|[!?。！？…])[^\w,，、;:]*$""")
_GOES_ON = re.compile(r"[a-z]+(?:[ ,;'-]|\.?$|\. )")
_MENU = re.compile(r"[|>»·©]| / ")
_NARROWEST, _WIDEST = 28, 100  # of a wrapped text's lines


class Layout:
    """Of one text. `shown` has each character in its place. `is_own` has a flag for each line."""

    def __init__(self, text: str, shown: str, is_own: Sequence[bool]) -> None:
        self._text, self._is_own = text, is_own
        self.lines = shown.split("\n")
        self._plain = [line.replace(FILLER, "").rstrip() for line in self.lines]
        self._has_markup = text != shown and "<" in text
        self._tables: dict[re.Pattern[str], set[int]] = {}

    def is_fixed(self, number: int) -> bool:
        """Is this line code, or part of a table or a list?"""
        is_code = self._enclosed[number] or self._in_code(number)
        return is_code or self._in_table(number) or self._in_list(number)

    def runs_on(self, number: int) -> bool:
        """Does this line's sentence go on in the next?"""
        line, following = self._plain[number], self._plain[number + 1]
        if not (line and following) or following[0].isspace() or self._has_markup:
            return False
        if line[-1].isascii() and _GOES_ON.match(following):
            return True
        if _ENDED.search(line[-8:]):  # or abbreviated, before the last word
            is_tail = following.isascii() and " " not in following and following[-1] == "."
            return self._is_wrapped and is_tail
        return line[-1] in ",，、" or (self._is_wrapped and not _MENU.search(line))

    @cached_property
    def is_program(self) -> bool:
        """Is so much of it code that any line may be?"""
        return sum(self._code) >= _CODE_SHARE * sum(map(bool, self._plain))

    @cached_property
    def _is_wrapped(self) -> bool:
        """Were its lines broken for want of room?"""
        widest = max(map(len, self._plain))
        if not _NARROWEST <= widest <= _WIDEST:
            return False
        broken = [
            (line, following)
            for line, following in pairwise(self._plain)
            if len(line) >= 0.75 * widest and following[:1].strip() and not _ENDED.search(line[-8:])
        ]
        # Chinese breaks anywhere, so its lines are all as long.
        even = sum(len(line) >= widest - 1 and not _MENU.search(line) for line, _ in broken)
        return even > 2 or any(_GOES_ON.match(following) for _, following in broken)

    @cached_property
    def _enclosed(self) -> list[bool]:
        if not (spans := [*_fenced(self._text), *_elements(self._text), *_quoted(self._text)]):
            return [False] * len(self.lines)
        marks = bytearray(len(self._text) + 1)
        for start, end in spans:
            marks[start:end] = b"\1" * (end - start)
        enclosed, at = [], 0
        for line in self.lines:
            first = at + len(line) - len(line.lstrip(f" \t{FILLER}"))
            last = at + len(line.rstrip(f" \t\r{FILLER}")) - 1
            enclosed.append(bool(marks[first] and marks[last]))
            at += len(line) + 1
        return enclosed

    @cached_property
    def _code(self) -> list[bool]:
        pairs = zip(map(str.lstrip, self._plain), self._enclosed, strict=True)
        return [
            "" < line < "\x80" and not enclosed and _is_code(line[:_LONGEST])  # it opens in ASCII
            for line, enclosed in pairs
        ]

    @cached_property
    def _has_code(self) -> bool:
        return any(self._code)

    def _in_code(self, number: int) -> bool:
        code, line = self._code, self._plain[number]
        if code[number] or (self._has_code and not self._has_markup and _AMONG_CODE.match(line)):
            return True
        return any(code[max(number - _NEAR, 0) : number]) and any(code[number : number + _NEAR + 1])

    def _in_table(self, number: int) -> bool:
        """Lines in a row with as many cells. A menu has cells too, but no row of its own."""
        line = self._plain[number].strip()
        for separator in _SEPARATORS:
            if separator.search(line):
                if separator not in self._tables:
                    self._tables[separator] = set(self._rows(separator))
                if number in self._tables[separator]:
                    return True
        below = "".join(self._plain[number + 1 : number + 2])[:_LONGEST].split()
        figures = sum(bool(_NUMBER.fullmatch(cell)) for cell in below)
        return figures > 1 and 2 * figures > len(below) >= len(line.split()) >= figures

    def _in_list(self, number: int) -> bool:
        return bool(_ITEM.match(self._plain[number])) and number in self._listed

    @cached_property
    def _listed(self) -> set[int]:
        """Steps, points and ingredients. A menu is a list too, but has no item of its own."""
        filled = (number for number, line in enumerate(self._plain) if line)
        groups = groupby(filled, lambda number: bool(_ITEM.match(self._plain[number])))
        lists = (list(own) for is_list, own in groups if is_list)
        return {number for own in lists if any(self._is_own[n] for n in own) for number in own}

    def _rows(self, separator: re.Pattern[str]) -> Iterator[int]:
        counts = [len(separator.findall(line.strip())) for line in self._plain]
        for cells, group in groupby(range(len(counts)), counts.__getitem__):
            rows = list(group) if cells else []
            if len(rows) > 1 and any(self._is_own[n] or _RULE.match(self._plain[n]) for n in rows):
                yield from rows


def is_menu(line: str) -> bool:
    return bool(_MENU.search(line))


def is_sentence(line: str) -> bool:
    return bool(_ENDED.search(line[-8:]))


def _is_code(line: str) -> bool:
    return bool(
        _CODE.match(line) or ((line[-1] in "{};:" or "//" in line) and _CODE_END.search(line))
    )


def _fenced(text: str) -> Iterator[tuple[int, int]]:
    opening = None
    for fence in _FENCE.finditer(text) if any(map(text.__contains__, "`~$")) else ():
        mark = fence[1] or fence[2] or fence[3]
        if opening is None:
            opening, start = mark, fence.start()
        elif mark.startswith(opening):
            yield start, fence.end()
            opening = None
    if opening and opening[0] == "`":  # the other marks also draw rules
        yield start, len(text)


def _quoted(text: str) -> Iterator[tuple[int, int]]:
    """A program's long strings and comments. Half of one would not compile."""
    if any(map(text.__contains__, ('"""', "'''", "/*"))):
        yield from (found.span() for found in _LONG_QUOTE.finditer(text))


def _elements(text: str) -> Iterator[tuple[int, int]]:
    depth = start = 0
    for tag in _ELEMENT.finditer(text):
        if not tag[1]:
            depth, start = depth + 1, start if depth else tag.start()
        elif depth and not (depth := depth - 1):
            yield start, tag.end()
