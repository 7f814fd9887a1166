"""`decontaminate`: what counts as holding an item, and what does not."""

import csv
import gzip
import json
import random
import tracemalloc

import opencc
import pyarrow.parquet
import pytest

from es_dedup import Decontaminator, decontaminate
from es_dedup.errors import InputError
from es_dedup.files import KeptOutput, read_documents
from tests.corpus import article, articles, sentence
from tests.files.support import command, csv_text, save
from tests.helpers import read_jsonl, run, write_jsonl

TRUCK = "一辆货车上午运了3趟大米，每趟装40袋，下午又运了2趟，每趟比上午多装5袋，这辆货车这一天一共运了多少袋大米？"
FERRY = (
    "A ferry carries forty cars on each crossing and makes six crossings before noon and three "
    "more after lunch. Every car pays the same toll. How many cars does it carry in the whole day?"
)
RIVER = "某河流冬季水量很小而夏季常常泛滥，沿岸村庄都建在高台上，其主要补给来源最可能是（  ）"
SUPPLIES = ["季风带来的雨水", "高山冰雪融水", "深层地下水", "上游湖泊水"]
GENERIC, CELLS = (
    "下列说法正确的是（  ）",
    ["细胞壁有选择透过性", "核糖体没有膜结构", "病毒能独立代谢", "叶绿体只在根部"],
)
BENCHMARK = [
    {
        "id": "truck",
        "question": TRUCK,
        "answer": "先算上午运的袋数，再算下午运的袋数，最后把两个数加起来就是答案。",
    },
    {"id": "ferry", "question": FERRY},
    {"id": "river", "question": RIVER, "choices": SUPPLIES},
    {"id": "cells", "question": GENERIC, "choices": CELLS},
    {"id": "tiny", "question": "1+1=?"},
]


def leak_in(record, benchmark=BENCHMARK, **settings):
    leaks = decontaminate([record], against=benchmark, **settings).duplicates
    return leaks[0].duplicate_of if leaks else None


def lettered(labels, options):
    return " ".join(map(str.__add__, labels, options))


@pytest.mark.parametrize(
    ("record", "item"),
    [
        (f"{article(1)}2008{TRUCK}{article(2)}", "truck"),
        (opencc.OpenCC("s2t").convert(TRUCK).replace("40", "<b>４０</b>"), "truck"),
        (TRUCK.replace("40", "$$40$$"), "truck"),
        (TRUCK.replace("这一天", "全天"), "truck"),
        ({"text": article(1), "meta": {"notes": [7, TRUCK]}}, "truck"),
        (
            {"messages": [{"role": "user", "content": "Hi"}, {"role": "bot", "content": FERRY}]},
            "ferry",
        ),
        ({"text": "", "chat": json.dumps([{"from": "human", "value": TRUCK}])}, "truck"),
        ({"src": FERRY.upper().replace(" ", "\n")}, "ferry"),
        ("Q:" + FERRY.replace("whole", "entire") + " A: 360", "ferry"),
        (RIVER, "river"),
        (RIVER + lettered("①②③④", SUPPLIES[::-1]), "river"),
        (GENERIC + lettered(["(a)", "(b)", "(c)", "(d)"], CELLS[::-1]), "cells"),
        ({"options": CELLS, "question": GENERIC}, "cells"),
        (article(3), None),
        (GENERIC, None),
        (GENERIC + lettered("ABCD", SUPPLIES), None),
        (RIVER + lettered(["A.", "B.", "C.", "D."], CELLS), None),
        (TRUCK.replace("40", "45"), None),
        (FERRY.replace("forty", "thirty"), None),
        (TRUCK[:30], None),
        (BENCHMARK[0]["answer"], None),
        ("1+1=?", None),
    ],
)
def test_what_holds_an_item(record, item):
    assert leak_in(record) == item


