"""What every page shares: one HTML file that holds its style, its script and its data."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import opencc

from es_dedup.reports.explanation import REASONS
from es_dedup.reports.texts import Texts
from es_dedup.support.encoding import encode

_PARTS = ("page.css", "elements.js", "words.js", "search.js", "texts.js", "page.js")


def write_page(
    path: str | Path,
    data: Mapping[str, Any],
    package: str,
    parts: Sequence[str],
    texts: Texts | None = None,
) -> None:
    """Write a page that works offline.

    `parts` names the `.js` and `.css` files in `package` that follow the frame's own. The scripts
    find `data` under that name, and the last one calls `startPage`. They draw `texts` by number.
    """
    from es_dedup.files import atomic_output

    def joined(suffix: str) -> str:
        named = [*((__name__, name) for name in _PARTS), *((package, name) for name in parts)]
        return "\n".join(_read(folder, name) for folder, name in named if name.endswith(suffix))

    style, script = joined(".css"), joined(".js")
    # The page's policy lets only this script run, whatever the texts hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    before, after = (
        Template(half).substitute(style=style, script=script, digest=digest).encode()
        for half in _read(__name__, "page.html").split("$data")
    )
    texts = texts or Texts()
    common = {
        "date": datetime.now().astimezone().isoformat(timespec="milliseconds"),
        "meanings": REASONS,
        "scripts": _scripts(),
        "texts": list(texts.numbers),
        "formulas": texts.formulas,
    }
    encoded = encode([common, data]).replace(b"<", rb"\u003c")  # no text can close the element
    with atomic_output(path) as file:
        file.writelines([before, encoded, after])


def _read(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text("utf-8")


@cache
def _scripts() -> tuple[str, str]:
    """Traditional characters, and in the same order their simplified forms."""
    characters = list(map(chr, range(0x3400, 0xA000)))
    simplified = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    pairs = [pair for pair in zip(characters, simplified, strict=True) if pair[0] != pair[1]]
    return "".join(old for old, _ in pairs), "".join(new for _, new in pairs)
