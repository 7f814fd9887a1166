"""A judged pair in words and marked texts, for the page and the terminal alike."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from es_dedup.methods.base import Verdict
from es_dedup.reports.marks import Kind, Marked, mark_characters, mark_differences
from es_dedup.results import Pair
from es_dedup.support.encoding import encode

_TABLE = files(__package__).joinpath("reasons.tsv").read_text("utf-8").splitlines()[1:]
# Each reason's name and meaning in English, then in Chinese. Any other is shown as it is spelled.
REASONS = {reason: words for reason, *words in (line.split("\t") for line in _TABLE)}
_NOTE_CHARACTERS = 240
_MOST_DIFFERENCES = 8
_MOST_LISTED = 50  # differences in a verdict's details
_CONTEXT = 15  # the fewest characters that stay on either side of a cut


class Piece(NamedTuple):
    """A stretch of an abridged text. One that is `omitted` says how much is left out."""

    kind: Kind | Literal["omitted"]
    text: str


def marked_pair(pair: Pair) -> tuple[tuple[Marked, Marked], tuple[Marked, Marked]]:
    """The title and body of the keeper, and then those of the document."""
    keeper, document = pair.keeper, pair.document
    rows = _telling(pair.verdict)
    of_titles = [row for row in rows if _is_of_title(row, pair)]
    # Where the other part decided, a row that names nothing marks all of this one as harmless.
    is_form = pair.reason in ("exact", "form")  # as `questions` reads formulas and numbering
    nothing = [{"text": "", "keeper": ""}] if rows or is_form else []
    of_bodies = [row for row in rows if row not in of_titles or row["text"] in document.text]
    titles = mark_differences(keeper.title, document.title, () if of_titles else nothing)
    bodies = mark_differences(keeper.text, document.text, of_bodies or nothing)
    marks = [words for each in (*titles, *bodies) for words in each.of_kind("differs")]
    if pair.verdict.variant and not "".join(marks).strip():  # what decided looks like form
        titles, bodies = mark_characters(*titles), mark_characters(*bodies)
    return (titles[0], bodies[0]), (titles[1], bodies[1])


def shown_reason(pair: Pair) -> str:
    """Where only titles hint at a picture, what the text introduces may be a poll or a table."""
    rows = _telling(pair.verdict) if pair.reason == "picture" else ()
    by_title = any(row.get("rule") == "picture" and _is_of_title(row, pair) for row in rows)
    return "exhibit" if by_title else pair.reason


def extent(pair: Pair) -> str:
    """Does a variant differ only in its `title`, in `more` ways than its reason, or in `one`?"""
    rows = _telling(pair.verdict)
    if rows and all(_is_of_title(row, pair) for row in rows):
        return "title"
    return "more" if any(row.get("rule", pair.reason) != pair.reason for row in rows) else "one"


def _is_of_title(row: Mapping[str, Any], pair: Pair) -> bool:
    return "at" not in row and bool(row["text"]) and row["text"] in pair.document.title


def _telling(verdict: Verdict) -> list[Mapping[str, Any]]:
    match verdict.details:
        case {"differences": [*rows]}:
            telling = [row for row in rows if not row["harmless"]]
            return telling if len(telling) < _MOST_LISTED else []  # then any other may tell too
        case {"difference": {"words": own, "matched_words": other, **passages}}:
            if not (own or other):
                own, other = passages["passage"], passages["matched_passage"]
            return [{"text": own, "keeper": other}]
    return []


def standing(verdict: Verdict) -> str:
    return "duplicate" if verdict.duplicate else "variant" if verdict.variant else "kept"


def meaning(reason: str) -> str:
    return REASONS[reason][1] if reason in REASONS else ""


def notes(verdict: Verdict) -> list[tuple[str, str]]:
    """The method's own evidence, as labelled lines. An arrow leads from the keeper's words."""
    return [
        (label.replace("_", " "), shortened(text, _NOTE_CHARACTERS))
        for name, value in verdict.details.items()
        for label, text in _notes(name, value)
        if text
    ]


def shortened(text: str, most: int) -> str:
    """On one line, and cut to `most` characters."""
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most and len(text) <= 4 * most else line[: most - 1] + "…"


def abridged(marked: Marked, most: int) -> list[Piece]:
    """About `most` characters: long spans lose their middle, and then the text loses its end."""
    text = marked.text
    if len(text) <= most:
        return [Piece(kind, text[start:end]) for start, end, kind in marked.spans]
    # Long spans share out what the short ones leave.
    lengths = [end - start for start, end, _ in marked.spans]
    even = most // len(lengths)
    long = sum(length > even for length in lengths)
    edge = max((most - sum(n for n in lengths if n <= even)) // (2 * long), _CONTEXT)
    pieces: list[Piece] = []
    room = most
    for start, end, kind in marked.spans:
        if room <= 0:
            return [*pieces, _omitted(len(text) - start, "more")]
        if end - start <= 2 * edge + _CONTEXT:
            pieces.append(Piece(kind, text[start:end]))
            room -= min(end - start, 2 * edge)
            continue
        cut = _omitted(
            end - start - 2 * edge, "differing" if kind in ("differs", "harmless") else kind
        )
        pieces += [
            Piece(kind, text[start : start + edge]),
            cut,
            Piece(kind, text[end - edge : end]),
        ]
        room -= 2 * edge
    return pieces


def _omitted(count: int, kind: str) -> Piece:
    return Piece("omitted", f"{count:,} {kind} character{'s' * (count != 1)}")


def _notes(name: str, value: Any) -> Iterator[tuple[str, str]]:
    match name, value:
        case "against", True:
            yield "keeper", "from the reference set"
        case "contains", float():
            yield "share of the keeper in this text", f"{value:.3f}"
        case "distance", int():
            yield "simhash distance", f"{value} bit{'s' * (value != 1)}"
        case _, None:
            pass
        case "answers_differ", True:
            yield "check", "the answers differ"
        case "differences", [*differences]:
            for each in differences[:_MOST_DIFFERENCES]:
                label = each["rule"] + ", harmless" * each["harmless"]
                place = f", after “{each['after'].strip()}”" if each["after"] else ""
                yield label, change(each["keeper"], each["text"]) + place
            if len(differences) > _MOST_DIFFERENCES:
                yield "further differences", str(len(differences) - _MOST_DIFFERENCES)
        case "sections", [*sections]:
            for section in sections:
                label = f"{section['tag']}, cosine {section['cosine']:.3f}"
                yield label, change(section["matched_passage"], section["passage"])
        case "difference", {"passage": own, "matched_passage": other}:
            yield "differing words", change(value["matched_words"], value["words"])
            yield "differing passage", change(other, own)
        case _, Mapping():
            yield name, ", ".join(f"{key} {_plain(item)}" for key, item in value.items())
        case _:
            yield name, _plain(value)


def change(before: str, after: str, most: int = _NOTE_CHARACTERS) -> str:
    if before == after:
        return before
    return " → ".join(shortened(side, most // 2 - 2) or "∅" for side in (before, after))


def _plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return value if isinstance(value, str) else encode(value).decode()
