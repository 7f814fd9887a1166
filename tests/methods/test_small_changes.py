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
        (DEAL.format("it", "rose Monday"), DEAL.format("it", "rose Friday").upper(), "wording"),
        (DEAL.format("it", "rose Monday"), DEAL.format("it", "rose today").upper(), "day"),
        (DEAL.format("Oakline", "rose"), DEAL.format("Oakline", "grew"), True),
        (f"本报记者 王小明 \n{notice()}{LONG}", f"本报记者 李华 \n{notice()}{LONG}", True),
        (f"{DEAL.format('it', 'rose')}\n Reuter", f"{DEAL.format('it', 'rose')}\n More", True),
    ],
)
def test_a_replaced_word(first, second, expected, method):
    assert outcome(first, second, method) == expected


def test_the_verdict_names_the_words_and_their_places():
    kept, text = f"<p>{notice()}</p>", notice(how="降低")
    [found] = compare(kept, text).verdict.details["differences"]
    assert (found["text"], found["keeper"], found["harmless"]) == ("降低", "提高", False)
    assert (text[slice(*found["at"])], kept[slice(*found["keeper_at"])]) == ("降低", "提高")


def test_an_opposite_tells_among_many_slips():
    edited = planting.edited(LONG, random.Random(1))
    assert outcome(notice() + LONG, notice() + edited) is True
    assert outcome(notice() + LONG, notice(how="降低") + edited) == "opposite"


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
    assert outcome(question, shape(STEM.format("含盐")), method) == "subject"
    assert outcome(question, shape("3. " + STEM.format("含糖")), method) is True


def test_signs_and_units_of_a_problem_count():
    problem = PROBLEM.format("+", "升")
    assert outcome(problem, PROBLEM.format("-", "升")) == "sign"
    assert outcome(problem, PROBLEM.format("+", "吨")) is not True


STORY = article("story", paragraphs=8)
PRICE = "这款相机在城东的几家店里都有现货，机身轻巧，对焦也快，适合带着旅行。{}"
REVIEW = (
    "{0}的新店上周在河边开业，门面不大。{0}的招牌菜是清蒸鱼，分量很足。店里只有六张桌子，"
    "周末需要提前订位。老板说食材每天清早从码头运来，卖完就关门，所以晚去的客人常常扑空。"
    "{0}还打算在夏天添一排露天座位，让客人一边吃饭一边看船。附近有两个停车场，步行都不到五分钟。"
)


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(
            REVIEW.format("渔人小馆"), REVIEW.format("江风饭庄"), id="one name throughout"
        ),
        pytest.param(
            {"title": "轻巧相机到货 售价3200元", "text": STORY},
            {"title": "轻巧相机降价 只要2850元", "text": STORY},
            id="another price in the title of a long text",
        ),
        pytest.param(
            {"title": "主队本轮得分一览", "text": "本轮比赛已经全部结束，各队的数据如下："},
            {"title": "主队本轮犯规一览", "text": "本轮比赛已经全部结束，各队的数据如下："},
            id="a line that introduces a table",
        ),
        pytest.param(
            f"{STORY}主队最终以2:0获胜。", f"{STORY}主队最终以0:2获胜。", id="a score turned round"
        ),
        pytest.param(
            PRICE.format("店里另有3款镜头，保修1年。") + STORY,
            PRICE.format("店里另有3款镜头，整机保修期长达3年。") + STORY,
            id="a small number that the keeper has with another unit",
        ),
    ],
)
def test_a_filled_template_stays(first, second, method):
    verdict = compare(first, second, method=method).verdict
    assert not verdict.duplicate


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