@pytest.mark.parametrize(
    "labels", [["A.", "B.", "C.", "D."], "ABCD", ["(a) ", "(b) ", "(c) ", "(d) "]]
)
def test_a_number_and_inline_options_are_no_part_of_the_question(labels):
    assert leak_in(article(1) + RIVER, ["12. " + RIVER + lettered(labels, SUPPLIES)]) == "0"


HENS = "Ida has 12 hens, 3 ducks and 20 geese. She sells half of the hens for 4 dollars each and keeps all the other birds. How much money does she make?"
LADDER = "The trophy would not go into the brown suitcase because the _ was far too large."
POEM = "唐代诗人____在《登高》中写下了“无边落木萧萧下”，这首诗被后人誉为古今（  ）第一。"
TASK = "Return the longest run of equal letters in the given word, ignoring their case."
PYTHON = f'from typing import List\n\n\ndef longest_run(word: str) -> int:\n    """ {TASK}\n    >>> longest_run("aAb")\n    2\n    >>> longest_run("mississippi and missouri")\n    2\n    """\n'
SCRIPT = f"// {TASK}\n// For example:\n// longestRun('aAb') is 2, and longestRun('mississippi') is 2\nfunction longestRun(word) {{\n"
PUZZLE = "给定一个整数数组，请找出其中连续递增的最长子数组，并返回它的长度。\n示例 1：\n输入：nums = [1,3,5,4,7]\n输出：3\n解释：最长的是 [1,3,5]"


