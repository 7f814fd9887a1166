"""Close copies that one word turns into another document, under the methods for prose."""

import json
import random
from pathlib import Path

import pytest

from benchmarks import planting
from es_dedup import DedupIndex, compare, deduplicate
from tests.corpus import article
from tests.helpers import keepers_of

NOTICE = (
    "{who}今天上午发布通知，沿江步道的改造工程将在雨季结束后开始，施工期间部分路段的限速会{how}，"
    "请往来车辆留意现场的指示牌。靠近{where}的停车场照常开放，附近商户的营业时间不受影响。"
)
FILLED = {"who": "市政部门", "how": "提高", "where": "码头北侧"}
DEAL = (
    "The mill said it has agreed to sell its packaging unit to {} for an undisclosed sum. The unit "
    "makes cartons for dairies and bakeries across the region, and its sales {} during the winter, "
    "when several customers moved their orders from glass bottles to paper."
)
LONG = article("long", paragraphs=6)
STEM = "在保持其他条件都不变的实验里，把同一株幼苗连续多日放在窗台上培养，测得叶片{}的时段是"
OPTIONS = ["清晨太阳升起之前", "中午光照强烈之时", "傍晚太阳落山之后", "深夜气温下降之时"]
INLINE = "".join(f"{label}{option}" for label, option in zip("ABCD", OPTIONS, strict=True))
PROBLEM = "一个水池同时装有进水管和排水管，工人把两根水管一起打开，池中水量按y=px{}q变化，经过20分钟还剩多少{}？"


def notice(**changes):
    return NOTICE.format(**FILLED | changes)


def outcome(first, second, method="overlap"):
    verdict = compare(first, second, method=method).verdict
    return verdict.duplicate or verdict.reason


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (notice(), notice(how="降低"), "opposite"),
        (notice(), notice(where="码头南侧"), "opposite"),
        (notice() + LONG, notice(how="降低") + LONG, "opposite"),
        (notice(who="南京"), notice(who="杭州"), "names"),
        (DEAL.format("Oakline", "rose"), DEAL.format("Ashline", "rose"), "names"),
        (DEAL.format("Oakline", "rose"), DEAL.format("Oakline", "fell"), "opposite"),
        (DEAL.format("it", "rose fast") * 2, DEAL.format("it", "fell back") * 2, "opposite"),
        (f"房东起诉租户。{LONG}", f"租户起诉房东。{LONG}", "word_order"),
        (
            notice(who="南京", where="杭州") + LONG,
            notice(who="杭州", where="南京") + LONG,
            "word_order",
        ),
        (notice(), notice(how="提升"), True),
        (DEAL.format("it", "rose Monday"), DEAL.format("it", "rose Friday").upper(), "names"),
        (DEAL.format("it", "rose Monday"), DEAL.format("it", "rose today").upper(), True),
        (DEAL.format("Oakline", "rose"), DEAL.format("Oakline", "grew"), True),
        (f"本报记者 王小明 \n{notice()}{LONG}", f"本报记者 李华 \n{notice()}{LONG}", True),
        (f"{DEAL.format('it', 'rose')}\n Reuter", f"{DEAL.format('it', 'rose')}\n More", True),
    ],
)
def test_a_replaced_word(first, second, expected, method):
    assert outcome(first, second, method) == expected


def test_the_verdict_names_the_words():
    assert compare(notice(), notice(how="降低")).verdict.details["words"] == ["降低", "提高"]


def test_among_many_slips_a_replaced_word_is_one_more():
    edited = notice(how="降低") + planting.edited(LONG, random.Random(1))
    assert outcome(notice() + LONG, edited) is True


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize(
    "shape",
    [
        lambda stem: {"text": stem, "options": OPTIONS},
        lambda stem: {"text": stem + "，".join(OPTIONS), "answer": "", "title": "练习"},
        lambda stem: f"{stem}（  ）{'，'.join(OPTIONS)}",
        lambda stem: f"{stem}____，{'，'.join(OPTIONS)}",
        lambda stem: stem + INLINE,
    ],
    ids=["options", "answer", "brackets", "underline", "inline options"],
)
def test_a_question_with_another_word_stays_and_its_copy_goes(shape, method):
    question = shape(STEM.format("含糖"))
    assert outcome(question, shape(STEM.format("含盐")), method) == "question"
    assert outcome(question, shape("3. " + STEM.format("含糖")), method) is True


def test_signs_and_units_of_a_problem_count():
    problem = PROBLEM.format("+", "升")
    assert compare(problem, PROBLEM.format("-", "升")).verdict.details == {"rule": "formula"}
    assert outcome(problem, PROBLEM.format("+", "吨")) == "question"


def test_an_article_that_asks_a_question_is_prose():
    first, second = (
        {"title": "阳台上的实验", "text": STEM.format(word) + INLINE} for word in ("含糖", "含盐")
    )
    assert outcome(first, second) is True


@pytest.mark.parametrize("opening", ["请先完成以下步骤。", "路面的结合材料已经更换。"])
def test_words_of_an_exam_do_not_make_prose_a_question(opening):
    steps = opening + notice()
    assert outcome(steps, f"{steps}谢谢配合。") is True


def test_a_field_named_options_may_hold_anything():
    record = {"text": LONG, "options": {"a": {"b": {"c": {"d": {"e": ["red"]}}}}}}
    assert outcome(record, record | {"text": LONG + "。"}) is True


def test_the_default_method_removes_no_case_that_questions_must_keep():
    lines = (
        (Path(__file__).parents[1] / "cases" / "questions.jsonl").read_text("utf-8").splitlines()
    )
    distinct = [case for case in map(json.loads, lines) if not case["duplicate"]]
    assert len(distinct) > 10
    assert [c["why"] for c in distinct if outcome(c["first"], c["second"]) is True] == []


def test_both_stores_keep_them(client, index_name):
    texts = [STEM.format(word) + INLINE for word in ("含糖", "含盐")] + [
        notice(),
        notice(how="降低"),
    ]
    records = [{"id": f"r{n}", "text": text} for n, text in enumerate(texts)]
    copies = [{"id": f"c{n}", "text": f"<p>{text}</p>"} for n, text in enumerate(texts)]
    expected = {f"c{n}": f"r{n}" for n in range(len(texts))}
    assert keepers_of(deduplicate(records + copies)) == expected
    index = DedupIndex(client, index_name)
    added = [keepers_of(index.add([record])) for record in records + copies]
    assert {name: keeper for each in added for name, keeper in each.items()} == expected
