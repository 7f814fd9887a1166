"""`check` on passages that were changed to hide them, and on texts that only look alike."""

import random

import pytest
import rjieba

from benchmarks.passages.disguising import edited
from benchmarks.passages.plagdet import measures
from es_dedup import Checker
from es_dedup.passages.lookalikes import with_plain_letters
from tests.corpus import article, articles
from tests.passages.test_check import ENGLISH, found

BEFORE, AFTER = "My aunt keeps bees behind her bakery. ", " Honey sells best in May, she says."
RUSSIAN = (
    "Совет порта во вторник решил заново построить старую паромную пристань у маяка, а сор убрать."
)
CYRILLIC = str.maketrans("aeopcxyABEHKMOPTI", "аеорсхуАВЕНКМОРТІ")


def test_replaced_words_and_moved_sentences_make_one_passage():
    disguised = (
        "A number of skippers replied that the channel is too shallow already at low tide, and two "
        "of the boats touched the bottom after autumn storms had moved the bar. On Tuesday the "
        "harbour board heard why its new dredger spent most of the winter at the quay. The engineer "
        "blames the pump, built for sand but fed with clay; no replacement can arrive before the "
        "season for herring."
    )
    assert found(Checker(against=[ENGLISH]).check(BEFORE + disguised + AFTER)) == [
        ("0", disguised, ENGLISH)
    ]


def test_chinese_with_a_fifth_of_its_words_edited_is_one_passage():
    sources, rng, vocabulary = articles(30), random.Random(1), rjieba.cut(article("words"))
    checker, outcomes = Checker(against=sources), []
    for number, source in enumerate(sources):
        original = "\n".join(source["text"].split("\n")[1:3])
        passage = "".join(edited(rjieba.cut(original), 0.2, vocabulary, rng))
        before, at = article(number, 1), source["text"].index(original)
        passages = checker.check(before + passage + article(-number - 1, 1)).passages
        assert [each.source for each in passages] == [source["id"]]
        case = len(before), len(before + passage), at, at + len(original)
        outcomes.append(
            ([case], [(p.start, p.end, p.source_start, p.source_end) for p in passages])
        )
    assert measures(outcomes).plagdet > 0.95


def test_being_among_the_sources_hides_no_disguised_passage():
    rng, vocabulary, sources = random.Random(4), rjieba.cut(article("words")), articles(40)
    passages = [
        "".join(edited(rjieba.cut(each["text"][:70]), 0.2, vocabulary, rng)) for each in sources
    ]
    essays = [{"id": f"e{n}", "text": article(n, 1) + each} for n, each in enumerate(passages)]
    alone = [each.copied for each in Checker(against=sources).check_many(essays)]
    assert [each.copied for each in Checker(against=sources + essays).check_many(essays)] == alone
    assert sum(map(bool, alone)) > 30


def test_a_text_on_the_same_subject_is_not_a_copy():
    own = (
        "Skippers have little faith in the harbour board. A dredger is useless when its pump fails, "
        "and nobody expects the channel to be cleared this winter. Boats that draw much water now "
        "land their herring down the coast."
    )
    assert Checker(against=[ENGLISH]).check(own).passages == []


def test_one_form_with_other_figures_is_not_a_copy():
    form = (
        "Marlow Ferries carried {} passengers in the quarter, up {} percent, and earned {} pounds "
        "before tax, while fuel cost {} pounds and wages came to {} pounds."
    )
    checker = Checker(against=[form.format(41200, 7, 93000, 18500, 66100)])
    assert checker.check(form.format(38900, 4, 71000, 21400, 69800)).passages == []
    assert (
        checker.check(form.format(41200, 7, 93000, 18500, 66100).replace("earned", "made")).copied
        == 1
    )


def test_own_words_between_two_copied_sentences_are_not_copied():
    first, second, _ = ENGLISH.replace(". ", ".|").split("|")
    text = f"{first} {BEFORE}{AFTER} {second}"
    assert found(Checker(against=[ENGLISH]).check(text)) == [("0", s, s) for s in (first, second)]


@pytest.mark.parametrize(
    "plain, table",
    [
        (ENGLISH + " I saw a cop.", CYRILLIC),
        (ENGLISH, str.maketrans("ovAT", "ονΑΤ")),
        (RUSSIAN, str.maketrans("аеорс", "aeopc")),
    ],
)
def test_lookalike_letters_hide_nothing(plain, table):
    disguised = plain.translate(table)
    assert with_plain_letters(disguised) == plain != disguised
    assert found(Checker(against=[plain]).check(disguised)) == [("0", disguised, plain)]
    assert found(Checker(against=[disguised]).check(plain)) == [("0", plain, disguised)]


def test_honest_words_of_two_alphabets_stay():
    for text in (f"{RUSSIAN} {ENGLISH}", "α粒子与 β decay"):
        assert with_plain_letters(text) == text


def test_an_excerpt_is_placed_in_its_book():
    book, rng = article("book", 1500), random.Random(2)
    paragraphs = rng.sample(book.split("\n"), 40)
    for paragraph, checked in zip(
        paragraphs, Checker(against=[book]).check_many(paragraphs), strict=True
    ):
        assert [(p.source_start, p.source_text) for p in checked.passages] == [
            (book.index(paragraph), paragraph)
        ]


def test_any_text_gives_passages_in_order_and_in_bounds():
    rng = random.Random(3)
    bits = [
        *ENGLISH.split(", "),
        *article("bits", 2).split("，"),
        "\n",
        "“",
        "”",
        "㎏",
        "<b>",
        "哈" * 40,
        "\nReferences\n",
        "2020.",
    ]
    for _ in range(150):
        text, template, *sources = (
            "".join(rng.choices(bits, k=rng.randrange(12))) + "." for _ in range(5)
        )
        checked = Checker(
            against=sources, template=template, min_length=rng.choice([12, 25, 60])
        ).check(text)
        passages = sorted(checked.passages + checked.not_counted, key=lambda each: each.start)
        edges = [0, *(edge for each in passages for edge in (each.start, each.end)), len(text)]
        assert edges == sorted(edges)
        assert all(p.start < p.end and p.source_text and 0 <= p.score <= 1 for p in passages)
        assert 0 <= checked.copied <= 1


def test_plagdet_is_pans():
    # One case in two halves, of which one has as much again outside it; and one case missed.
    halves = [(0, 50, 0, 50), (50, 150, 50, 150)]
    result = measures([([(0, 100, 0, 100)], halves), ([(0, 10, 0, 10)], [(0, 10, 10, 20)])])
    assert result[1:] == (0.5, 0.5, 2)
    assert result.plagdet == pytest.approx(0.5 / 1.585, abs=1e-4)
