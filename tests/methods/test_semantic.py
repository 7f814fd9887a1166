"""The semantic method with the real model."""

import json
import re
from pathlib import Path

import pytest

from es_dedup import DedupIndex, compare, deduplicate
from es_dedup.errors import IndexMismatchError
from es_dedup.methods.semantic.encoder import load_encoder
from es_dedup.methods.semantic.options import DEFAULT_MODEL

EXAMPLES = Path(__file__).parents[2] / "examples" / "patents.jsonl"
PATENTS = {
    record["id"]: record for record in map(json.loads, EXAMPLES.read_text("utf-8").splitlines())
}
PLANTER = PATENTS["planter"]
KETTLE = "本装置通过温度传感器检测水温，当水温过高时自动切断电源，从而防止水壶干烧。"
BRIDGE = "青石镇新建的跨河大桥经过三年施工，本周正式向社会车辆开放。"


class Recording:
    """The real model, with a note of what it was asked."""

    def __init__(self, encoder, name=None):
        self.name, self._encoder, self.texts = name or encoder.name, encoder, []

    def encode(self, texts):
        self.texts += texts
        return self._encoder.encode(texts)


@pytest.fixture(scope="module")
def model():
    return load_encoder(DEFAULT_MODEL)


@pytest.fixture
def semantic(model):
    return {"method": "semantic", "semantic": {"encoder": Recording(model)}}