def in_script(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script><p>测验</p>'


@pytest.mark.parametrize(
    ("item", "record", "is_leak"),
    [
        (HENS, HENS.replace("12", "twelve").replace("3", "three").replace("20", "twenty").replace("4", "four"), True),
        (HENS, HENS.replace("half", "50%"), True),
        (HENS, HENS.replace("12", "eleven"), False),
        (FERRY, FERRY.replace("forty", "40").replace("six", "6").replace("three", "3"), True),
        (TRUCK, TRUCK.translate(str.maketrans("325", "三两五")).replace("40", "四十"), True),
        (TRUCK, TRUCK.replace("40", "五十"), False),
        (HENS, {"instruction": HENS[-30:], "input": HENS[:-30]}, True),
        (TRUCK, {"instruction": TRUCK[-18:], "output": article(1, 9), "input": TRUCK[:-18]}, True),
        (TRUCK, {"instruction": TRUCK[-18:], "input": TRUCK[:-18].replace("3", "三")}, True),
        (TRUCK, {"instruction": TRUCK[-18:], "input": TRUCK[:-18].replace("5", "8")}, False),
        (TRUCK, {"instruction": "下午比上午多运了几趟？", "input": TRUCK[:-18]}, False),
        (TRUCK, {"input": TRUCK[:-18], "subject": "小学数学应用题", "instruction": TRUCK[-18:]}, True),
        (TRUCK, f"{TRUCK[:-18]}中途又多运了7吨水泥，{TRUCK[-18:]}", False),
        (HENS, HENS.replace("half", r"$\frac{1}{2}$"), True),
        (HENS, HENS.replace("half", r"$\frac{1}{3}$"), False),
        (LADDER, LADDER.replace("_", "trophy"), True),
        (LADDER.replace("_", "[MASK]"), LADDER.replace("_", "trophy"), True),
        (LADDER, LADDER.replace("_ was far too large", "lid had jammed"), False),
        (POEM, POEM.replace("____", "杜甫").replace("（  ）", "七言律诗"), True),
        (PYTHON, f'def longest_run(word):\n    """{TASK}"""\n    return 1', True),
        ({"prompt": PYTHON, "canonical_solution": "    return 1"}, PYTHON, True),
        (PYTHON, "def longest_run(word: str) -> int:\n    return max(len(list(g)) for g in word)", False),
        (SCRIPT, f"/** {TASK} */ const longestRun = (word) => 1", True),
        (PUZZLE, PUZZLE.partition("\n")[0], True),
        (TRUCK, in_script({"@type": "Question", "text": f"<p>{TRUCK}</p>"}), True),
        (FERRY, in_script({"text": FERRY.replace(". ", ".\n")}), True),
        (FERRY, f'<head><meta name="description" content="{FERRY}"></head>', True),
        (TRUCK, f"<img src='a.png' alt='{TRUCK}'>", True),
        (TRUCK, f"<p>练习</p><!-- {TRUCK} -->", True),
    ],
)  # fmt: skip
def test_an_item_in_another_form(item, record, is_leak):
    assert bool(leak_in(record, [item])) == is_leak


def test_a_task_that_several_items_share_is_no_evidence():
    items = [f"{TASK}\nExample 1:\n{article(n, 1)}" for n in range(2)]
    assert (leak_in(TASK, items), leak_in(TASK, items[:1])) == (None, "0")


def test_an_html_file_is_searched_with_its_markup(tmp_path):
    save(tmp_path / "a.html", in_script({"text": TRUCK}))
    save(tmp_path / "b.html", in_script({"text": "无"}))
    result = decontaminate(read_documents(tmp_path), against=BENCHMARK)
    assert ([each["text"] for each in result.kept], len(result.duplicates)) == (["测验"], 1)


@pytest.mark.parametrize(
    "item",
    [
        {"goal": GENERIC, "sol1": CELLS[0], "sol2": CELLS[1], "label": 0},
        {"ind": 4, "ctx_a": "无", "ctx": GENERIC, "endings": CELLS, "label": 0},
        {"question": {"stem": GENERIC, "choices": [{"text": c, "label": "A"} for c in CELLS]}},
        {"question": GENERIC, "choices": {"text": CELLS, "label": [*"ABCD"]}},
        {"startphrase": GENERIC, **{f"ending{n}": each for n, each in enumerate(CELLS)}},
        {"premise": GENERIC, "choice1": CELLS[0], "choice2": CELLS[1]},
    ],
)
def test_the_usual_layouts_need_no_option(item):
    assert (leak_in(GENERIC + " ".join(CELLS), [item]), leak_in(GENERIC, [item])) == ("0", None)


def test_a_table_of_questions_may_lack_its_header(tmp_path):
    rows = [[RIVER, "title", "text", "subject", "id", "B"], [GENERIC, *CELLS, "A"]]
    for count in (1, 2):
        table = save(tmp_path / "test.csv", csv_text(rows[:count]))
        found = decontaminate([RIVER, GENERIC + " ".join(CELLS)], against=read_documents(table))
        assert (len(found.items), len(found.duplicates)) == (count, count)
    command("decontaminate", table, "--against", save(tmp_path / "a.md", RIVER), "-o", tmp_path / "b.csv")  # fmt: skip
    assert (tmp_path / "b.csv").read_bytes() == csv_text(rows[1:]).encode()


def test_settings():
    assert leak_in(TRUCK.replace("40", "45"), remove_variants=True) == "truck"
    assert leak_in(TRUCK.replace("这一天", "全天"), threshold=1) is None
    record = {"text": article(1), "note": TRUCK}
    assert leak_in(record, text_field="text") is leak_in(record, ignore_fields="note") is None


def test_what_items_share_is_no_evidence():
    rng, order = random.Random(0), article("order", 3)
    tails = [sentence(rng, 12) for _ in range(30)]
    assert leak_in(order + sentence(rng, 12), [order + tail for tail in tails]) is None
    assert leak_in(order + tails[7], [order + tail for tail in tails]) == "7"
    tasks = [{"instruction": FERRY, "input": tail} for tail in tails]
    assert leak_in(FERRY + sentence(rng), tasks) is None
    assert leak_in(f"### Instruction: {FERRY}\n### Input: {tails[3]}", tasks) == "3"
    reading = [{"context": order, "question": "作者想说什么？"}]
    assert leak_in(order, reading) is None
    assert leak_in(f"{order}\n问：作者想说什么？", reading) == "0"


def test_every_placed_item_is_found_and_counted():
    rng = random.Random(1)
    items = [sentence(rng, rng.randint(16, 60)) for _ in range(300)]
    pages = [each["text"] for each in articles(200)]
    cuts = [rng.randrange(300) for _ in range(100)]
    dirty = [
        page[:at] + item + page[at:] for page, item, at in zip(pages, items, cuts, strict=False)
    ]
    result = decontaminate([*dirty, *pages, "".join(items[100:150])], against=items)
    assert result.kept == pages
    assert [pair.duplicate_of for pair in result.duplicates[:100]] == list(map(str, range(100)))
    assert result.leakage[""] == (300, 150, 0)


def test_an_empty_or_unread_benchmark_is_no_all_clear():
    with pytest.raises(InputError, match="against_text_field"):
        decontaminate([TRUCK], against=[{"foo": TRUCK, "label": 1}])
    with pytest.raises(InputError, match="no item"):
        decontaminate([TRUCK], against=[])


def test_memory_does_not_follow_the_corpus(tmp_path):
    def peak(count):
        given = write_jsonl(tmp_path / f"{count}.jsonl", [{"text": article(0, 30)}] * count)
        output = KeptOutput(f"{tmp_path}/out{count}/", [given])
        tracemalloc.start()
        output.write_fates((each, {}) for each, _ in finder.scan(read_documents([given])))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    finder = Decontaminator(BENCHMARK, workers=1)
    peak(1)
    assert peak(4000) < 1.3 * peak(1000)


def test_the_command_reads_a_folder_of_csv_files_and_mirrors_shards(tmp_path):
    for folder in ("test", "train/zh"):
        (tmp_path / folder).mkdir(parents=True)
    rows = {
        "biology": [[GENERIC, *CELLS], ["对吗", *"是否或非"]],
        "geography": [[RIVER, *SUPPLIES]],
    }
    for name, own in rows.items():
        with open(tmp_path / f"test/{name}.csv", "w", newline="", encoding="utf-8") as file:
            header = ["id", "Question", *"ABCD", "Answer"]
            csv.writer(file).writerows([header, *([n, *row, "A"] for n, row in enumerate(own))])
    clean = b'{"id": "c",  "text": "\\u4f60", "n": 1.10}\n'
    dirty = json.dumps({"id": "d", "text": article(1) + RIVER}).encode()
    (tmp_path / "train/zh/a.jsonl.gz").write_bytes(gzip.compress(dirty + b"\n{broken\n" + clean))
    table = pyarrow.table({"id": [1, 2], "text": [GENERIC + " ".join(CELLS), GENERIC]})
    pyarrow.parquet.write_table(table, tmp_path / "train/b.parquet")
    command = "decontaminate", "train", "--against", "test", "-o", "out/", "--duplicates", "d.jsonl"

    assert "line 2" in run(*command, cwd=tmp_path, ok=False).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["test", "train"]
    said = run(*command, "--rejects", "bad.jsonl", "--items", "i.jsonl", cwd=tmp_path).stderr
    assert gzip.decompress((tmp_path / "out/zh/a.jsonl.gz").read_bytes()) == clean
    assert pyarrow.parquet.read_table(tmp_path / "out/b.parquet") == table.slice(1)
    assert [(each["id"], each["duplicate_of"]) for each in read_jsonl(tmp_path / "d.jsonl")] == [
        ("1", "test/biology.csv:0"),
        ("d", "test/geography.csv:0"),
    ]
    assert [each["found"] for each in read_jsonl(tmp_path / "i.jsonl")] == [1, 0, 1]
    assert "5 read = 2 kept + 2 removed + 1 rejected" in said
    assert "test/biology.csv: 1 of 2 items leaked (50.0%), 1 not looked for" in said
    assert "not looked for: 1 (test/biology.csv:1)" in said
