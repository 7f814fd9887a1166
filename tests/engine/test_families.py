"""A copy finds its own keeper among many that are nearly the same, on both stores."""

import random

import pytest

from benchmarks import planting
from es_dedup import DedupIndex, deduplicate
from tests.corpus import article, sentence
from tests.helpers import keepers_of, stored_duplicates

STORY = article("family", paragraphs=6)
NOTICE = (
    "关于{0}号地块的公告：经有关部门批准，该地块将于近期公开挂牌出让，面积{1}平方米，起始价{2}万元。"
    "凡符合条件的单位和个人均可在规定时间内提交申请，并按要求缴纳保证金。挂牌文件可到服务大厅领取，"
    "具体要求以文件为准。竞得人应当在成交后按时签订合同，逾期不签的视为放弃，保证金不予退还。"
)


def versions(count):
    return [
        {"id": f"v{n}", "text": f"{STORY[:300]}目前已有{n + 11}人获救。{STORY[300:]}"}
        for n in range(count)
    ]


def reposts(sources, count, seed=0):
    rng, kinds = random.Random(seed), [planting.wrapped, planting.html, planting.repunctuated]
    return [
        {"id": f"r{n}", "text": kinds[n % 3](source["text"], rng), "of": source["id"]}
        for n in range(count)
        for source in [rng.choice(sources)]
    ]


@pytest.fixture(params=["memory", "opensearch"])
def removed(request):
    """Runs the keepers, and then the copies, through one store."""

    def run(keepers, copies, **settings):
        if request.param == "memory":
            return keepers_of(deduplicate(keepers + copies, **settings))
        client, name = map(request.getfixturevalue, ("client", "index_name"))
        index = DedupIndex(client, name, **settings)
        return keepers_of(index.add(keepers)) | keepers_of(index.add(copies))

    return run


@pytest.mark.parametrize("method", ["overlap", "news"])
def test_400_reposts_of_40_versions_find_their_own(removed, method):
    copies = reposts(versions(40), 400)
    assert removed(versions(40), copies, method=method) == {c["id"]: c["of"] for c in copies}


def test_forwarded_copies_are_found_among_5000_notices(removed):
    rng = random.Random(1)
    notices = [
        {"id": f"n{n}", "text": NOTICE.format(n, rng.randrange(9999), rng.randrange(999))}
        for n in range(5000)
    ]
    copies = reposts(notices, 40)
    assert removed(notices, copies) == {c["id"]: c["of"] for c in copies}


def test_one_stem_with_many_pictures(removed):
    stems = [
        {"id": f"p{n}", "text": f'如图，求阴影部分的面积，并写出计算过程。<img src="{n}.png">'}
        for n in range(20)
    ]
    copies = [stem | {"id": f"copy of {stem['id']}"} for stem in stems]
    assert removed(stems, copies) == {f"copy of p{n}": f"p{n}" for n in range(20)}


def revisions():
    """A page that gains a sentence, changes a figure, or is saved again under a new byline."""
    rng, text, count, records = random.Random(2), STORY, 10, []
    for n in range(60):
        text += sentence(rng) * (n % 6 == 1)
        count += n % 6 == 3
        records.append({"id": f"{n:02}", "text": planting.wrapped(f"共有{count}条。{text}", rng)})
    return records


@pytest.mark.parametrize("size", [1, 7, 60])
def test_verdicts_depend_on_neither_batches_nor_regroup(client, index_name, size):
    records, index = revisions(), DedupIndex(client, index_name)
    expected = keepers_of(deduplicate(records))
    assert len(expected) == 39  # all but the first, and the 20 that changed
    for start in range(0, len(records), size):
        index.add(records[start : start + size])
    assert stored_duplicates(client, index_name) == expected
    index.regroup()
    assert stored_duplicates(client, index_name) == expected


def test_variants_are_listed_and_can_be_removed(removed):
    first, *others = versions(4)
    result = deduplicate([first, *others])
    assert [(pair.id, pair.reason) for pair in result.variants] == [
        (other["id"], "figures") for other in others
    ]
    assert removed([first], others, remove_variants=True) == {o["id"]: "v0" for o in others}
