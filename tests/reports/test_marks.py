import random
import unicodedata
from pathlib import Path

import pytest

from es_dedup import compare
from es_dedup.reports.explanation import abridged, marked_pair, meaning
from es_dedup.reports.marks import mark_differences
from es_dedup.text.normalise import normalise_text
from tests.helpers import read_jsonl

CASES = Path(__file__).parents[1] / "cases"
NOTICE = "图书馆将根据人流调整座位，自习区开放到晚上10点，读者凭借书证即可入馆，不必提前预约。馆内设有热水供应点和存包柜，请勿携带宠物。"


def prose(seed, size):
    return "".join(map(chr, random.Random(seed).choices(range(0xA000, 0xA48C), k=size)))


def differing(first, second):
    return tuple(side.of_kind("differs") for side in mark_differences(first, second))


@pytest.mark.parametrize(
    ("first", "second", "gone", "new"),
    [
        ("下列说法正确的是", "下列说法不正确的是", [], ["不"]),
        ("菜地长12米，宽5米，求面积。", "菜地长12米，宽6米，求面积。", ["5"], ["6"]),
        ("长12米，宽5米，求面积", "长13米，宽5米，求周长", ["12", "面积"], ["13", "周长"]),
        ("A.①②③ B.①②④ C.①③④ D.②③④", "A.①②③ B.①②③ C.①③④ D.②③④", ["④"], ["③"]),
        ("哈哈哈哈哈哈哈哈哈哈", "哈哈哈哈哈哈哈哈哈哈哈", [], ["哈"]),
        ("It is -5 degrees in Oslo.", "it is 5 degrees in OSLO", ["-"], []),
        ("The cat sat on the mat.", "The cats sat on the mat.", ["cat"], ["cats"]),
        ("<p>這臺機器重５㎏，很<b>輕</b></p>", "这台机器重5kg，很重", ["輕"], ["重"]),
        ("cafe\u0301 noir 😀", "cafe noir 😁", ["cafe\u0301", "😀"], ["cafe", "😁"]),
        ("", "只有一边", [], ["只有一边"]),
        ("。。。", "！", [], []),
    ],
)
def test_small_changes_are_marked_tightly(first, second, gone, new):
    assert differing(first, second) == (gone, new)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("大橋本週通車，全長１,２００米。", "<div>大桥本周\n通车!&nbsp;全长1200\u200b米</div>"),
        ("Don't STOP the café", "dont stop the cafe\u0301."),
        ("ﬁne ½ Straße", "fine 1/2 STRASSE"),
        ("한국어 문장 ガイド", unicodedata.normalize("NFD", "한국어 문장 ガイド")),
    ],
)
def test_form_is_no_difference(first, second):
    assert normalise_text(first) == normalise_text(second)
    assert differing(first, second) == ([], [])


def test_the_text_stays_as_written_without_its_markup():
    marked, _ = mark_differences("<p>大橋<b>通車</b>了！</p>\n\n<p>若a<b且c>d</p>", "大桥通车")
    assert marked.text == "大橋通車了！\n若a<b且c>d"
    assert marked.passage == "大橋通車"


def test_a_moved_paragraph_is_marked_as_moved_and_its_edit_is_found():
    one, two, three = prose(1, 60), prose(2, 200), prose(3, 150)
    edited = one[:30] + "改" + one[31:]
    first, second = mark_differences(f"{one}\n{two}\n{three}", f"{two}\n{three}\n{edited}")
    assert (first.of_kind("differs"), second.of_kind("differs")) == ([one[30]], ["改"])
    assert first.of_kind("moved") == second.of_kind("moved") == [one[:30], one[31:]]


def test_an_excerpt_differs_only_where_it_was_edited():
    article = prose(4, 5000)
    excerpt = article[2000:2003] + "改" + article[2004:2100] + "添" + article[2100:2103]
    assert differing(article, excerpt) == (
        [article[:2000], article[2003], article[2103:]],
        ["改", "添"],
    )


def test_unrelated_texts_share_no_stray_characters():
    first, second = prose(5, 800), prose(6, 800)
    assert differing(first, second) == ([first], [second])


def test_a_novel_with_shuffled_chapters_and_edits():
    chapters = [prose(seed, 5000) for seed in range(100)]
    edited = [chapter[:2500] + "添" + chapter[2500:] for chapter in chapters]
    random.Random(0).shuffle(edited)
    assert differing("\n".join(chapters), "\n".join(edited)) == ([], ["添"] * 100)


