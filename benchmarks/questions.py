"""The `questions` method: what it removes beside MinHash, and its time on generated banks.

    python -m benchmarks.questions quality CORPUS.jsonl.gz... [--show]
    python -m benchmarks.questions growth [--size 1000000]

A corpus's records need `id`, `text` and `answer`; `subject` and `options` are used if present.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.measuring import ES_DEDUP, Run, Table, keepers_in, module, save, timed
from benchmarks.planting import Record
from benchmarks.without_server import CORES
from es_dedup import deduplicate
from es_dedup.documents import Document
from es_dedup.methods.questions.method import QuestionOptions, Questions


def quality(paths: list[str], show: bool, folder: Path) -> None:
    """Removals of questions that are not identical, and those whose published answers disagree."""
    method, table = Questions(0, QuestionOptions()), Table("Removals, with the answers hidden")
    for path in paths:
        documents = {record["id"]: Document(record) for record in peers.read(path)}
        for document in documents.values():
            document.text = method.text_of(document)
        hidden = [{**each.record, "answer": None} for each in documents.values()]
        ours = deduplicate(hidden, method="questions").duplicates
        texts = ({"id": name, "text": each.text} for name, each in documents.items())
        removals = {
            "questions": [(pair.id, pair.keeper.id) for pair in ours],
            "MinHash": list(peers.datasketch(str(save(folder / "texts.jsonl.gz", texts)), 1)),
        }
        for name, removed in removals.items():
            pairs = [(documents[a], documents[b]) for a, b in removed]
            pairs = [pair for pair in pairs if pair[0].text != pair[1].text]
            differing = [pair for pair in pairs if method.answers_differ(*pair)]
            cells = {
                "removed": f"{len(removed):,}",
                "not identical": f"{len(pairs):,}",
                "answers differ": f"{len(differing)} ({len(differing) / max(len(pairs), 1):.1%})",
            }
            table.row(f"{Path(path).name.split('.')[0]}, {name}", **cells)
            for pair in differing if show and name == "questions" else ():
                print(*(f"  {each.record['answer']!r}: {each.text!r}" for each in pair), sep="\n")


_PLACES = "农场 果园 工厂 学校 书店 车站 仓库 食堂 花店 渔场 牧场 工地 码头 邮局 药房 茶园".split()  # noqa: SIM905
_GOODS = """木材 钢筋 水泥 化肥 茶叶 棉花 布料 纸张 饲料 煤炭 砂石 蜂蜜
    药材 瓷砖 玻璃 橡胶 颜料 种子 食盐 白糖 海带 竹竿 电缆 轮胎""".split()  # noqa: SIM905
_WHEN = "昨天 今天 上午 下午 上周 本周 去年 今年 春季 秋季 月初 月底".split()  # noqa: SIM905
_EVENTS = ["运来{}{}吨", "卖出{}{}箱", "用去{}{}千克", "调走{}{}袋", "订购{}{}捆", "损耗{}{}%"]
_ASKED = ["还剩多少", "相差多少", "平均每天多少", "原来有多少", "最多能装几车", "总价是多少元"]


def generated(size: int) -> Iterator[Record]:
    """Word problems: 5% are respelled copies, and 25% are variants in families of any size."""
    rng = random.Random(0)
    templates: list[str] = []
    originals: list[tuple[int, str]] = []
    seen: set[str] = set()
    for number in range(size):
        draw = rng.random()
        if originals and draw < 0.05:
            source, text = rng.choice(originals)
            text = f"<p>{rng.randint(1, 30)}．（5分）{text.replace('，问', '，那么')}</p>"
            yield {"id": str(number), "text": text, "subject": "数学", "copy_of": str(source)}
            continue
        if templates and draw < 0.3:
            template = templates[int(len(templates) ** rng.random()) - 1]  # a few grow very large
        else:
            events = [
                rng.choice(_WHEN) + rng.choice(_EVENTS).format(rng.choice(_GOODS), "{}")
                for _ in range(rng.randint(3, 4))
            ]
            template = f"{rng.choice(_PLACES)}{'，'.join(events)}，问{rng.choice(_ASKED)}？"
            templates.append(template)
        while (text := template.format(*rng.sample(range(2, 1000), 4))) in seen:
            pass
        seen.add(text)
        originals.append((number, text))
        yield {"id": str(number), "text": text, "subject": "数学"}


def growth(size: int, folder: Path) -> None:
    table = Table("`dedup --method questions` on generated word problems")
    for count in (size // 100, size // 10, size * 3 // 10, size):
        corpus, found = save(folder / "bank.jsonl.gz", generated(count)), folder / "found.jsonl"
        copies = {r["id"]: r["copy_of"] for r in peers.read(str(corpus)) if "copy_of" in r}
        ours = timed(ES_DEDUP, "dedup", corpus, "--method", "questions", "--duplicates", found)
        table.row(f"{count:,}, es-dedup", ours, **_cells(ours, ours, keepers_in(found), copies))
        if count < size:  # the peer's time grows with the square of the size
            run = module("peers", "simhash", corpus, found, CORES)
            name = f"{count:,}, simhash, processes: {CORES}"
            table.row(name, run, **_cells(run, ours, keepers_in(found), copies))


def _cells(run: Run, ours: Run, keepers: dict[str, str], copies: dict[str, str]) -> dict[str, str]:
    right = len(keepers.items() & copies.items())
    return {
        "times ours": f"{run.seconds / ours.seconds:.1f}",
        "copies found": f"{right:,} of {len(copies):,}",
        "others removed": f"{len(keepers.keys() - copies.keys()):,}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "growth"])
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--show", action="store_true", help="print each disagreement of ours")
    parser.add_argument("--size", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "quality":
            quality(arguments.corpora, arguments.show, Path(scratch))
        else:
            growth(arguments.size, Path(scratch))
