"""HTML to plain text, for texts that are only sometimes HTML.

An HTML parser would read `a<b且c>d` as a tag and drop it, so only well-formed tags with the names
of real elements count as markup here.
"""

import html
import re

_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd label mark nobr q
    rp rt ruby s samp small span strike strong sub sup time tt u var wbr""".split()  # noqa: SIM905
_BLOCK = """address area article aside audio base blockquote body br button canvas caption center
    col colgroup dd details dialog div dl dt embed fieldset figcaption figure footer form frame h1
    h2 h3 h4 h5 h6 head header hr html iframe img input legend li link main map marquee menu meta
    nav noscript object ol optgroup option p param picture pre section select source summary table
    tbody td textarea tfoot th thead title tr track ul video script style template svg path
    """.split()  # noqa: SIM905
_BARE_ATTRIBUTES = """allowfullscreen alt async autoplay checked controls defer disabled hidden
    itemscope loop muted noshade nowrap readonly required selected""".split()  # noqa: SIM905

# Possessive throughout, and no value runs past a `<`: unclosed markup costs linear time.
_VALUE = r"""(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
_ATTRIBUTE = rf"\s*+(?:[a-z_:][\w:.-]*+\s*+=\s*+{_VALUE}|{'|'.join(_BARE_ATTRIBUTES)}|data-[\w-]++)"
_NAMES = "|".join([*_INLINE, *_BLOCK, r"[a-z]++:[a-z]++"])  # Word writes <o:p>
TAG = re.compile(
    rf"</?(?P<name>{_NAMES})(?=[\s/>])(?:{_ATTRIBUTE})*+\s*+/?>|<[!?](?:doctype|xml)[^<>]*+>",
    re.IGNORECASE | re.ASCII,
)
_HIDDEN_START = re.compile(r"<!--|<(script|style)(?:\s[^<>]*+)?>", re.IGNORECASE | re.ASCII)
_ENTITY = re.compile(r"&(?:amp;)*+(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_INLINE_NAMES = frozenset(_INLINE)

FILLER = "\u200b"  # holds a place, and is dropped by folding
LINK = re.compile(r"\]\(([^()\s]{0,500}[/#.][^()\s]{1,500})(?: \"[^\"\n]{0,200}\")?\)")
_FOOTNOTE = r"\^?\d{1,3}(?:[-–,] ?\d{1,3}){0,9}\]"  # after its opening bracket
_FOOTNOTES = rf"{_FOOTNOTE}(?:\[{_FOOTNOTE})*+"
_MISREAD = re.compile("[Ãâ][^\0-\x7f]{1,2}")
_VOWELS = re.compile("[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u0652\u0670]+")
_HYPHEN = re.compile(r"-(?<=[^\W\d_A-Z]-)\r?\n[ \t]*+(?=[a-zß-ÿа-я])")
_QUOTED = re.compile(r"^(?: ?>(?![=\d]))++", re.MULTILINE)
# `plain_text` and `without_typesetting` change only a text that holds one of these.
SIGNS, SIGN_PAIRS = "<>&]Ã\u0627\u05d9", ("â€", "-\n", "-\r", "+)")
# Each with something that a text must hold for the pattern to match.
_TYPESETTING = (
    ("-\n", _HYPHEN),
    ("-\r", _HYPHEN),
    ("\n>", _QUOTED),
    ("\n >", _QUOTED),
    ("]", LINK),
    (
        "]",
        re.compile(
            rf"\[(?:(?<=[.,;!?。，；！？”\"].){_FOOTNOTES}|(?<=[一-龥].){_FOOTNOTES}(?=[。，；]))"
        ),
    ),
    ("inf>", re.compile("</?inf>")),  # a subscript, in some databases of abstracts
    ("+)", re.compile(r"\((?<=[A-Za-z].)(?=\d?\+\))|\)(?<=[A-Za-z]\(\d\+.)|\)(?<=[A-Za-z]\(\+.)")),
    ("\u0627", _VOWELS),
    ("\u05d9", _VOWELS),
)


def plain_text(text: str, filler: str = "") -> str:
    """The text that a browser would show. With a `filler`, each character stays in its place."""

    def put(found: re.Match[str], shown: str) -> str:
        return shown + filler * (len(found[0]) - len(shown))

    if "<" in text:
        pieces = split_hidden(text)
        pieces[1::2] = [filler * len(hidden) for hidden in pieces[1::2]]
        text = TAG.sub(lambda tag: put(tag, _gap_for(tag)), "".join(pieces))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: put(entity, html.unescape(f"&{entity[1]};")), text)
        text = text.replace("&amp;", "&" + filler * 4)
    return text


def without_typesetting(text: str) -> str:
    """With FILLER for line-end hyphens, `>` before lines, links, footnote marks and vowel marks.

    UTF-8 that was read as Windows-1252 is mended. Every word keeps its place.
    """
    if "Ã" in text or ("â" in text and "â€" in text):
        import ftfy  # few runs need it

        text = _MISREAD.sub(
            lambda word: ftfy.fix_encoding(word[0]).ljust(len(word[0]), FILLER), text
        )
    lines = "\n" + text
    for sign, pattern in _TYPESETTING:
        if sign[-1] in lines and sign[0] in lines and sign in lines:  # the quickest tests first
            text = pattern.sub(lambda found: FILLER * len(found[0]), text)
    return text


def split_hidden(text: str) -> list[str]:
    """Every second piece is a comment, script or style. One that is never closed is text."""
    pieces: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for start in _HIDDEN_START.finditer(text):
        closer = rf"</{start[1].lower()}\s*>" if start[1] else "-->"
        if start.start() < position or closer in unclosed:
            continue
        if end := re.compile(closer, re.IGNORECASE).search(text, start.end()):
            pieces += [text[position : start.start()], text[start.start() : end.end()]]
            position = end.end()
        else:
            unclosed.add(closer)
    return [*pieces, text[position:]]


def _gap_for(tag: re.Match[str]) -> str:
    return "" if (tag["name"] or "").lower() in _INLINE_NAMES else "\n"
