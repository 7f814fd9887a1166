"""For each method, a pair of documents for each of its settings to act on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.corpus import article

WORDS = Path(__file__).parent / "cases" / "words"


@dataclass(eq=False)
class Corpus:
    base: dict  # the settings that all its runs have
    pairs: list
    usual: set  # the documents that go with those alone
    effects: list  # a setting, and the documents that go only with it, or only without

    def __post_init__(self):
        self.firsts, self.seconds = map(list, zip(*self.pairs, strict=True))
        self.records = self.firsts + self.seconds


FOOTER = "\n欢迎转发本文，更多内容请关注临溪日报客户端，版权所有，未经许可不得转载。"


def pair(name, first=None, second=None):
    """`{}` in a text stands for the pair's own article."""
    records = []
    for side, own in (("a", first or {}), ("b", second or {})):
        usual = {"text": "{}", "site": "日报", "date": "2024-03-10", "image": "same.png"}
        record = {"id": f"{name}-{side}", "serial": f"{name}.{side}", **usual, **own}
        record |= {"draft": own.get("draft", record["text"]), "banner": own.get("banner", "简讯")}
        records.append({key: value.format(article(name, 3)) for key, value in record.items()})
    return tuple(records)


OPENING = "市民政局今天通报，全市共有120个服务站。{}"
PAIRS = [
    pair("equal"),
    pair("credited", None, {"text": "{}（记者 林小溪 通讯员 周远山）"}),
    pair("edited", {"text": "根据安排，{}"}, {"text": "按照安排，{}"}),
    pair("worded", {"text": "傍晚城里停电，{}"}, {"text": "傍晚城里疑似停电，{}"}),
    pair("grown", None, {"text": "{}\n" + article("sequel", 3)}),
    pair("figure", {"text": OPENING}, {"text": OPENING.replace("120", "350")}),
    pair("earlier", None, {"date": "2024-03-09"}),
    pair("late", None, {"date": "2024-06-01"}),
    pair("site", None, {"site": "晚报"}),
    pair("ticket", *({"text": f"本单编号T{n}，请妥善保存。{{}}"} for n in (4711, 9052))),
    pair("image", None, {"image": "other.png"}),
    pair("draft", {"draft": "{}" + FOOTER}, {"text": article("rewritten"), "draft": "{}" + FOOTER}),
    pair("banner", {"banner": "第3期开奖公告"}, {"banner": "第8期开奖公告"}),
]

STOP_WORDS = {"stop_words": [str(WORDS / "prose_stop_words.txt")]}
USUAL = {"equal-b", "credited-b", "edited-b", "earlier-b", "late-b", "site-b", "banner-b"}
EFFECTS = [
    ({"method": "exact"}, {"credited-b", "edited-b"}),
    ({"threshold": 0.999}, {"edited-b"}),
    ({"remove_variants": True}, {"figure-b", "ticket-b", "worded-b"}),
    ({"keep": "longest"}, {"grown-a", "credited-a", "credited-b"}),
    ({"keep": "earliest:date"}, {"earlier-a", "earlier-b"}),
    ({"keep": "site=晚报,日报"}, {"site-a", "site-b"}),
    ({"same": ["site"]}, {"site-b"}),
    ({"within": 7}, {"late-b"}),
    ({"ignore": ["T[0-9]+"]}, {"ticket-b"}),
    ({"ignore_fields": ["image"]}, {"image-b"}),
    ({"text_field": "draft"}, {"draft-b"}),
    ({"title_field": "banner"}, {"banner-b"}),
    ({"id_field": "serial"}, set()),
    ({"workers": 1}, set()),
    ({"overlap": STOP_WORDS}, {"worded-b"}),
    ({"method": "news", "news": STOP_WORDS}, {"worded-b"}),
]


PROSE = Corpus({}, PAIRS, USUAL, EFFECTS)


def question(name, text, change=("", ""), subject="数学", **second):
    """The second has the `change` in its text, and further values of its own."""
    usual = {"subject": subject, "course": subject, "options": "甲地|乙地", "picks": "甲地|乙地", "priority": "1", "weight": "1", "answer": "A", "key": "A"}  # fmt: skip
    return (
        {"id": f"{name}-a", "text": text, **usual},
        {"id": f"{name}-b", "text": text.replace(*change), **usual, **second},
    )


