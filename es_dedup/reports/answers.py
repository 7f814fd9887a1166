"""The report on a run of queries."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rapidfuzz.fuzz import ratio

from es_dedup.reports.explanation import shortened
from es_dedup.reports.frame import write_page
from es_dedup.reports.marks import readable
from es_dedup.reports.texts import Texts
from es_dedup.results import Answer, Match

_MOST_CHARACTERS = 5_000_000  # of text on one page; further queries are only counted
_WHOLE_TEXT = 5000
_EDITED = 70  # with this percentage in common, edits are marked. In a rewording, all would be


def write_answers(
    path: str | Path, answers: Iterable[Answer], *, index: str, threshold: float
) -> None:
    """Write a page that shows each query beside what `DedupIndex.query_many` found for it."""
    texts, queries, room = Texts(), [], _MOST_CHARACTERS
    asked = matched = 0
    for answer in answers:
        asked, matched = asked + 1, matched + bool(answer.matches)
        if room > 0:
            queries.append(_query(answer, texts))
            room -= _characters(answer)
    data = {"index": index, "threshold": threshold, "asked": asked, "matched": matched}
    write_page(path, data | {"queries": queries}, __package__, ["answers.css", "answers.js"], texts)


def _query(answer: Answer, texts: Texts) -> dict[str, Any]:
    query, matched = answer.query, {match.id for match in answer.matches}
    documents = [
        {
            "id": match.id,
            "title": _title(match.document.title),
            "score": match.score,
            "reason": match.verdict.reason,
            "kind": _kind(match, is_match=match.id in matched),
            "pairs": list(_pairs(answer, match, texts)),
        }
        for match in answer.ranked or answer.matches
    ]
    text = texts.single(query.text, _WHOLE_TEXT)
    about = {"id": query.id, "title": _title(query.title), "matches": len(matched)}
    return about | {"text": text, "documents": documents}


def _kind(match: Match, *, is_match: bool) -> str:
    if match.duplicate:
        return "duplicate"
    if is_match:
        return "variant" if match.verdict.variant else "match"
    return "partly" if any(p["matches"] for p in match.verdict.details["passages"]) else "near"


def _pairs(answer: Answer, match: Match, texts: Texts) -> Iterator[dict[str, Any]]:
    """The passages of a semantic match. Any other is shown as two whole texts."""
    if not answer.ranked:
        stored, own = texts.compared(match.document.text, answer.query.text, _WHOLE_TEXT)
        yield {"text": own, "source_text": stored}
        return
    for passage in match.verdict.details["passages"]:
        sides = passage["source_text"], passage["text"]
        is_edited = ratio(*sides) >= _EDITED
        stored, own = texts.compared(*sides) if is_edited else map(texts.single, sides)
        yield {**passage, "text": own, "source_text": stored}


def _characters(answer: Answer) -> int:
    whole = [answer.query, *(() if answer.ranked else (each.document for each in answer.matches))]
    pairs = (pair for each in answer.ranked for pair in each.verdict.details["passages"])
    paired = sum(len(pair["text"]) + len(pair["source_text"]) for pair in pairs)
    return sum(min(len(each.text), _WHOLE_TEXT) for each in whole) + paired


def _title(title: str) -> str:
    return shortened(readable(title), 200)
