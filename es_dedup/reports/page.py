"""The report: one HTML file that holds its style, its script and its data."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template

from es_dedup.reports.contents import contents
from es_dedup.results import Outcome
from es_dedup.support.encoding import encode

_SCRIPTS = ("data", "words", "search", "choices", "pairs", "overview", "page")


def write_report(path: str | Path, outcome: Outcome) -> None:
    """Write a page for reviewing what `deduplicate` or an index found. It works offline."""
    from es_dedup.files import atomic_output

    frame, style = _read("page.html"), _read("page.css")
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    # The page's policy lets only this script run, whatever the texts hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    before, after = (
        Template(half).substitute(style=style, script=script, digest=digest).encode()
        for half in frame.split("$data")
    )
    data = encode(contents(outcome)).replace(b"<", rb"\u003c")  # no text can close the element
    with atomic_output(path) as file:
        file.writelines([before, data, after])


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
