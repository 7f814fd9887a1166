"""Whole banks: retrieval, priority, tables, stored keys and hostile input."""

import hashlib
import pickle
import random
from pathlib import Path

import pytest

from es_dedup import DedupIndex, compare, deduplicate
from es_dedup.documents import Document
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from es_dedup.methods.questions.cleaning import END, Cleaner
from es_dedup.methods.questions.idf import pair_weights
from es_dedup.methods.questions.tables import read_mapping
from es_dedup.settings import Settings
from es_dedup.text.folding import to_codes
from tests.helpers import keepers_of, read_jsonl, run, stored_duplicates

EXAMPLES = Path(__file__).parents[2] / "examples" / "questions.jsonl"
FIELD = "一个长方形菜地的长是{}米，宽是{}米，求这块菜地的面积是多少平方米？"
REWORDED = "3．长方形菜地的长为$${}$$米，宽为{}米，这块菜地面积是多少平方米"


def maths(name, text, **more):
    return {"id": name, "text": text, "subject": "数学", **more}


def signed(texts):
    documents = [Document({"text": text}, text=text) for text in texts]
    keys = Settings(method="questions").build_method().sign(documents)
    return [
        (keys["signatures"][n].tolist(), keys["bands"][n].tolist(), document.payload)
        for n, document in enumerate(documents)
    ]


def crowd():
    return [maths(f"{a}x{b}", FIELD.format(a, b)) for a in range(2, 32) for b in range(2, 22)]


COPIES = [
    maths("late", REWORDED.format(29, "十七")),
    maths("early", REWORDED.format(2, 3)),
    maths("mirrored", REWORDED.format(12, 5)),
]
KEEPERS = {"late": "29x17", "early": "2x3", "mirrored": "12x5"}


def test_a_copy_is_found_among_hundreds_of_variants():
    result = deduplicate(crowd() + COPIES, method="questions")
    assert keepers_of(result) == KEEPERS
    assert len(result.variants) > 0.95 * len(crowd())


def test_a_copy_is_found_among_hundreds_of_stored_variants(client, index_name):
    index = DedupIndex(client, index_name, method="questions")
    index.add(crowd())
    index.add(COPIES)
    assert stored_duplicates(client, index_name) == KEEPERS


def test_a_copy_is_found_among_hundreds_with_its_stem():
    rng = random.Random(1)

    def options():
        return ["".join(rng.choices("细胞核膜酶糖蛋白质基因染色体叶绿线粒", k=6)) for _ in range(4)]

    bank = [{"id": n, "text": "下列说法正确的是（ ）", "options": options()} for n in range(500)]
    copy = {"id": "copy", "text": "以下叙述中，正确的是", "options": bank[400]["options"][::-1]}
    pictures = [{"id": f"p{n}", "text": f'求阴影面积<img src="{n}.png">'} for n in range(500)]
    picture = {"id": "picture", "text": '求阴影的面积。<img src="444.png">'}
    result = deduplicate([*bank, *pictures, copy, picture], method="questions")
    assert keepers_of(result) == {"copy": "400", "picture": "p444"}


def test_the_highest_priority_wins(client, index_name):
    low = maths("low", FIELD.format(12, 5), priority=1, options=["60", "34"])
    high = maths("high", REWORDED.format(12, 5), priority=9, options=["34", "60"])
    assert keepers_of(deduplicate([low, high], method="questions")) == {"low": "high"}
    index = DedupIndex(client, index_name, method="questions")
    index.add([low])
    index.add([high, {**low, "id": "other", "options": ["61", "34"]}])
    assert stored_duplicates(client, index_name) == {"low": "high"}


