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


def plain_text(text: str) -> str:
    """The text that a browser would show."""
    if "<" in text:
        text = TAG.sub(_gap_for, _without_hidden(text))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)
        text = text.replace("&amp;", "&")
    return text


def _gap_for(tag: re.Match[str]) -> str:
    return "" if (tag["name"] or "").lower() in _INLINE_NAMES else "\n"


def _without_hidden(text: str) -> str:
    """Drop comments, scripts and styles. One that is never closed stays, as text."""
    shown: list[str] = []
    unclosed: set[str] = set()
    position = 0
    for start in _HIDDEN_START.finditer(text):
        closer = rf"</{start[1].lower()}\s*>" if start[1] else "-->"
        if start.start() < position or closer in unclosed:
            continue
        if end := re.compile(closer, re.IGNORECASE).search(text, start.end()):
            shown.append(text[position : start.start()])
            position = end.end()
        else:
            unclosed.add(closer)
    return "".join([*shown, text[position:]])
