"""Corpora of other sizes and shapes, made from the one given."""

import random
import re
from collections.abc import Iterator
from itertools import islice

from benchmarks.planting import Record, plant, wrapped

_FAMILY_NAMES, _GIVEN_NAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗",
    "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平刚桂英华",
)
_CAUSES = ["民间借贷", "买卖合同", "离婚", "金融借款合同", "劳务合同", "房屋租赁合同"]
_NOTICE = (
    "{0}：本院受理原告{1}诉你{2}纠纷一案，案号为（{3}）临{4}民初{5}号。因你下落不明，现依法向你公告"
    "送达起诉状副本、应诉通知书、举证通知书及开庭传票。自公告之日起经过三十日，即视为送达。提出答辩状"
    "和举证的期限均为公告期满后十五日内。本案定于{6}月{7}日上午九时在本院第{8}审判庭公开开庭审理，"
    "逾期不到庭的，本院将依法缺席裁判。你可以委托诉讼代理人参加诉讼，并应当提交授权委托书。当事人对"
    "自己提出的主张有责任提供证据，逾期提供的，应当承担相应的法律后果。如对管辖权有异议，应当在提交答"
    "辩状期间提出。"
)
_GOODS = [
    "保温杯",
    "双肩包",
    "折叠椅",
    "台灯",
    "收纳箱",
    "电水壶",
    "跑步鞋",
    "雨伞",
    "砧板",
    "靠枕",
]
_LISTING = "新款家用{0}，型号{1}，{2}色，长{3}厘米，宽{4}厘米，售价{5}元。{6}"
_PROMISES = [
    "本店商品均为正品，支持七天无理由退换，下单后四十八小时内发货，偏远地区请先联系客服。",
    "厂家直销，全国包邮，一年内出现质量问题免费换新，因显示器不同可能略有色差，请以实物为准。",
    "收藏店铺可领取优惠券，满两件再打九折，尺寸为手工测量，存在少量误差属于正常现象。",
]


def with_reposts(records: list[Record], count: int | None = None) -> list[Record]:
    """The records, then reposts of 2% of them."""
    return records + plant(records, max(len(records) // 50, 7) if count is None else count)


def grown(records: list[Record], times: int) -> Iterator[Record]:
    """The records, then distinct ones of the same lengths, with as large a share of reposts.

    New texts are patched together from runs of 3 to 9 characters of the real ones, so they share
    words and stock phrases with them, as more news would.
    """
    yield from records
    rng = random.Random(0)
    pool = "".join(record["text"] for record in rng.sample(records, min(len(records), 20_000)))

    def text(length: int) -> str:
        starts = rng.choices(range(len(pool)), k=length // 6 + 1)
        return "".join([pool[start : start + 3 + start % 7] for start in starts])

    for turn in range(1, times):
        count = len(records) * 3 // 100
        made = [
            {**record, "id": f"{turn}-{record['id']}", "text": text(len(record["text"]))}
            for record in records[count:]
        ]
        yield from made
        yield from ({**each, "id": f"{turn}-{each['id']}"} for each in plant(made, count, turn))


def shapes(records: list[Record]) -> dict[str, list[Record]]:
    """About the same amount of text, in shapes that stress different steps."""
    lines = (line.strip() for record in records for line in re.split(r"。|\.\s", record["text"]))
    half = records[: len(records) // 2]
    return {
        "as given": records,
        "short texts": [{"id": n, "text": line} for n, line in enumerate(filter(None, lines))],
        "long documents": [
            {"id": n, "text": "\n".join(record["text"] for record in records[n : n + 100])}
            for n in range(0, len(records), 100)
        ],
        "half duplicates": with_reposts(half, len(half)),
    }


def paragraphs(records: list[Record], count: int = 200_000) -> list[Record]:
    """The first articles' lines of 20 characters or more, with the repeats that they have."""
    lines = (line.strip() for record in records for line in record["text"].splitlines())
    long = islice((line for line in lines if len(line) >= 20), count)
    return [{"id": str(number), "text": line} for number, line in enumerate(long)]


def notices(count: int = 20_000) -> list[Record]:
    """Court notices from one form, which differ in names, numbers and dates. 2% are reposts."""
    rng = random.Random(0)

    def name() -> str:
        return rng.choice(_FAMILY_NAMES) + "".join(rng.choices(_GIVEN_NAMES, k=2))

    def notice() -> str:
        return _NOTICE.format(
            *(name(), name(), rng.choice(_CAUSES), rng.randrange(2019, 2025)),
            *(rng.randrange(100, 999), rng.randrange(1, 30_000), rng.randrange(1, 13)),
            *(rng.randrange(1, 29), rng.randrange(1, 20)),
        )

    return _with_copies([notice() for _ in range(count - count // 50)], count, rng)


def listings(count: int = 50_000) -> list[Record]:
    """Product listings from a few shops' forms. 2% are reposts."""
    rng = random.Random(0)

    def listing() -> str:
        goods, colour = rng.choice(_GOODS), rng.choice("黑白灰红蓝绿粉棕")
        model = f"{rng.choice('ABCKMX')}{rng.randrange(100, 9999)}"
        sizes = rng.randrange(10, 99), rng.randrange(10, 99), rng.randrange(19, 2000)
        return _LISTING.format(goods, model, colour, *sizes, rng.choice(_PROMISES))

    return _with_copies([listing() for _ in range(count - count // 50)], count, rng)


def _with_copies(texts: list[str], count: int, rng: random.Random) -> list[Record]:
    records = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    return records + [
        {
            "id": f"r{n}",
            "text": wrapped(each["text"], rng),
            "repost_of": each["id"],
            "kind": "wrapped",
        }
        for n, each in enumerate(rng.sample(records, count - len(records)))
    ]