@pytest.mark.parametrize("unit", ["哈", "a", "哈嘿"])
def test_a_million_repeats(unit):
    half = unit * (500_000 // len(unit))
    assert differing(f"甲{half}{half}乙", f"丙{half}添{half}丁") == (
        ["甲", "乙"],
        ["丙", "添", "丁"],
    )


@pytest.mark.parametrize("seed", range(4))
def test_spans_cover_the_text_and_agree_with_normalisation(seed):
    rng = random.Random(seed)
    alphabet = [*"大橋桥的了ab 1２0+，。\n\u200b\u0301㎏é😀\ud800\0", "<p>", "the "]
    for _ in range(250):
        parts = rng.choices(alphabet, k=rng.choice([0, 3, 12, 150]))
        first = "".join(parts)
        for _ in range(rng.choice([1, 2, 20])):
            at = rng.randint(0, len(parts))
            parts[at : at + rng.randint(0, 2)] = rng.choices(alphabet, k=rng.randint(0, 2))
        second = "".join(parts)
        sides = mark_differences(first, second)
        for side in sides:
            assert "".join(side.text[start:end] for start, end, _ in side.spans) == side.text
        unmarked = all(span.kind == "shared" for side in sides for span in side.spans)
        one, other = normalise_text(first), normalise_text(second)
        if one == other:
            assert unmarked, (first, second)
        elif one.replace(" ", "") != other.replace(" ", ""):
            assert not unmarked, (first, second)


@pytest.mark.parametrize(
    "settings", [{}, {"remove_variants": True}, {"ignore": ["图书馆"]}, {"method": "questions"}]
)
def test_what_decided_is_marked_apart_from_what_did_not(settings):
    changed = NOTICE.replace("根据", "按照").replace("10", "11")
    pair = compare(NOTICE, changed, threshold=0.6, **settings)
    (_, first), (_, second) = marked_pair(pair)
    assert (first.of_kind("differs"), second.of_kind("differs")) == (["10"], ["11"])
    assert (first.of_kind("harmless"), second.of_kind("harmless")) == (["根据"], ["按照"])


def test_a_difference_that_the_method_spells_otherwise_is_still_marked():
    stem = "用简便方法计算下面这道题，并且写出完整的计算过程：$$12+34%s$$"
    pair = compare(stem % "", stem % r"+67\times78", method="questions")
    assert pair.verdict.variant
    assert "67" in "".join(marked_pair(pair)[1][1].of_kind("differs"))


def test_a_minus_that_became_a_plus_is_marked_on_both_sides():
    stem = "已知x-y=3，化简下面的式子并且求出它的值：(x-y)(x%sy)"
    sides = marked_pair(compare(stem % "-", stem % "+", method="questions"))
    assert [body.of_kind("differs") for _, body in sides] == [["-"], ["+"]]


def test_a_title_is_marked_as_deciding_only_if_it_did():
    first = {"title": "夜间开放第12期", "text": NOTICE}
    by_title = {"title": "夜间开放第13期", "text": NOTICE.replace("根据", "按照")}
    title, body = marked_pair(compare(first, by_title))[1]
    assert (title.of_kind("differs"), body.of_kind("differs")) == (["13"], [])
    by_body = {"title": "夜间开放的第12期", "text": NOTICE.replace("10", "11")}
    title, body = marked_pair(compare(first, by_body))[1]
    assert (title.of_kind("differs"), body.of_kind("differs")) == ([], ["11"])


@pytest.mark.parametrize("name", ["overlap", "news", "questions", "verdicts"])
def test_every_case_has_a_known_reason_and_every_variant_a_mark(name):
    cases = [c for c in read_jsonl(CASES / f"{name}.jsonl") if c.get("method") != "semantic"]
    unmarked = []
    for case in cases:
        pair = compare(case["first"], case["second"], method=case.get("method", name))
        assert meaning(pair.reason), pair.reason
        marks = [part.of_kind("differs") for side in marked_pair(pair) for part in side]
        if pair.verdict.variant and pair.reason not in ("picture", "markup") and not any(marks):
            unmarked.append((case, pair.verdict))
    assert cases
    assert unmarked == []


def test_abridging_keeps_the_differences_and_counts_what_it_leaves_out():
    text = prose(7, 9000)
    _, marked = mark_differences(text, text[:3000] + "添" + text[3000:8000] + "加" + text[8000:])
    pieces = abridged(marked, 300)
    assert [piece.text for piece in pieces if piece.kind == "differs"] == ["添", "加"]
    shown = sum(len(piece.text) for piece in pieces if piece.kind != "omitted")
    cut = [piece.text.split()[0].replace(",", "") for piece in pieces if piece.kind == "omitted"]
    assert shown <= 300
    assert shown + sum(map(int, cut)) == len(marked.text)
