"""A cleaned question taken apart: its stem, and its options whether inline or in a field."""

import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

from es_dedup.documents import Document, value_at
from es_dedup.errors import InputError
from es_dedup.methods.questions.cleaning import BEFORE_OPTION, OPTION, PICTURE
from es_dedup.methods.questions.labels import TYPED_CHOICE, TYPED_TRUTH
from es_dedup.text.numerals import numbers

BLANK = "＿"
LABELS = "ABCDEFGH"

_BLANK = re.compile(r"\([_~]*+\??\)|\[_*+\]|__++|_(?![0-9A-Za-z(α-ω-])")
_SIMPLE = r"(?:[0-9]{1,30}(?:\.[0-9]{1,30})?|[A-Za-z])"
_SIMPLE_IN_BRACKETS = re.compile(
    rf"\((?:(?<=[\^_√/].)(-?{_SIMPLE})\)|(?<![0-9A-Za-zα-ω)'].)({_SIMPLE})\)(?=/))(?=([0-9A-Za-z])?)"
)
_TERM = r"(?:[0-9A-Za-zα-ω.√^_ ]|\([^()]{1,60}\)){1,60}+"
# Brackets around a fraction say nothing, unless a power, a factor or a division touches them.
_FRACTION_IN_BRACKETS = re.compile(
    rf"\((?<![0-9)^_√/α-ω].)(?<!(?<![a-z])[A-Za-z].)(?!(?<=÷.)(?![0-9]+/[0-9]+\)))"
    rf"(?:\(({_TERM}/{_TERM})\)|({_TERM}/{_TERM}))\)(?![0-9(^!/√α-ω]|[A-Za-z](?![a-z]))"
)
_DOUBLE_BRACKETS = re.compile(r"\((?<![0-9].)(\([^()]{1,60}\))\)")
_NO_FIGURE = re.compile(f"{PICTURE}[0-9]+|m\\^[23]")
_NEGATIVE = re.compile("负(?=[0-9一二三四五六七八九十])")
_DOT_PRODUCT = re.compile(r"·(?<=[0-9].)(?=[0-9])")  # between vectors it is another product

_LISTED = re.compile(r"\(([A-H])\) ?|([A-H])[.、:)] ?")
_DOTTED = re.compile(r"\(([A-H])\) ?|([A-H])[.)] ?")
_BARE = re.compile(r"([A-D])(?!NA|[TD]P)")  # a bare E is more often east, or a gene
_ASKS = re.compile(f"[{BLANK}?:][.。:]? ?$|[是为有]$")
_CITES_LABELS = re.compile(r"(?<![A-Za-z])[A-H](?:和|与|或|、|，|, ?| and | or )[A-H](?![A-Za-z])")
_CITES_PLACES = re.compile(
    "以上[两二三23]|前[两二三23]|后[两二三23]|[Bb]oth of the above|first two"
)


@dataclass(frozen=True)
class Question:
    stem: str
    options: tuple[str, ...]

    @classmethod
    def of(cls, cleaned: str) -> "Question":
        question = cls.parted(*_tidy(cleaned).split(OPTION))
        if question.options and BLANK not in question.stem:
            stem, count = TYPED_CHOICE.subn(BLANK, question.stem)
            return cls(stem, question.options) if count == 1 else question
        return cls(TYPED_TRUTH.sub(BLANK, question.stem), question.options)

    @classmethod
    def parted(cls, stem: str, *options: str) -> "Question":
        """Without the options' labels. If none is given, the stem may end in them."""
        if options:
            return cls(stem, _without_labels(list(options)))
        return _split_inline(stem) or cls(stem, ())

    @cached_property
    def figures(self) -> list[str]:
        """The values in the stem, quickly: without 一, which may be an article, and pictures."""
        return [value for value in numbers(_NO_FIGURE.sub(" ", self.stem)) if value != "1"]

    @cached_property
    def whole(self) -> str:
        """With the options inline."""
        return self.stem + "".join(
            f" {a}. {b}" for a, b in zip(cycle(LABELS), self.options, strict=False)
        )

    @property
    def lacks_pictures(self) -> bool:
        """Are its options bare labels? They were pictures, and the rest tells little."""
        if self.options:
            return not any(self.options)
        return self.stem.endswith(("ABCD", "A B C D")) and "图" in self.stem

    @property
    def has_fixed_order(self) -> bool:
        """Does an option speak of others by their labels, as `both A and B` does?"""
        names_points = _CITES_LABELS.search(self.stem)
        return any(
            _CITES_PLACES.search(option) or (not names_points and _CITES_LABELS.search(option))
            for option in self.options
        )


