"""The report of `check`: each document with its passages coloured by source. It has no script."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from es_dedup.files import atomic_output
from es_dedup.passages.copied import Checked, Passage
from es_dedup.text.markup import FILLER, plain_text

_MOST_DOCUMENTS, _MOST_CHARACTERS = 500, 5_000_000  # what a browser still opens at once
_CONTEXT = 40  # characters of the source around a passage
_HUES = (48, 200, 330, 130, 270, 20, 170, 230, 85, 300)


def write_check_report(path: str | Path, results: Sequence[Checked]) -> None:
    """Write a page that shows what was copied from where, the most copied document first."""
    shown: list[Checked] = []
    room = _MOST_CHARACTERS
    for each in sorted(results, key=lambda each: -each.copied)[:_MOST_DOCUMENTS]:
        if room > 0:
            shown.append(each)
            room -= len(each.text)
    copied = sum(bool(each.passages) for each in results)
    run = f"Documents: {len(results):,}. With copied passages: {copied:,}."
    if len(shown) < len(results):
        run += f" The {len(shown):,} with the largest shares are shown."
    rows = (
        f'<a href="#d{number}"><b>{each.copied:.0%}</b> {_name(each)}</a>'
        for number, each in enumerate(shown if len(shown) > 1 else ())
    )
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        run=run,
        contents="\n".join(rows),
        documents="\n".join(_document(each, f"d{number}") for number, each in enumerate(shown)),
    )
    with atomic_output(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _document(checked: Checked, anchor: str) -> str:
    numbers = {name: number for number, name in enumerate(checked.sources, 1)}
    return f"""<article id="{anchor}">
<h2><b>{checked.copied:.0%}</b> of {_name(checked)} is copied</h2>
<div class="text" dir="auto">{"".join(_coloured(checked, numbers, anchor))}</div>
<aside>{"".join(_sources(checked, numbers, anchor)) or "No passage was found."}</aside>
</article>"""


def _coloured(checked: Checked, numbers: dict[str, int], anchor: str) -> Iterator[str]:
    text, done = plain_text(checked.text, FILLER), 0
    for passage in checked.passages:
        number = numbers[passage.source]
        yield _safe(text[done : passage.start])
        yield (
            f'<a class="passage{" reworded" * passage.reworded}" {_hue(number)} '
            f'id="{anchor}-t{passage.start}" href="#{anchor}-s{passage.start}" '
            f'title="{_safe(passage.source)}" data-source="{number}">'
            f"{_safe(text[passage.start : passage.end])}</a>"
        )
        done = passage.end
    yield _safe(text[done:])


def _sources(checked: Checked, numbers: dict[str, int], anchor: str) -> Iterator[str]:
    by_source: dict[str, list[Passage]] = {name: [] for name in numbers}
    for passage in checked.passages:
        by_source[passage.source].append(passage)
    for name, passages in by_source.items():
        origin = passages[0].origin
        text, title = plain_text(origin.text, FILLER), origin.document.title[:100]
        yield (
            f"<section {_hue(numbers[name])}><h3><i>{numbers[name]}</i>"
            f"<span>{_safe(name)} <small>{_safe(title)}</small></span>"
            f"<b>{checked.sources[name]:.1%}</b></h3>"
        )
        for passage in passages:
            start, end = passage.source_start, passage.source_end
            how = "reworded, cosine {:.2f}" if passage.reworded else "{:.0%} word for word"
            yield (
                f'<a class="quote" dir="auto" id="{anchor}-s{passage.start}" '
                f'href="#{anchor}-t{passage.start}">'
                f"<small>Characters {start:,} to {end:,}; {how.format(passage.score)}</small>"
                f"{_safe(text[max(start - _CONTEXT, 0) : start])}"
                f"<mark>{_safe(text[start:end])}</mark>{_safe(text[end : end + _CONTEXT])}</a>"
            )
        yield "</section>"


def _name(checked: Checked) -> str:
    title = checked.document.title[:100]
    return _safe(f"{checked.id} “{title}”" if title else checked.id)


def _hue(number: int) -> str:
    return f'style="--hue:{_HUES[(number - 1) % len(_HUES)]}"'


def _safe(text: str) -> str:
    return escape(text.replace(FILLER, ""))
