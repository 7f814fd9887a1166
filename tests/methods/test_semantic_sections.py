"""Sections and passages, which need no model."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from es_dedup.documents import Document, Fields
from es_dedup.errors import SettingsError
from es_dedup.methods.semantic.passages import size_of, split_passages
from es_dedup.methods.semantic.sections import READY_TAGS, Sectioner

SECTIONER = Sectioner({})


def sections(record, sectioner=SECTIONER, **fields):
    return sectioner.split(sectioner.text_of(Document(record, Fields(**fields))))


@pytest.mark.parametrize(
    "text",
    [
        "【摘要】甲。【权利要求】乙。",
        "[摘 要]：甲。\n〔权利要求书〕乙。",
        "摘要：甲。\r\n权利要求: 乙。",
        "(57)摘要\n甲。\n\n　　權利要求書\n乙。",
        "## Abstract\n甲。\n**CLAIMS**\n乙。",
        "一、摘要\n甲。\n2.1 权利要求\n乙。",
        "<h2>摘要</h2><p>甲。</p><h2>权利要求</h2><p>乙。</p>",
    ],
)
def test_headings_in_each_style(text):
    assert sections({"text": text}) == {"abstract": "甲。", "claims": "乙。"}


@pytest.mark.parametrize(
    "text",
    [
        "如权利要求1所述的装置。",
        "本文的摘要：很短。",
        "【记者王某】结果表明，方法可行。",
        "摘要的写法\n见[1]。",
    ],
)
def test_other_text_is_one_section(text):
    assert sections({"text": text}) == {"text": text}


def test_fields_and_headings_give_the_same_sections():
    record = {
        "摘要": "甲。",
        "claims": ["乙。", "丙。"],
        "description": "丁。\n背景技术\n戊。",
        "title": "己",
    }
    text = "【摘要】甲。【权利要求】乙。\n丙。【说明书】丁。【背景技术】戊。"
    expected = {
        "abstract": "甲。",
        "claims": "乙。\n丙。",
        "description": "丁。",
        "background": "戊。",
    }
    assert sections(record) == sections({"text": text}) == expected


def test_fields_of_any_shape_are_read():
    record = {"claims": [{"number": 1, "text": "甲。"}], "abstract": float("nan"), "results": None}
    assert sections(record) == {"claims": "1\n甲。"}


def test_a_preamble_is_untagged_and_a_repeated_tag_is_joined():
    found = sections({"text": "甲【摘要】乙【结论】【摘要】丙"})
    assert found == {"text": "甲", "abstract": "乙\n丙"}


def test_a_text_field_that_is_a_tag_is_read_once():
    assert sections({"abstract": "甲。"}, text="abstract") == {"abstract": "甲。"}


def test_own_tags_add_extend_take_over_and_drop():
    own = Sectioner(
        {"fix": ["解决办法", "ticket.fix", "方法"], "abstract": ["概要"], "results": []}
    )
    assert sections({"ticket": {"fix": "甲"}, "概要": "乙"}, own) == {"fix": "甲", "abstract": "乙"}
    assert sections({"text": "【方法】甲【结果】乙", "results": "丙"}, own) == {
        "fix": "甲【结果】乙"
    }


@pytest.mark.parametrize("tag", ["text", "whole", "a:b", "……"])
def test_a_tag_that_cannot_work_is_refused(tag):
    with pytest.raises(SettingsError, match=tag):
        Sectioner({tag: ["名称"]})


PIECES = [
    *"【】[]〔〕:：\n\r #*.。、()1一甲a<>\0\ud800\u200b",
    "摘要",
    "claims",
    "\n结论\n",
    "<p>",
    "&amp;",
]
NOISE = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=60).map("".join)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(NOISE, NOISE)
def test_the_parser_loses_only_headings(before, after):
    text = f"{before}丙{after}"
    found = SECTIONER.split(text)
    assert set(found) <= {"text", *READY_TAGS}
    assert all(found.values())
    for character in "甲丙":
        assert sum(part.count(character) for part in found.values()) == text.count(character)


def test_planted_sections_come_back():
    chance = random.Random(5)
    for _ in range(200):
        tags = chance.sample(list(READY_TAGS), 4)
        planted = {tag: "".join(chance.choices("甲乙丙，。1a", k=9)) + "丁" for tag in tags}
        styles = ["【{}】", "\n{}\n", "\n{}：", "\n3. {}\n", "[{}] "]
        text = "".join(
            chance.choice(styles).format(chance.choice([tag, *READY_TAGS[tag]])) + body
            for tag, body in planted.items()
        )
        assert SECTIONER.split(text) == planted


@settings(max_examples=400, derandomize=True, deadline=None)
@given(NOISE, st.integers(32, 60))
def test_passages_fit_and_hold_all_the_text(text, longest):
    passages = split_passages(text, longest)
    assert all(0 < size_of(passage) <= longest for passage in passages)
    assert list(filter(str.isalnum, "".join(passages))) == list(filter(str.isalnum, text))


def test_passages_are_sentences_whatever_the_layout():
    text = "1.水壶的底座里装有\n温度传感器.水温超过99.5度时切断电源。“好。”The kettle then cools, e.g. in air. It can be used again afterwards."
    assert split_passages(text, 384) == [
        "1.水壶的底座里装有温度传感器.",
        "水温超过99.5度时切断电源。",
        "“好。”The kettle then cools, e.g. in air.",
        "It can be used again afterwards.",
    ]


def test_a_long_sentence_is_cut_at_a_comma():
    assert split_passages("甲" * 10 + "，" + "乙" * 10, 48) == ["甲" * 10 + "，", "乙" * 10]


@pytest.mark.parametrize(
    "unit", ["【", "甲", " ", "\n", "。", "1.", "【摘要", "[a]", "# ", "摘要：\n", "<p "]
)
def test_half_a_million_characters_of_one_kind(unit):
    """At this size, quadratic time would not finish."""
    text = unit * (500_000 // len(unit)) + "\n丙"
    passages = [p for part in sections({"text": text}).values() for p in split_passages(part, 384)]
    assert passages[-1].endswith("丙")
    assert max(map(size_of, passages)) <= 384