def test_the_example_through_the_command(tmp_path):
    duplicates, variants = tmp_path / "duplicates.jsonl", tmp_path / "variants.jsonl"
    run(
        "dedup",
        EXAMPLES,
        "--method",
        "questions",
        "--duplicates",
        duplicates,
        "--variants",
        variants,
    )
    found = {line["id"]: line for line in read_jsonl(duplicates)}
    assert {name: (line["duplicate_of"], line["reason"]) for name, line in found.items()} == {
        "lawn-web": ("lawn", "exact"),
        "walk-renamed": ("walk", "renamed"),
        "parabola-latex": ("parabola", "exact"),
        "river-inline": ("river", "option_order"),
        "canal-reworded": ("canal", "synonym"),
        "stickers-words": ("stickers", "same_value"),
    }
    assert [name for name, line in found.items() if "answers_differ" in line] == ["stickers-words"]
    listed = {line["id"]: (line["variant_of"], line["reason"]) for line in read_jsonl(variants)}
    assert listed["lawn-wider"] == ("lawn", "numbers")
    assert listed["canal-negated"] == ("canal", "negation")
    assert not listed.keys() & found.keys()


def test_details_can_be_spooled():
    pair = compare(FIELD.format(1, 2), FIELD.format(1, 3), method="questions")
    assert pickle.loads(pickle.dumps(pair.verdict)).details == dict(pair.verdict.details)


@pytest.mark.parametrize(
    ("table", "content", "first", "second"),
    [
        ("synonyms", "科举制度, 科举制", "下列关于科举制度的说法", "以下关于科举制的说法"),
        ("synonyms", "下列\t底下", "以下城市位于长江沿岸", "底下城市位于长江沿岸"),
        ("synonyms", "[mathematics]\n週長，一周的長", "求半径为3的圆的周长", "求半径为3的圆一周的长"),
        ("stop_words", "# ours\n本题来自第一题库网", "长江有多长", "本题来自第一题库网：长江有多长"),
        ("mappings", "\\R ℝ\tR\n☞\t", r"☞求函数在$\R$上的值域", "求函数在R上的值域"),
        ("names", "小明, 喜羊羊", "小明有5本书，借出2本，还剩几本", "喜羊羊有5本书，借出2本，还剩几本"),
    ],
)  # fmt: skip
def test_users_extend_the_tables(tmp_path, table, content, first, second):
    path = tmp_path / "table.txt"
    path.write_text(content, "utf-8-sig", newline="\r\n")
    bank = [maths("first", first), maths("second", second)]
    assert not deduplicate(bank, method="questions").duplicates
    assert deduplicate(bank, method="questions", questions={table: [path]}).duplicates


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("synonyms", "孤单"),
        ("synonyms", "[physics]"),
        ("synonyms", "好, <br>"),
        ("stop_words", "长" * 300),
        ("mappings", "no tab"),
        ("mappings", "a\tb\tc"),
        ("mappings", "a\tU+0000"),
    ],
)
def test_a_malformed_table_names_its_line(tmp_path, table, line):
    path = tmp_path / "table.txt"
    path.write_text(f"# fine\n\n{line}\n", "utf-8")
    with pytest.raises(SettingsError, match=r"table\.txt, line 3"):
        deduplicate(["a"], method="questions", questions={table: [path]})


def test_an_index_takes_new_synonyms_but_not_new_stop_words(client, index_name, tmp_path):
    path = tmp_path / "table.txt"
    path.write_text("菜地, 菜园", "utf-8")
    DedupIndex(client, index_name, method="questions").add([maths("a", FIELD.format(9, 4))])
    index = DedupIndex(client, index_name, questions={"synonyms": [path]})
    index.add([maths("b", FIELD.format(9, 4).replace("菜地", "菜园"))])
    assert stored_duplicates(client, index_name) == {"b": "a"}
    with pytest.raises(IndexMismatchError, match="stop_words"):
        DedupIndex(client, index_name, questions={"stop_words": [path]}).add([maths("c", "1+1")])


def test_options_that_are_not_text_are_refused():
    with pytest.raises(InputError, match="options"):
        deduplicate([{"text": "a", "options": b"\0"}], method="questions")


def test_questions_with_nothing_left_match_nothing():
    result = deduplicate(["", "<p></p>", "（ ）", "（ ）", "$$ $$"], method="questions")
    assert (len(result.kept), result.summary.empty) == (5, 5)


