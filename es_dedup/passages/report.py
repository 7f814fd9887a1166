"""The page of `check`: each document's sources, and each passage beside its source's words."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from es_dedup.passages.copied import Checked, Passage
from es_dedup.passages.lookalikes import with_plain_letters
from es_dedup.reports.frame import write_page
from es_dedup.reports.texts import Texts
from es_dedup.text.markup import FILLER, plain_text

_MOST_DOCUMENTS, _MOST_CHARACTERS = 500, 5_000_000  # what a browser still opens at once
_PASSAGE_CHARACTERS = 500  # what marking a passage's edits costs beyond its text
_TITLE_CHARACTERS = 100


def write_check_report(path: str | Path, results: Sequence[Checked]) -> None:
    """Write a page that shows what was copied from where, the most copied document first."""
    texts, shown, room = Texts(), [], _MOST_CHARACTERS
    ranked = sorted(
        results, key=lambda each: (-each.copied, -len(each.passages + each.not_counted))
    )
    for each in ranked[:_MOST_DOCUMENTS]:
        if room > 0:
            shown.append(_document(each, texts))
            room -= len(each.text) + _PASSAGE_CHARACTERS * len(shown[-1]["passages"])
    data = {
        "checked": len(results),
        "withPassages": sum(bool(each.passages) for each in results),
        "documents": shown,
    }
    write_page(path, data, __package__, ["report.js", "report.css"], texts)


def _document(checked: Checked, texts: Texts) -> dict[str, Any]:
    """`pieces` is its whole text: what comes before the first passage, that passage, and so on."""
    passages = sorted(checked.passages + checked.not_counted, key=lambda each: each.start)
    text = plain_text(checked.text, FILLER)
    edges = [0, *(edge for each in passages for edge in (each.start, each.end)), len(text)]
    titles = {each.source: each.origin.document.title for each in checked.passages}
    return {
        "id": checked.id,
        "title": checked.document.title[:_TITLE_CHARACTERS],
        "copied": checked.share(checked.passages),
        "sources": [
            {"id": name, "title": titles[name][:_TITLE_CHARACTERS], "share": share}
            for name, share in checked.sources.items()
        ],
        "pieces": [text[start:end].replace(FILLER, "") for start, end in pairwise(edges)],
        "passages": [_passage(each, checked, texts) for each in passages],
    }


def _passage(passage: Passage, checked: Checked, texts: Texts) -> dict[str, Any]:
    given = checked.text[passage.start : passage.end]
    own, other = with_plain_letters(given), with_plain_letters(passage.source_text)
    return {
        **passage.as_json(),
        "share": checked.share([passage]),
        "lookalikes": own != given and other == passage.source_text,
        "texts": texts.compared(other, own),
    }