def with_options(document: Document) -> str:
    """The stem, and each option of the options field on a line of its own."""
    stem = document.text_at(document.fields.text)
    given = value_at(document.record, document.fields.options)
    if given is None:
        return stem
    options = _option_texts(_listed(given) if isinstance(given, str) else given, document)
    while options and not options[-1].strip():  # unused columns
        options.pop()
    return BEFORE_OPTION.join([stem, *options])


def _listed(cell: str) -> Any:
    """Options in one string: as JSON, or parted by lines or bars. Labels are found later."""
    if cell.lstrip().startswith(('["', '{"', "[{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    if _LISTED.match(unicodedata.normalize("NFKC", cell.lstrip()[:3])):
        return cell
    lines = [line for line in cell.splitlines() if line.strip()]
    bars = cell.split("|")
    # Bars in a formula are absolute values.
    return lines if len(lines) > 1 or not all(bars) or re.search(r"[-+=<>$]", cell) else bars


def _option_texts(given: Any, document: Document, depth: int = 0) -> list[str]:
    if isinstance(given, str):
        return [given]
    if type(given) is list and all(type(item) is str for item in given):
        return list(given)
    if isinstance(given, bytes) or depth > 3:
        path = document.fields.options
        raise InputError(f"{document.origin}: the field {path!r} does not hold options")
    if isinstance(given, Mapping):
        if all(len(str(label)) == 1 for label in given):
            given = [given[label] for label in sorted(given, key=str)]
        elif name := next((name for name in ("text", "content", "value") if name in given), None):
            given = [given[name]]
        else:
            given = list(given.values())
    if hasattr(given, "tolist"):  # from a data frame
        given = given.tolist()
    if not isinstance(given, list | tuple):
        return ["" if given is None or given != given else str(given)]
    return [text for item in given for text in _option_texts(item, document, depth + 1)]


def _tidy(text: str) -> str:
    """The forms that no key depends on, and so only a judged question needs."""
    text = _NEGATIVE.sub("-", _DOT_PRODUCT.sub("×", _BLANK.sub(BLANK, text)))
    if "(" in text:
        text = _SIMPLE_IN_BRACKETS.sub(_unbracketed, _DOUBLE_BRACKETS.sub(r"\1", text))
        text = _FRACTION_IN_BRACKETS.sub(lambda found: f" {found[1] or found[2]} ", text)
    return text


def _unbracketed(found: re.Match[str]) -> str:
    return (found[1] or found[2]) + (" " if found[3] else "")


def _without_labels(options: list[str]) -> tuple[str, ...]:
    if len(options) == 1 and (inline := _split_inline(BLANK + options[0])):
        return inline.options if inline.stem == BLANK else tuple(options)
    labels = [_LISTED.match(option) for option in options]
    found = [label[1] or label[2] for label in labels if label]
    if len(options) > 1 and sorted(found) == list(LABELS[: len(options)]):
        return tuple(
            option[label.end() :] for option, label in zip(options, labels, strict=True) if label
        )
    return tuple(options)


def _split_inline(text: str) -> Question | None:
    """The last run of labels from A on. Those that could be names must follow the asking."""
    if "A" not in text or "B" not in text:
        return None
    for pattern, least in ((_DOTTED, 2), (_LISTED, 2), (_BARE, 3)):
        run: list[re.Match[str]] = []
        for label in pattern.finditer(text):
            letter, start = label[label.lastindex or 0], label.start()
            if letter == "A":
                asked = _ASKS.search(text, max(start - 3, 0), start)
                if asked or (pattern is _DOTTED and not text[start - 1 : start].isupper()):
                    run = [label]
            elif run and letter == LABELS[len(run) : len(run) + 1]:
                run.append(label)
        if len(run) >= least:
            ends = [*(label.start() for label in run[1:]), len(text)]
            options = [
                text[label.end() : end].strip() for label, end in zip(run, ends, strict=True)
            ]
            if not _goes_on_asking(options):
                return Question(text[: run[0].start()].rstrip(), tuple(options))
    return None


def _goes_on_asking(options: list[str]) -> bool:
    """Were these a list of facts about A, B and C, with the question after them?"""
    asking = [bool(re.search(f"[?{BLANK}]|多少|[求问]", option[1:])) for option in options]
    cited = re.search("[A-H]", options[-1]) and not any(re.search("[A-H]", o) for o in options[:-1])
    return asking[-1] and not any(asking[:-1]) and bool(cited or options[-1][-1] in f"?{BLANK}")
