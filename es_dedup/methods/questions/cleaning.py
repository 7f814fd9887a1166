"""Step 1: one spelling for markup, LaTeX, symbols and spaces. Letter case and symbols stay.

A batch is cleaned as one string, in which END closes each question and OPTION opens each option.
"""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence

import mmh3
import numpy as np

from es_dedup.judging.lexicons import longest_of
from es_dedup.methods.questions.latex import plain_latex, script, underlined
from es_dedup.text.folding import SPACE, Codes, fold, from_codes, to_codes
from es_dedup.text.markup import plain_text

END, OPTION = "\0", "\2"
BEFORE_OPTION = "\n\u2063"  # OPTION in a text that is shown: the second character is invisible
PICTURE = "🖼"  # followed by a number that stands for its source

_DROPPED, _EXPANDS, _UNSEEN = 1, 0x110000, 0x110001
_COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)")
_HAS_LATEX = re.compile(r"[\\{^~]")
_HAS_MARKUP = re.compile(r"[<&\\{^~!\0]")

_PICTURE = re.compile(
    r"<(?:img|image|audio|video|source|embed|iframe|object|v:imagedata)\s[^<>]*+>?"
    r"|<svg\b(?:[^<]++|<(?!/?svg\b))*+</svg>"
    r"|!\[[^\[\]]*+\]\((?P<markdown>[^()\s]++)[^()]*+\)"
    r"|\\includegraphics(?:\[[^\[\]]*+\])?\{(?P<latex>[^{}]*+)\}",
    re.IGNORECASE,
)
_SOURCE = re.compile(
    r"""\s(?:data-[a-z]{1,12}|src)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'>]++))""", re.IGNORECASE
)
_RAISED = re.compile(
    r"<(sup|sub|u)(?:\s[^<>]*+)?>((?:[^<]++|<(?!/?\1\b))*+)</\1\s*+>", re.IGNORECASE | re.ASCII
)
_SUPERSCRIPTS, _SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱˣʸᵃᵇᵏᵐ", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₙₘₖₓₐᵢ"
_SCRIPTS = re.compile(
    f"[{_SUPERSCRIPTS}{_SUBSCRIPTS}](?:(?<=[{_SUPERSCRIPTS}])[{_SUPERSCRIPTS}]*|[{_SUBSCRIPTS}]*)"
)
_POWER = re.compile(r"\*\*(?<=[0-9a-zA-Z)]\*\*)(?=[0-9(])")

# What a paper puts around a question. Each is known by its place too: 小明(90分) is data.
# _SCORE and _SOURCE_NOTE start after their opening bracket.
_SCORE = (
    r"(?:本大?小?题|每小?题|每空)?(?:满分|共|计)?[0-9]{1,3}(?:\.5)?"
    r"(?:分| ?(?:points?|marks?|pts?))[)\]]"
)
_EXAM = (
    "卷|高考|中考|会考|学考|[一二三]模|模拟|期末|期中|月考|联考|统考|调研|质检|真题|"
    "竞赛|初赛|决赛|杯|AMC|AIME|Kangaroo|Olympiad|Contest|Competition|Exam|Question|Paper"
)
_INSIDE = r"[^()\[\]\0\2]"
_SOURCE_NOTE = (
    rf"(?={_INSIDE}{{0,24}}(?:19|20)[0-9]{{2}})(?={_INSIDE}{{0,60}}(?:{_EXAM}|[0-9春秋年]·))"
    rf"(?!{_INSIDE}{{0,80}}[=%，]){_INSIDE}{{4,80}}+[)\]]"
)
_TAG = (
    r"(?:(?:单选|单项选择|选择|填空|判断|解答|简答|计算|应用|附加|原创|改编)题?"
    r"|[\u4e00-\u9fff]{2,4}[卷版]|(?:例题?|练习|变式)[0-9]{0,2}|[★☆✩⭐]{1,6})[)\]]"
)
_NUMBER = (
    r"[0-9]{1,3}(?:\.(?![0-9.])|\.(?=(?:19|20)[0-9]{2}年)|、(?![0-9]|.年级|.月)|\)(?![-+×÷=]))"
    r"|\([0-9]{1,2}\)(?![-+×÷=/^(，,、和与])"
    r"|[一二三四五六七八九十]、(?![一二两三四五六七八九十0-9])"
    r"|(?:第[0-9]{1,3}题|例题?[0-9]{1,2}|(?:Q|Question|Problem|No\.) ?[0-9]{1,3})[.:、)]"
    r"|第[0-9]{1,3}题(?![的是和与到至答做有比占得])|例[0-9]{1,2}(?![0-9.])|题目:"
)
_OPENING = re.compile(
    rf"\0(?:(?:{_NUMBER}|[(\[](?:{_SCORE}|{_SOURCE_NOTE}|{_TAG})|[★☆✩⭐]{{3,6}})[ ~]?){{1,5}}"
    r"(?=[^\0])"
)
_LATER_NOTE = re.compile(
    rf"[(\[](?:(?:(?<=[。.?!)_\"].)|(?=[本每满])){_SCORE}"
    rf"|(?<!\0.)(?:(?P<last_score>{_SCORE})|{_SOURCE_NOTE})(?=[.。]?[\0\2]))"
)

