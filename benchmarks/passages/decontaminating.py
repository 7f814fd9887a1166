"""`decontaminate` on prompts and pages into which a benchmark's items were put."""

import json
import random
import re
from pathlib import Path

from benchmarks.measuring import ES_DEDUP, Table, module, save, timed
from benchmarks.peers import read
from benchmarks.planting import Record
from es_dedup import Decontaminator

_INLINE = re.compile(r"(.*?)A[.．] ?(.+)B[.．] ?(.+)C[.．] ?(.+)D[.．] ?(.+)", re.DOTALL)
_SCRIPT = '<script type="application/ld+json">{}</script>'
_SMALL_NUMBER = re.compile(r"(?<![!-~])[2-9](?![!-~])")
_ENGLISH = ["two", "three", "four", "five", "six", "seven", "eight", "nine"]
_LABELS = (["A. ", "B. ", "C. ", "D. "], ["(a) ", "(b) ", "(c) ", "(d) "], [*"①②③④"], ["- "] * 4)


def questions(path: str) -> list[Record]:
    """With inline options moved into a field."""
    found = []
    for record in read(path):
        text, options = record.get("text") or record["instruction"], record.get("options") or []
        if inline := _INLINE.fullmatch(text):
            text, *options = inline.groups()
        if len(text.strip()) >= 25 and not record.get("input"):
            found.append({"question": text, "options": options})
    return found


def written(item: Record, rng: random.Random, *, with_options: bool) -> str:
    options = rng.sample(item["options"], len(item["options"])) if with_options else []
    labelled = map(str.__add__, rng.choice(_LABELS) * 2, options)
    return rng.choice(["\n", " "]).join([item["question"], *labelled])


def in_page(text: str, page: str, rng: random.Random) -> Record:
    at = rng.choice([0, len(page), *(end.end() for end in re.finditer(r"。|\.\s|\n", page))])
    return {"text": f"{page[:at]}{text} {page[at:]}"}


def in_prompt(text: str) -> Record:
    turns = ("system", "Answer with care."), ("user", f"Question: {text}\nAnswer:"), ("bot", "B")
    return {"messages": [{"role": role, "content": said} for role, said in turns]}


def edited(text: str, rng: random.Random) -> str:
    """One character or word in 40 is dropped, but no figure."""
    tokens = re.findall(r"[A-Za-z]+|.", text, re.DOTALL)
    words = [n for n, token in enumerate(tokens) if re.fullmatch("[a-z]{3,}|[一-龥]", token)]
    gone = set(rng.sample(words, len(words) // 40))
    return "".join(token for n, token in enumerate(tokens) if n not in gone)


def in_words(text: str) -> str:
    """Its numbers from 2 to 9, outside formulas."""
    words = _ENGLISH if text.isascii() else "二三四五六七八九"
    return _SMALL_NUMBER.sub(lambda digit: words[int(digit[0]) - 2], text)


def in_two_fields(text: str) -> Record:
    """Cut at the last pause, or else in the middle."""
    pauses = [end.end() for end in re.finditer(r"[，。]|[,.] ", text[:-8])]
    at = pauses[-1] if pauses else text.rfind(" ", 0, len(text) // 2) + 1 or len(text) // 2
    return {"instruction": text[at:], "input": text[:at]}


def with_blank(item: Record, rng: random.Random) -> Record:
    text = item["question"]
    if words := list(re.finditer(r"(?<= )[a-z]{4,}(?= )|[一-龥]{4}", text)):
        start, end = rng.choice(words).span()
        text = f"{text[:start]}____{text[end:]}"
    return {**item, "question": text}


def quality(pages: list[Record], path: str, seed: int) -> None:
    rng, every = random.Random(seed), questions(path)
    rng.shuffle(every)
    items, others = every[:2000], every[2000:]
    finder = Decontaminator(items)
    table = Table(f"{len(items):,} items of 25 characters or more; {len(finder.unusable)} unusable")

    def row(name: str, records: list[Record], finder: Decontaminator = finder) -> None:
        removed = sum(leak is not None for _, leak in finder.scan(records))
        table.row(name, documents=f"{len(records):,}", removed=f"{removed / len(records):.2%}")

    for with_options in (True, False):
        texts = [written(item, rng, with_options=with_options) for item in items]
        how = "with options" if with_options else "the question alone"
        row(f"in prompts, {how}", list(map(in_prompt, texts)))
        row(f"in pages, {how}", [in_page(t, rng.choice(pages)["text"], rng) for t in texts])
    row(
        "in pages, edited", [in_page(edited(t, rng), rng.choice(pages)["text"], rng) for t in texts]
    )
    row("numbers as words", [in_prompt(in_words(t)) for t in texts if in_words(t) != t])
    row("in two fields", list(map(in_two_fields, texts)))
    row("in JSON-LD", [{"text": _SCRIPT.format(json.dumps({"text": t}))} for t in texts])
    blanked = Decontaminator([with_blank(item, rng) for item in items])
    row("a blank filled", list(map(in_prompt, texts)), blanked)
    row("clean pages", pages)
    known = {item["question"] for item in items}
    others = [each for each in others if each["question"] not in known]
    row(
        "the bank's other questions",
        [in_prompt(written(o, rng, with_options=True)) for o in others],
    )


def code(path: str, others: list[Record]) -> None:
    """On HumanEval, or any file with its fields."""

    def bare(item: Record) -> str:
        docstring = re.findall(r"(?s)(?:\"{3}|'{3})(.*?)(?:\"{3}|'{3})", item["prompt"])[-1]
        name = item["entry_point"]
        task = re.split(rf"(?im)^.*>>>|^\s*(?:for )?example|^\W*{name}\(", docstring)[0]
        return f'def {name}(x):\n    """{task}"""\n{item["canonical_solution"]}'

    items = list(read(path))
    finder, table = Decontaminator(items), Table(f"{len(items)} programming exercises")
    for name, records in {
        "the prompt": [item["prompt"] for item in items],
        "without imports, types and examples": list(map(bare, items)),
        "other records": others,
    }.items():
        removed = sum(leak is not None for _, leak in finder.scan(records))
        table.row(name, documents=f"{len(records):,}", removed=f"{removed:,}")


def speed(corpus: str, path: str, folder: Path) -> None:
    benchmark = save(folder / "items.jsonl.gz", questions(path)[:10_000])
    kept, table = folder / "kept.jsonl", Table("Whole processes, against 10,000 items at most")
    ours = timed(ES_DEDUP, "decontaminate", corpus, "--against", benchmark, "-o", kept)
    table.compare("decontaminate", ours)
    table.compare("dedup", timed(ES_DEDUP, "dedup", corpus, "-o", kept))
    table.compare("a set of 13-grams", module("passages.thirteen_grams", corpus, benchmark, kept))
