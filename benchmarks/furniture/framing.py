"""Invented pages: real paragraphs in a frame of lines from `invented.txt` and from real pages."""

import random
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import rjieba

STORY, FURNITURE, IN_DOUBT = range(3)

_NUMBERS = {"day": (1, 28), "m": (1, 12), "year": (1995, 2030)}

Part = tuple[str, int]  # some text, and its label


class Page(NamedTuple):
    corpus: str
    text: str
    labels: bytes  # one for each character


class Framer:
    """For one language. `fills` are the words for `{this}`, beside those of `invented.txt`."""

    def __init__(
        self, pages: Sequence[Page], fills: dict[str, list[str]], *, is_english: bool
    ) -> None:
        self._rng, self._is_english, self._fills = random.Random(0), is_english, dict(fills)
        self._lines: dict[str, list[str]] = {}
        invented = Path(__file__).with_name("invented.txt").read_text("utf-8")
        for block in re.split(r"\n+(?=\[[a-z][^]]*\]\n)", invented)[1:]:
            name, *lines = block.splitlines()
            if name.startswith("[fill "):
                self._fills[name[6:-1]] = lines[0].split("|")
            else:
                self._lines[name[1:-1]] = [x for x in lines if _is_english(x) == is_english]
        own = [page for page in pages if _is_english(page.text) == is_english]
        self._stories = list(filter(None, map(_paragraphs, own)))
        # Real furniture also stands beside other lines than its own site's.
        self._real = {} if is_english else {"lead": _openings(own), "bottom": _closings(own)}

    def pages(self, count: int) -> Iterator[Page]:
        for _ in range(count):
            parts = list(self._article())
            labels = b"".join(bytes([label]) * len(text) for text, label in parts)
            yield Page("invented", "".join(text for text, _ in parts), labels)

    def _article(self) -> Iterator[Part]:
        rng, gap = self._rng, self._rng.choice(["\n", "\n\n"])
        for section, chance in (("top", 0.15), ("top", 0.35), ("story top", 0.45)):
            yield from self._maybe(section, chance, after=gap)
        yield from self._maybe("lead", 0.25 if self._is_english else 0.5)
        paragraphs = rng.choice(self._stories)[: rng.randint(1, 5)]
        if rng.random() < 0.15:
            paragraphs = re.split("(?<=。)", paragraphs[0])[:1]
        width = rng.choice([30, 70]) if rng.random() < 0.15 else 10_000
        for number, paragraph in enumerate(paragraphs):
            yield from self._maybe("between", 0.15 * bool(number), before=gap)
            yield gap * bool(number) + textwrap.fill(paragraph, width), STORY
        if rng.random() < 0.15:
            yield from self._maybe("tail", 1)
        else:
            for section, chance in (("story bottom", 0.6), ("bottom", 0.55), ("bottom", 0.2)):
                yield from self._maybe(section, chance, before=gap)

    def _maybe(self, section: str, chance: float, before: str = "", after: str = "") -> list[Part]:
        rng, is_story = self._rng, section.startswith("story")
        if rng.random() >= chance:
            return []
        if section in self._real and rng.random() < 0.5:
            before, after = rng.choice([before, ""]), rng.choice(["", " ", "，"]) * (not before)
            line = rng.choice(self._real[section])
        elif is_story and rng.random() < 0.6:
            line = self._lookalike()
        else:
            line = rng.choice(self._lines[section])
            line = self._filled(line.strip("|") if section in ("lead", "tail") else line)
        return [(before + line + after, STORY if is_story else FURNITURE)]

    def _lookalike(self) -> str:
        """Some words of a story in the shape of furniture, so that shape alone never decides."""
        colon, stop = (": ", ".") if self._is_english else ("：", "。")
        name, words = self._filled("{name}" if self._is_english else "{名}"), self._words
        bare = [words(3), words(8), name, f"{words(2)} {name}"]
        marked = [words(9) + stop, words(5) + stop, f"({words(3)})", f"[{words(2)}]"]
        labelled = [words(2) + colon + words(4), words(2) + colon + name]
        return self._rng.choice(bare + marked + labelled)

    def _clause(self) -> str:
        paragraph = self._rng.choice(self._rng.choice(self._stories))
        return self._rng.choice(re.findall(r"\w[\w ]*", paragraph) or ["1"])

    def _words(self, most: int) -> str:
        rng, clause = self._rng, self._clause()
        pieces = clause.split() if self._is_english else rjieba.cut(clause)
        start = rng.randrange(len(pieces)) * (rng.random() < 0.5)
        text = (" " * self._is_english).join(pieces[start : start + rng.randint(1, most)])
        return text[:1].upper() + text[1:]

    def _filled(self, line: str) -> str:
        def fill(found: re.Match[str]) -> str:
            name, rng = found[1], self._rng
            if name in _NUMBERS:
                return str(rng.randint(*_NUMBERS[name]))
            if name == "n":
                number = int(10 ** rng.uniform(0, 5))
                return rng.choice([str(number), str(number), f"{number:,}"])
            if name == "clause":
                return self._clause()
            if name == "time":
                return f"{rng.randint(0, 23)}:{rng.randint(0, 59):02}"
            value = self._filled(rng.choice(self._fills[name.lower()]))
            return value.upper() if name.isupper() else value

        return re.sub(r"\{(\w+)\}", fill, line).replace("¶", "\n")


def _paragraphs(page: Page) -> list[str]:
    """Those that are all story, and end in a full stop. English ones may be wrapped."""
    found = re.finditer(r"(?s).+?(?=\n\s|$)" if _is_english(page.text) else ".+", page.text)
    return [
        " ".join(each[0].split())
        for each in found
        if not any(page.labels[slice(*each.span())]) and each[0].strip()[-1:] in ("。", ".")
    ]


def _openings(pages: Sequence[Page]) -> list[str]:
    return [p.text[: run.end()] for p in pages if (run := re.match(b"\0{0,3}\1+", p.labels))]


def _closings(pages: Sequence[Page]) -> list[str]:
    return [p.text[run.start() :] for p in pages if (run := re.search(b"\1+\0{0,2}$", p.labels))]


def _is_english(text: str) -> bool:
    return not re.search("[一-龥、【]", text)