def test_keys_are_pinned():
    """If this fails, stored indexes no longer match: undo the change, or raise _KEYS_VERSION."""
    texts = [
        FIELD.format(12, "五"),
        r"2．（3分）已知函數$f(x)=\frac{x^{2}}{3}$，求f(4)<img src='a.png'>",
        "Tom has twenty-one apples and eats one third of them. How many apples are left for Amy?",
        "下列关于唐朝科举制度的说法中，不正确的是（ ）A. 始于隋朝 B. 分科考试 C. 只重门第 D. 打破垄断",
    ]
    assert hashlib.sha256(repr(signed(texts)).encode()).hexdigest()[:16] == "a0309c68dfc72dda"


def test_the_idf_is_that_of_jiebas_table():
    assert [int(pair_weights(to_codes(word))[0]) for word in ("一个", "面积", "长方", "a面")] == [
        2,
        5,
        10,
        0,
    ]


PIECES = [
    *"{}{}^_$\\~()[]<>&;/%.,， \n\0\2\ud800①²₁½…ABCDxa019一十万点的是",
    *[r"\frac", r"\sqrt", r"\sqrt[", r"\left", r"\right", r"\text", r"\begin", r"\uline", r"\vec", r"\times"],
    *["<sup>", "</sup>", "<u>", "</u>", "<img src=", "<svg>", "<!--", "&#2;", "&#0;", "![", "](", "A.", "B."],
    *["分之", "(5分)", "小明", "多少", "one ", "third", "下列", "\n\u2063", "菜地的面积"],
]  # fmt: skip


def scribbles(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randint(0, 14))) for _ in range(count)]


def test_a_questions_keys_do_not_depend_on_its_batch():
    texts = scribbles(1, 3000)
    assert signed(texts) == signed(texts[::-1])[::-1]
    assert signed(texts)[:5] == [signed([text])[0] for text in texts[:5]]


def test_cleaning_any_scribble_keeps_its_words():
    texts = [f"鲲{text}鹏" for text in scribbles(2, 5000) if "<" not in text and "![" not in text]
    texts = [text for text in texts if "begin" not in text]
    cleaned = Cleaner(read_mapping([])).questions(texts).split(END)[:-1]
    assert [("鲲" in text, "鹏" in text) for text in cleaned] == [(True, True)] * len(texts)


@pytest.mark.parametrize("subject", ["数学", "历史", "语文"])
def test_any_two_scribbles_get_a_consistent_verdict(subject):
    method, rng = Settings(method="questions", threshold=0).build_method(), random.Random(3)
    pairs = []
    for text in scribbles(4, 1500):
        cut = rng.randint(0, len(text))
        changed = text[:cut] + rng.choice(PIECES) + text[cut + rng.randint(0, 1) :]
        pairs.append([Document({"subject": subject, "answer": t}, text=t) for t in (text, changed)])
    method.prepare([document for pair in pairs for document in pair])
    for first, second in pairs:
        verdict = method.judge(second, first)
        assert 0 <= verdict.score <= 1
        details = verdict.details or method.explain(second, first, verdict)
        harmless = all(each["harmless"] for each in details["differences"])
        assert harmless or not verdict.duplicate


HOSTILE = ["啊", "9", "九", "a", "{", "}", "\\frac", "\\frac{", "^", "x^{", "_", "(", "(1/", "<sup>", "<img ", "<svg>", "![", "$", "\\", "~", "A.", "?A.1 B.2 ", "小明", "'", "²", " ", "\ud800", "\0", "(2019", "one "]  # fmt: skip


@pytest.mark.parametrize("size", [5000, pytest.param(1_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("piece", HOSTILE, ids=ascii)
def test_hostile_sizes_finish(piece, size):
    body = piece * (size // len(piece))
    first, second = (maths(str(n), f"甲有{n}个{body}乙有{n}个") for n in (5, 6))
    verdict = compare(first, second, method="questions").verdict
    assert not verdict.duplicate
    assert verdict.details["differences"]
