"""A benchmark's items, and which parts of each are evidence that it leaked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

from es_dedup import turns
from es_dedup.documents import Document, leaves, paths_in, value_at
from es_dedup.files import shapes
from es_dedup.files.columns import stem as folded_name
from es_dedup.methods.questions.cleaning import BEFORE_OPTION
from es_dedup.methods.questions.question import BLANK, Question, with_options
from es_dedup.passages.exercises import task_in
from es_dedup.passages.probes import LETTER, masked
from es_dedup.support.parallel import batched
from es_dedup.text.markup import plain_text
from es_dedup.text.normalise import WORD_CHARACTERS, Normalised, normalise_bare

Evidence = Literal["question", "question and options", "question and context", "none"]

ENOUGH = 20  # this size is evidence, in Chinese characters
SURE = 40  # and this one even before other options

_ENOUGH_CHARACTERS, _LEAST = 25, 10  # so many as given are enough too, if they have this size
_LONG_CONTEXT = 100  # a shorter one is an instruction's input, without which it is another task
_LETTERS = re.compile(f"[{WORD_CHARACTERS.removeprefix('0-9')}]")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: " ", 0xA0: " "}
_NUMBER = re.compile(r"\A\s*\d{1,3}(?:[.)](?!\d)|、(?!\d))")
_SMALL_LABEL = re.compile(r"(?<![^\s(])[a-h](?=\)|\. )")
_POINTS = re.compile(r"\D*(?:下列|以下|下面|下述|following|these|below)\D*$")  # at its options
_BLANK = re.compile(r"\([\s~]*+\)\s*")
_GAP = re.compile(
    rf"{BLANK}|_(?:_++(?![a-z]++__)|(?<![!-~].)(?![0-9A-Za-z{{]))|[<\[](?i:mask|blank)[>\]]"
)
_FRACTION = re.compile(r"\\[dt]?frac *\{([0-9]+)\} *\{([0-9]+)\}")
_ANSWER_NAME = re.compile("solution|answer|response|output|completion|rationale|explanation|答案")
_ANSWERING = ("system", "tools", "history", "assistant", "chosen", "rejected")


class Parts(NamedTuple):
    """An item's texts, normalised. Items with equal parts are found together."""

    question: str
    options: tuple[str, ...]
    context: str  # a passage that it asks about, or an instruction's input
    task: str = ""  # what the question asks for, where it also has code or examples
    segments: tuple[str, ...] = ()  # the question between its blanks, if one is inside it


@dataclass(eq=False, slots=True)
class Item:
    document: Document
    name: str  # its id, behind its file where several files use that id
    parts: Parts
    evidence: Evidence = "none"  # the least that a document must hold
    why: str = ""  # why the question alone is not enough
    found: int = 0  # documents that hold it

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.name,
            "file": self.document.source,
            "found": self.found,
            "evidence": self.evidence,
            "why": self.why,
            "text": self.document.text[:200],
        }


def comparable(texts: Iterable[str], ignore: Sequence[re.Pattern[str]]) -> Normalised:
    """Both sides' normal form. A formula may lack its `$`, and a fraction its `\\frac`."""
    plain = (plain_text(masked(text, ignore)).replace("$", " ") for text in texts)
    return normalise_bare(_FRACTION.sub(r" \1/\2 ", t) if "\\" in t else t for t in plain)


def size_of(text: str) -> float:
    return len(text) - text.count(" ") - (1 - LETTER) * len(_LETTERS.findall(text))


def read_items(documents: Iterable[Document], ignore: Sequence[re.Pattern[str]]) -> list[Item]:
    items, lengths = [], []
    for some in batched(documents, 2000):
        given = list(map(_given_parts, some))
        flat = (
            text
            for each in given
            for text in (each.question, each.context, each.task, *each.options, *each.segments)
        )
        texts = iter(comparable(flat, ignore).texts())
        for document, own in zip(some, given, strict=True):
            question, context, task, *options = islice(texts, 3 + len(own.options))
            segments = tuple(filter(None, islice(texts, len(own.segments))))
            segments = segments if len(segments) > 1 else ()
            parts = Parts(question, tuple(sorted(filter(None, options))), context, task, segments)
            items.append(Item(document, document.id, parts))
            lengths.append(len(own.question.strip()))
    askers = Counter(parts.question for parts in {item.parts for item in items})
    files = {(item.name, item.document.source) for item in items}
    ids_repeat = len(files) > len({name for name, _ in files})
    for item, length in zip(items, lengths, strict=True):
        item.why = _weakness(item.parts, length, askers[item.parts.question])
        item.evidence = _evidence(item.parts) if item.why else "question"
        if ids_repeat and not item.name.startswith(item.document.source):
            item.name = f"{item.document.source}:{item.name}"
    return items


def _weakness(parts: Parts, length: int, askers: int) -> str:
    size = size_of(parts.question)
    if askers > (1 if size < ENOUGH else 2 if size < SURE else 4):
        return "generic"
    if size < ENOUGH and (length < _ENOUGH_CHARACTERS or size < _LEAST):
        return "short"
    if size < ENOUGH and parts.options and _POINTS.match(parts.question):
        return "generic"
    return "has an input" if 0 < size_of(parts.context) < _LONG_CONTEXT else ""


def _evidence(parts: Parts) -> Evidence:
    size = size_of(parts.question)
    if len(parts.options) > 1 and size + sum(map(size_of, parts.options)) >= ENOUGH:
        return "question and options"
    if parts.context and size + size_of(parts.context) >= ENOUGH:
        return "question and context"
    return "none"


def _given_parts(document: Document) -> Parts:
    """Answers and system prompts are no part of an item: it has leaked without them."""
    by_part: dict[str, list[str]] = {"user": [], "context": [], "other": []}
    for part, text in _fields(document):
        by_part["other" if part in _ANSWERING else part if part == "user" else "context"] += [text]
    asked = "\n".join(by_part["user"]).strip()
    context = "\n".join(by_part["context"]).strip()
    if not asked:
        asked, context = context or "\n".join(by_part["other"]), ""
    task = task_in(asked := asked.translate(_NARROW))
    asked = _BLANK.sub(BLANK, _NUMBER.sub("", asked))
    options = (option.translate(_NARROW) for option in _options(document))
    question = Question.parted(
        *(_SMALL_LABEL.sub(lambda label: label[0].upper(), text) for text in (asked, *options))
    )
    segments = tuple(filter(None, _GAP.split(question.stem)))
    return Parts(question.stem, question.options, context, task, segments * (len(segments) > 1))


def _options(document: Document) -> list[str]:
    return with_options(document).split(BEFORE_OPTION)[1:]


def _fields(document: Document) -> Iterator[tuple[str | None, str]]:
    for path in paths_in(document.record, document.fields.text):
        value, name = value_at(document.record, path), folded_name(path)
        part = shapes.part_of(name) or ("assistant" if _ANSWER_NAME.search(name) else None)
        value = turns.parsed(value) if part == "chat" else value
        if turns.is_chat(value) and part not in _ANSWERING:
            said = (each for each in turns.pieces(value) if each.kind == "text")
            yield "user", next((each.value for each in said if each.role.startswith("user")), "")
        else:
            yield part, "\n".join(leaves(value))