_JOINS = np.array([chr(code).isalnum() for code in range(0x2000)] + [False])
_JOINS_NEXT = _JOINS | np.isin(np.arange(len(_JOINS)), to_codes(",.:;"))


class Cleaner:
    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._commands = {k: v for k, v in mapping.items() if _COMMAND.fullmatch(k)}
        self._characters = {k: v for k, v in mapping.items() if len(k) == 1}
        self._table: Codes = np.full(_EXPANDS, _UNSEEN, np.uint32)  # filled as characters turn up
        self._longer: dict[int, str] = {}
        self._phrases = {
            self._fold_text(source): self._fold_text(target)
            for source, target in mapping.items()
            if len(source) > 1 and source not in self._commands
        }
        self._phrases.pop("", None)
        self._phrase = re.compile(longest_of(self._phrases))

    def questions(self, questions: Sequence[str]) -> str:
        """The batch, cleaned, and without question numbers, scores and sources."""
        text = self._clean([" ", *questions])
        return _LATER_NOTE.sub(_unless_data, _OPENING.sub(END, text))[1:]

    def words(self, words: Sequence[str]) -> list[str]:
        """Table entries or answers, in the spelling that they would have inside a question."""
        return self._clean(words).split(END)[:-1]

    def _without_markup(self, question: str) -> str:
        parts = question.replace(END, " ").split(BEFORE_OPTION)
        return BEFORE_OPTION.join([self._plain(p) if _HAS_MARKUP.search(p) else p for p in parts])

    def _plain(self, text: str) -> str:
        if "<" in text or "![" in text or "\\includeg" in text:
            text = _RAISED.sub(_raised, _PICTURE.sub(_picture, text))
        text = plain_text(text)
        return plain_latex(text, self._commands) if _HAS_LATEX.search(text) else text

    def _clean(self, questions: Sequence[str]) -> str:
        plain = [self._without_markup(q) if _HAS_MARKUP.search(q) else q for q in questions]
        text = END.join([*plain, ""]).replace(OPTION, " ").replace(BEFORE_OPTION, OPTION)
        text = _SCRIPTS.sub(_unicode_script, _POWER.sub("^", text.replace("$$$$", " ")))
        text = from_codes(_without_spaces(self._fold(text)))
        return self._phrase.sub(lambda found: self._phrases[found[0]], text)

    def _fold(self, text: str) -> Codes:
        codes = to_codes(text)
        folded = self._table.take(codes)
        if folded.max(initial=0) == _UNSEEN:
            self._learn(np.unique(codes[folded == _UNSEEN]))
            folded = self._table.take(codes)
        if len(places := np.flatnonzero(folded == _EXPANDS)):
            longer = [self._longer[code] for code in codes[places].tolist()]
            folded[places] = _DROPPED
            positions = np.repeat(places, [len(text) for text in longer])
            folded = np.insert(folded, positions, to_codes("".join(longer)))
        return np.compress(folded != _DROPPED, folded)

    def _learn(self, codes: Codes) -> None:
        entries = fold(codes).tolist()  # right as they are for Chinese characters
        for number, code in enumerate(codes.tolist()):
            if not 0x4E00 <= code <= 0x9FFF or chr(code) in self._characters:
                text = self._fold_text(chr(code))
                if len(text) > 1:
                    self._longer[code] = text
                entries[number] = ord(text) if len(text) == 1 else _EXPANDS if text else _DROPPED
        self._table[codes] = entries

    def _fold_text(self, text: str) -> str:
        mapped = self._characters
        return "".join(
            mapped[character]
            if character in mapped
            else "".join(mapped.get(c, c) for c in _standard(character))
            for character in text
        )