RENAMED = "小明", "李华"
QUESTIONS = Corpus(
    {"method": "questions"},
    [
        question("weight", "我国古代最早的一部诗歌总集最初编成于哪个地方？", subject="历史", weight="2", key="B"),
        question("picks", "长江和黄河共同发源的那片高原位于哪个地方？", subject="地理", picks="丙地|丁地"),
        question("course", "小明有12个苹果，吃掉5个以后又买来8个，现在一共有多少个苹果？", RENAMED, course="物理"),
        question("physics", "小明用30牛的力把木箱沿水平地面推动了4米，推力做了多少功？", RENAMED, "物理"),
        question("unnamed", "小明每分钟走70米，从家到学校要走15分钟，这段路有多远？", RENAMED, ""),
        question("extreme", "已知两个正整数的和是26，求这两个正整数乘积的最大值。", ("最大", "最小")),
        question("synonym", "隋唐时期的漕运制度对沿岸城市商业的发展产生了什么影响？", ("漕运制度", "河运办法"), "历史"),
        question("stop", "绿色植物进行光合作用的主要场所在细胞的什么部位？", ("绿色", "众所周知绿色"), "生物"),
        question("mapped", "明朝郑和率领船队七次远航最远到达了什么地方？", ("朝", "※"), "历史"),
        question("names", "商店运来48个陀螺，平均装在6个盒子里，每个盒子装几个？", ("陀螺", "毽子")),
    ],
    {"weight-b", "picks-b", "course-b"},
    [
        ({"priority_field": "weight"}, {"weight-a", "weight-b"}),
        ({"options_field": "picks"}, {"picks-b"}),
        ({"subject_field": "course"}, {"course-b"}),
        ({"subject": "数学"}, {"unnamed-b"}),
        ({"questions": {"mathematics": ["physics"]}}, {"course-b", "physics-b"}),
        ({"questions": {"mathematics_rule": "numbers"}}, {"extreme-b", "names-b"}),
        ({"questions": {"synonyms": [str(WORDS / "synonyms.txt")]}}, {"synonym-b"}),
        ({"questions": {"stop_words": [str(WORDS / "stop_words.txt")]}}, {"stop-b"}),
        ({"questions": {"mappings": [str(WORDS / "mappings.txt")]}}, {"mapped-b"}),
        ({"questions": {"names": [str(WORDS / "names.txt")]}}, {"names-b"}),
        ({"questions": {"nearest": 1, "distance": 4, "number_weight": 40}}, set()),
    ],
)  # fmt: skip

# A sentence, its translation, and their cosine.
TRANSLATIONS = {
    "close": ("头盔背面装有转弯指示灯，由车把上的开关控制。", "The helmet has turn lights on its back, worked by a switch on the handlebar.", 0.98),
    "fair": ("花盆底部设有蓄水槽，通过棉绳向土壤供水。", "The pot has a tank in its base that waters the soil through a cotton wick.", 0.93),
    "loose": ("雨伞的手柄里藏有照明灯，方便夜间行走。", "The umbrella hides a lamp in its handle for walking at night.", 0.86),
    "fix": ("书架的隔板可以沿滑轨移动，适应各种图书。", "The shelves slide along rails to suit books of any size.", 0.98),
    "abstract": ("水杯的盖子带有温度显示屏，提醒用户小心烫伤。", "The lid of the cup shows its temperature to warn the user of scalding.", 0.98),
}  # fmt: skip


class Translator:
    """A model that knows those sentences. Any other text means something of its own."""

    name = "translator"

    def encode(self, texts):
        return [self._vector(text.strip().lower()) for text in texts]

    def _vector(self, text):
        for chinese, english, cosine in TRANSLATIONS.values():
            if text[:20] == english[:20].lower():
                return cosine * direction(chinese[:6]) + (1 - cosine**2) ** 0.5 * direction(text)
        return direction(text[:6])


def direction(text):
    vector = np.random.default_rng(list(text.encode())).normal(size=4096)
    return vector / np.linalg.norm(vector)


def translated(name):
    """The pairs `fix` and `abstract` differ in the field of that name."""
    return tuple(
        {"id": f"{name}-{side}", "text": text, "fix": "", "abstract": ""}
        | ({name: article(name + side, 1)} if name in ("fix", "abstract") else {})
        for side, text in zip("ab", TRANSLATIONS[name], strict=False)
    )


SEMANTIC = Corpus(
    {"method": "semantic"},
    list(map(translated, TRANSLATIONS)),
    {"close-b", "fair-b", "fix-b"},
    [
        ({"threshold": 0.92}, {"fair-b"}),
        ({"semantic": {"removal_threshold": 0.82}}, {"loose-b"}),
        ({"semantic": {"tags": {"solution": ["fix"]}}}, {"fix-b"}),
        ({"semantic": {"tags": {"abstract": []}}}, {"abstract-b"}),
        ({"semantic": {"passage_bytes": 32}}, {"close-b", "fair-b", "fix-b"}),
        ({"semantic": {"screen_tags": ["text"], "screen_threshold": 0.5, "list_size": 3, "max_results": 1, "threads": 1}}, set()),
    ],
)  # fmt: skip
CORPORA = [PROSE, QUESTIONS, SEMANTIC]