@pytest.mark.parametrize(
    ("reason", "first", "second"),
    [
        ("figures", "将混合物加热至80摄氏度并保温30分钟。", "将混合物加热至30摄氏度并保温80分钟。"),
        ("figures", "将混合物加热至80摄氏度并保温30分钟。", "将混合物加热至80华氏度并保温30分钟。"),
        ("figures", "将混合物加热至80摄氏度并保温30分钟。", "Heat the mixture to 80 degrees Celsius and hold it for 40 minutes."),
        ("figures", "样品在5℃的冰箱中保存，使用前取出摇匀。", "样品在-5℃的冰箱中保存，使用前取出摇匀。"),
        ("figures", "机架的两侧各装有一个用于检测物料位置的传感器。", "机架的两侧各装有三个用于检测物料位置的传感器。"),
        ("negation", f"{BRIDGE[:-1]}，大桥两侧设有独立的人行道和照明设施。", f"{BRIDGE[:-1]}，大桥两侧没有独立的人行道和照明设施。"),
        ("negation", "The coating, which is sprayed on the steel plate in the last step, is stable in sea water.", "The coating, which is sprayed on the steel plate in the last step, is unstable in sea water."),
        ("opposite", "控制器根据传感器测得的水温和水位提高加热管的功率。", "控制器根据传感器测得的水温和水位降低加热管的功率。"),
        ("names", "这家生产新能源汽车电池的公司计划在北京建设研发中心。", "这家生产新能源汽车电池的公司计划在上海建设研发中心。"),
        ("names", "该方法先对天线接收到的信号进行DCT变换，再滤除其中的高频噪声，最后估计信道的衰落。", "该方法先对天线接收到的信号进行DFT变换，再滤除其中的高频噪声，最后估计信道的衰落。"),
        ("wording", "将粉末加入反应釜，滴加盐酸并持续搅拌，过滤后烘干得到产物。", "将粉末加入反应釜，滴加硫酸并持续搅拌，过滤后烘干得到产物。"),
        ("word_order", "工作时，主动齿轮通过链条带动滚筒转动。", "工作时，滚筒通过链条带动主动齿轮转动。"),
        ("word_order", "比赛结束后，红队战胜蓝队，冠军奖杯由组委会保管。", "比赛结束后，蓝队战胜红队，冠军奖杯被组委会保管。"),
        ("word_order", "古老的石桥连接着河东的城区和港口。", "石桥连接着河东的城区和那座古老的港口。"),
        ("addition", KETTLE, KETTLE.replace("电源，", "电源，并且发出蜂鸣警报提醒用户，")),
        ("new_passage", PLANTER["abstract"] + PLANTER["claims"], PLANTER["abstract"] + "外壳上印有可以更换的装饰图案。" + PLANTER["claims"]),
    ],
)  # fmt: skip
def test_a_high_cosine_does_not_hide_a_change(semantic, reason, first, second):
    verdict = compare(first, second, threshold=0.5, **semantic).verdict  # removes from 0.75
    assert (verdict.duplicate, verdict.variant, verdict.reason) == (False, True, reason)
    assert verdict.details["difference"]["passage"] in second


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("将混合物加热至80摄氏度并保温30分钟。", "把混合物升温到80℃，并保温三十分钟。"),
        ("将混合物加热至80摄氏度并保温30分钟。", "Heat the mixture to 80 degrees Celsius and hold it for thirty minutes."),
        (KETTLE, KETTLE.replace("装置", "设备").replace("防止", "避免")),
        (KETTLE, "本装置通过温度传感器检测水温。当水温过高时自动切断电源。从而防止水壶干烧。"),
        (KETTLE + BRIDGE * 4 + "工作时，主动齿轮带动滚筒，使物料混合均匀。", KETTLE + BRIDGE * 4 + "工作时，滚筒被主动齿轮带动，使物料混合均匀。"),
        (KETTLE + BRIDGE, BRIDGE + KETTLE),
        ("他出生于南岭镇，四岁时随父母搬到东湾。", "他出生在南岭镇，四岁时随父母搬至东湾。"),
        ("青禾大桥在三月完工，在五月向社会车辆开放。", "青禾大桥于三月完工，并于五月向社会车辆开放。"),
        (KETTLE, "<p>本裝置通過溫度傳感器檢測水溫,當水溫過高時自動切\n斷電源,從而防止水壺干燒</p>"),
        (KETTLE + BRIDGE * 4 + "壳体由塑料和橡胶制成，表面印有防滑花纹。", KETTLE + BRIDGE * 4 + "壳体由橡胶和塑料制成，表面印有防滑花纹。"),
        (PLANTER, f"【权利要求书】{PLANTER['claims']}\n摘要：{PLANTER['abstract']}"),
        ("哪个牌子的空调比较好？", "请问什么牌子的空调好？"),
        ("怎么把阳台上的旧沙发搬走？", "如何搬走阳台的旧沙发"),
        ("鱼缸里的水为什么会发绿", "鱼缸的水为啥会发绿？"),
        ("怎么查公积金的缴存记录", "如何查询公积金缴存记录？"),
        (PLANTER, {"abstract": PLANTER["abstract"]}),
        (PLANTER, PLANTER["abstract"]),
        (PLANTER["abstract"] + PLANTER["claims"], PLANTER),
    ],
)  # fmt: skip
def test_the_same_meaning_is_a_duplicate(semantic, first, second):
    assert [pair.id for pair in deduplicate([first, second], **semantic).duplicates] in (
        ["1"],
        ["planter"],
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"abstract": PLANTER["abstract"]}, PLANTER),
        ({"abstract": KETTLE, "claims": BRIDGE}, {"abstract": BRIDGE, "claims": KETTLE}),
        ("谢谢", "多谢"),
        ("这款蓝牙耳机怎么用", "这款蓝牙耳机怎么样"),
        ("邻居家的猫怕狗吗？", "邻居家的狗怕猫吗？"),
        ("青禾学院的护理专业有专科吗", "青禾学院的护理专业是专科吗"),
        ("驾驶证扣满十二分就要重新考试吗", "驾驶证扣满十二分才要重新考试吗"),
        ("谢谢用西班牙语和葡萄牙语怎么说", "你好用西班牙语和葡萄牙语怎么说"),
        ("青禾医院的体检报告怎么打印", "青禾医院的体检报告在哪里打印"),
        ("中学生参加数学竞赛有什么好处", "学生参加数学竞赛有什么好处"),
        ("中短发的圆脸女生适合染什么颜色", "短发的圆脸女生适合染什么颜色"),
        ("这部电视剧里男主角的师父是谁", "这部电视剧里男主角是谁的师父"),
        ("青禾银行的理财产品有哪些风险", "青禾银行的哪些理财产品有风险"),
        ("What eats sea urchins in the Pacific?", "What do sea urchins eat in the Pacific?"),
        ("青禾大桥将在明年春天向社会车辆开放。", "青禾大桥在明年春天向社会车辆开放。"),
        ("青禾学校是一所位于南岭镇郊区的高中。", "青禾学校是一所位于南岭镇郊区的中学。"),
        (
            "青禾图书馆今年向社区捐赠了一本珍贵的地方志。",
            "青禾图书馆今年向社区捐赠了几本珍贵的地方志。",
        ),
        ("去年春天，他和父亲从南岭镇搬到了东湾。", "去年春天，他父亲从南岭镇搬到了东湾。"),
        ("这家公司长期在南岭镇提供货运服务。", "这家公司长期为南岭镇提供货运服务。"),
        ("他出生在青禾省南岭。", "他出生在南岭省青禾。"),
        ("爷爷的哥哥应该叫什么", "哥哥的爷爷应该叫什么"),
        ("他出生在南岭镇，四岁时随父母搬到了东湾。", "他出生在东湾，四岁时随父母搬到了南岭镇。"),
        ("改用铝制外壳会减少成本和提高散热效率。", "换成铝制的外壳将增加成本并降低散热效率。"),
        ("ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎠᏕᎶᏆᏍᏗ", "ᎣᏏᏲ ᏙᎯᏧ ᎣᏍᏓ"),  # a script that the model lacks
        ("……", "……"),
    ],
)
def test_these_are_both_kept(semantic, first, second):
    assert not compare(first, second, **semantic).verdict.duplicate