def _unless_data(note: re.Match[str]) -> str:
    """A closing (85分) is data if the question speaks of points elsewhere."""
    before = note.string[max(note.start() - 200, 0) : note.start()].rpartition(END)[2]
    is_data = note["last_score"] and re.search(
        "[0-9少几]分(?![钟米之])|得分|成绩|point|mark", before
    )
    return note[0] if is_data else ""


def _standard(character: str) -> str:
    """Width, script and invisible characters folded. Case, ① and Ⅳ stay as they are."""
    category = unicodedata.category(character)
    if character in (END, OPTION):
        return character
    if character.isspace():
        return " "
    if category in ("Cc", "Cf", "Cs") or "\ufe00" <= character <= "\ufe0f":
        return ""
    standard = unicodedata.normalize("NFKC", character)
    if category == "No" and "⁄" in standard:
        return f"({standard})"
    if category == "No" and standard.isdigit():
        return character
    if category == "Lo" and len(standard) == 1 and "\u3400" <= standard <= "\u9fff":
        return from_codes(fold(to_codes(standard)))
    return standard


def _without_spaces(codes: Codes) -> Codes:
    """Keep one space only where words or numbers would run together."""
    spaces = np.flatnonzero(codes == SPACE)
    breaks = np.diff(spaces, prepend=-2, append=-2) != 1
    first, last = spaces[breaks[:-1]], spaces[breaks[1:]]
    before, after = codes.take(first - 1, mode="clip"), codes.take(last + 1, mode="clip")
    keep = codes != SPACE
    keep[first[_JOINS_NEXT.take(before, mode="clip") & _JOINS.take(after, mode="clip")]] = True
    return np.compress(keep, codes)


def _picture(found: re.Match[str]) -> str:
    sources = ["".join(quoted) for quoted in _SOURCE.findall(found[0])]
    named = [] if found[0][1:4].lower() == "svg" else sorted(set(sources))
    source = found["markdown"] or found["latex"] or html.unescape(" ".join(named) or found[0])
    number = mmh3.hash64(source.encode("utf-8", "surrogatepass"), signed=False)[0]
    # What follows an unclosed tag is still the question.
    unclosed = found[0] if found[0][0] == "<" and found[0][-1] != ">" else ""
    return unclosed or f" {PICTURE}{number} "


def _raised(found: re.Match[str]) -> str:
    inside, tag = plain_text(found[2]), found[1].lower()
    inside = unicodedata.normalize("NFKC", inside).replace("−", "-")
    marked = underlined(inside) if tag == "u" else script("^" if tag == "sup" else "_", inside)
    return html.escape(marked, quote=False)


def _unicode_script(found: re.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", found[0]).replace("−", "-")
    return script("^" if found[0][0] in _SUPERSCRIPTS else "_", plain)
