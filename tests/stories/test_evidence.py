"""The counts behind the story verdict, against a plain reading of the same texts."""

import random

import numpy as np
import pytest

from es_dedup.judging import versions
from es_dedup.judging.evidence import Evidence
from es_dedup.judging.tally import SLOTS, units_of


def drawn(rng):
    """Two titled texts, of so few characters that they share much by chance."""

    def words(most):
        return "".join(rng.choices("山水火木金土", k=rng.randint(0, most)))

    passage = words(200)
    return tuple((words(8), words(30) + passage + words(30)) for _ in range(2))


def runs(text, size):
    return [text[at : at + size] for at in range(len(text) - size + 1)]


def plainly(own, other):
    (title, text), held = own, set(runs(other[1], 4))
    shared = {at + n for at, run in enumerate(runs(text, 4)) if run in held for n in range(4)}
    couples = {*runs(other[0], 2), *runs(other[1], 2)}
    return {
        "shared": len(shared - {len(text) - 1}),
        "own above": (sorted(shared)[(len(shared) - 1) // 2] - (len(shared) - 1) // 2)
        if shared
        else 0,
        "passages": sum(at + 1 not in shared for at in shared),
        "new words": sum(each not in "".join(other) for each in text),
        "new couples": sum(each not in couples for each in runs(title, 2) + runs(text, 2)),
        "title's words in the other's": (sum(e in other[0] for e in title) + 0.5)
        / (len(title) + 1),
    }


def test_counts_are_those_of_a_plain_reading():
    rng = random.Random(1)
    pairs = [drawn(rng) for _ in range(200)] + [(("", ""), ("", ""))]
    evidence = Evidence.of(pairs)
    for row, (own, other) in enumerate(pairs):
        for (name, a), b in zip(
            plainly(own, other).items(), plainly(other, own).values(), strict=True
        ):
            found = evidence.less(name)[row], evidence.greater(name)[row]
            assert found == pytest.approx(sorted((a, b))), name


def test_each_word_is_listed_once_by_where_it_stands():
    lead = "山水火木" * 32 + "金土"
    evidence = Evidence.of([(("天", f"{lead}云"), ("天地", "山水火木雨雨"))])
    lists = "天地", "山水火木金土雨", "金土雨", "山水火木金土雨云"
    slots = (n * SLOTS + units_of([each]).codes % SLOTS for n, each in enumerate(lists))
    assert sorted(evidence.words) == sorted(np.concatenate(list(slots)))


def test_a_margin_depends_on_neither_order_nor_batch():
    rng = random.Random(2)
    pairs = [drawn(rng) for _ in range(50)]

    def margins(some):
        return versions.fitted().margins(Evidence.of(some), np.ones(len(some), bool)).tolist()

    assert margins(pairs) == [margins([pair[::-1]])[0] for pair in pairs]


@pytest.mark.parametrize(
    ("text", "other", "are_alike"),
    [
        ("05月03日", "5月3日", True),
        ("Exporters raised 1,250 tonnes", "exported raises 1250 tonne", True),
        ("3.5元", "35元", False),
        ("1234567", "1234568", False),
        ("100", "10", False),
    ],
)
def test_units_are_stems_and_whole_figures(text, other, are_alike):
    assert (units_of([text]).codes.tolist() == units_of([other]).codes.tolist()) == are_alike


def test_a_figure_has_a_rival_only_in_its_own_place():
    first = ("", "本期销量为120万元，头奖3注，5月2日开奖")
    others = "本期销量为135万元，头奖3注，5月9日开奖", "本期销量为120万元，另有二等奖8个"
    evidence = Evidence.of([(first, ("", each)) for each in others])
    assert evidence.less("refilled places").tolist() == [2, 0]
    assert evidence.less("new days at the top").tolist() == [1, 0]