@pytest.mark.parametrize(
    ("first", "second", "reason", "words"),
    [
        ("请问阳台上的绿萝冬天应该怎么浇水呢", "阳台上的绿萝冬天怎么施肥", "wording", ("施肥", "浇水")),
        ("这台洗衣机的滚筒怎么清洗", "这台迷你洗衣机的滚筒怎么清洗", "wording", ("迷你", "")),
        ("青禾小区左侧的停车场几点关门", "青禾小区右侧的停车场几点关门", "opposite", ("右侧", "左侧")),
        ("怎样把表格转成图片", "怎样把图片转成表格", "word_order", ("图片", "表格")),
        ("How do I clean a cast iron pan?", "How do I clean a rusty cast iron pan?", "wording", ("rusty", "")),
    ],
)  # fmt: skip
def test_a_short_question_stays_for_its_costliest_edit(semantic, first, second, reason, words):
    verdict = compare(first, second, threshold=0.3, **semantic).verdict
    found = verdict.details["difference"]
    assert (verdict.reason, (found["words"], found["matched_words"])) == (reason, words)


def test_text_past_the_window_counts_without_any_punctuation(semantic):
    opening = re.sub(r"\W", "", (PLANTER["abstract"] + PLANTER["claims"]) * 6)
    assert not compare(opening + KETTLE, opening + BRIDGE, **semantic).verdict.duplicate


def test_the_examples(semantic):
    result = deduplicate(PATENTS.values(), **semantic)
    assert {pair.id: pair.duplicate_of for pair in result.duplicates} == {
        "planter-reworded": "planter",
        "planter-english": "planter",
        "helmet-reworded": "helmet",
    }
    assert [(pair.id, pair.reason) for pair in result.variants] == [("planter-90s", "figures")]
    texts = semantic["semantic"]["encoder"].texts
    assert len(texts) == len(set(texts))


def test_a_query_shows_sections_cosines_and_passages(client, index_name, semantic):
    index = DedupIndex(client, index_name, **semantic)
    index.add(
        [PLANTER, PATENTS["helmet"], PATENTS["drying-rack"], {"id": "bridge", "text": BRIDGE}]
    )

    (match,) = index.query({"abstract": PATENTS["planter-reworded"]["abstract"], "claims": KETTLE})
    assert (match.id, match.duplicate, match.verdict.reason) == ("planter", False, "section")
    (section,) = match.verdict.details["sections"]
    assert (section["tag"], section["cosine"]) == ("abstract", round(match.score, 4))
    assert section["passage"] in PATENTS["planter-reworded"]["abstract"]
    assert section["matched_passage"] in PLANTER["abstract"]

    (match,) = index.query(
        "自行车头盔的背面有转弯指示灯，骑车的人按一下车把上的开关，后面的车就知道他要拐弯。"
    )
    assert match.id == "helmet"


def test_an_index_lends_its_vectors_and_refuses_another_model(client, index_name, semantic, model):
    DedupIndex(client, index_name, **semantic).add([PLANTER])

    later = Recording(model)
    index = DedupIndex(client, index_name, semantic={"encoder": later})
    index.add([PLANTER, PATENTS["planter-lamp"]])
    index.query_id("planter")
    index.regroup()
    assert later.texts == [PATENTS["planter-lamp"]["claims"]]

    with pytest.raises(IndexMismatchError, match="model"):
        DedupIndex(client, index_name, semantic={"encoder": Recording(model, "other")}).query(
            KETTLE
        )
