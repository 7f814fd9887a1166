"""The LaTeX that stands outside formulas, as converters from Word write it."""

import re
from collections.abc import Iterator

from es_dedup.reports.formulas import SIGNS

_STYLES = {
    **dict.fromkeys(("uline", "underline", "uwave"), "underlined"),
    **dict.fromkeys(("emph", "textit"), "italic"),
    "textbf": "bold",
    "sout": "struck",
    "textsuperscript": "raised",
    "textsubscript": "lowered",
}
_WRITTEN = {
    **{name: sign for name, (sign, _) in SIGNS.items()},
    "ldots": "…",
    "quad": " ",
    "qquad": "  ",
}
_NAMES = "|".join([*_STYLES, *_WRITTEN])
_IS_LATEX = re.compile(rf"\\(?:{_NAMES})(?![A-Za-z])|~ ~|~~\d|[(（] ?~+ ?[)）]")
_MARKUP = re.compile(
    rf"\\(?P<style>{'|'.join(_STYLES)})\{{"
    rf"|\\(?P<name>{'|'.join(_WRITTEN)})(?![A-Za-z])(?:\{{\}}| )?"
    r"|\\(?P<escaped>[#%&_${}])|\\hspace\{[^{}]*\}|(?<!\d)~|~(?!\d)|``|''|[{}]"
)
_QUOTES = {"``": "“", "''": "”", "~": "\xa0"}


def is_latex(text: str) -> bool:
    return bool(_IS_LATEX.search(text))


def markup_in(text: str) -> Iterator[tuple[int, int, str, str | None]]:
    """Where each command is, what it prints, and the styles from there on if they change."""
    groups: list[str] = []  # for each open brace, its style or nothing
    for found in _MARKUP.finditer(text):
        if found["style"]:
            groups.append(_STYLES[found["style"]])
        elif found[0] == "{":
            groups.append("")
            continue
        elif found[0] == "}":
            if not (groups and groups.pop()):
                continue
        else:
            printed = found["escaped"] or _WRITTEN.get(found["name"]) or _QUOTES.get(found[0], "")
            yield *found.span(), printed, None
            continue
        yield *found.span(), "", " ".join(filter(None, groups))
