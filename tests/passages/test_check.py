"""`check` on both stores, with texts whose copied characters are known."""

import random

import opencc
import pytest

from es_dedup import Checker, DedupIndex, check
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from tests.corpus import article, articles, sentence

SOURCES = articles(30)
TEXTS = {each["id"]: each["text"] for each in SOURCES}
ENGLISH = (
    "The harbour board met on Tuesday to hear why the new dredger had spent most of the winter "
    "tied to the quay. Its engineer blamed a pump that was built for sand and was being fed clay, "
    "and said that a replacement could not arrive before the herring season. Several skippers "
    "answered that the channel was already too shallow at low water, and that two boats had "
    "touched bottom since the autumn storms moved the bar."
)


@pytest.fixture(params=["files", pytest.param("index", marks=pytest.mark.server)])
def checker_of(request):
    def make(sources, **settings):
        if request.param == "files":
            return Checker(against=sources, **settings)
        client, name = map(request.getfixturevalue, ("client", "index_name"))
        index = DedupIndex(client, name, **settings)
        index.add(sources)
        return Checker(index=index)

    return make


def paragraph(name, number):
    return TEXTS[name].split("\n")[number]


def found(checked):
    return [(p.source, checked.text[p.start : p.end], p.source_text) for p in checked.passages]


def test_each_passage_has_its_source_and_exact_offsets(checker_of):
    copied = [(f"a{n}", paragraph(f"a{n}", n % 4)) for n in range(5)]
    text = "".join(f"{article(n, 1)}😀\n{passage}\n" for n, (_, passage) in enumerate(copied))
    clean, empty, checked = checker_of(SOURCES).check_many([article("own"), "", text])
    assert found(checked) == [(name, passage, passage) for name, passage in copied]
    share = sum(len(passage) for _, passage in copied) / len(text.replace("\n", ""))
    assert checked.copied == pytest.approx(share, abs=1e-4)
    assert (clean.copied, clean.passages, empty.copied) == (0, [], 0)


def test_stitched_texts_are_found_to_the_character(checker_of):
    checker, rng = checker_of(SOURCES), random.Random(1)
    for _ in range(20):
        text, planted = "", []
        for name in rng.sample(sorted(TEXTS), 4):
            start = rng.randrange(150)
            passage = TEXTS[name][start : start + rng.randint(60, 120)].strip("，。\n")
            text += sentence(rng)[:-1] + "甲"
            planted.append((len(text), len(text) + len(passage), name, TEXTS[name].index(passage)))
            text += passage + "乙"
        passages = checker.check(text).passages
        assert [(p.start, p.end, p.source, p.source_start) for p in passages] == planted


def test_other_forms_are_seen_through_and_counted_as_given(checker_of):
    checker, plain = checker_of(SOURCES), paragraph("a3", 1)
    for form in (
        opencc.OpenCC("s2t").convert(plain),
        f"{plain[:20]}<b>{plain[20:30]}</b>&nbsp;{plain[30:]}",
        "\u200b".join(plain),
        plain[:-1].replace("，", ", ").replace("。", ".\r\n") + "。",
    ):
        checked = checker.check(f"<p>㎏{article('x', 1)}</p>{form}\n{article('y', 1)}")
        assert found(checked) == [("a3", form, plain)]


def test_light_edits_do_not_part_a_passage(checker_of):
    plain = TEXTS["a4"]
    edited = plain[:60] + "非常" + plain[60:150] + plain[154:200] + "改" + plain[201:]
    [passage] = checker_of(SOURCES).check(edited).passages
    assert (passage.start, passage.end, passage.source_text) == (0, len(edited), plain)
    assert 0.95 < passage.score < 1


def test_revised_english_is_one_passage():
    revised = (
        ENGLISH.replace("met", "gathered").replace("blamed", "faulted").replace("two", "three")
    )
    checked = Checker(against=[ENGLISH]).check(f"Nothing here is borrowed. {revised.upper()}")
    assert found(checked) == [("0", revised.upper(), ENGLISH)]


def test_a_stretch_goes_to_the_source_that_holds_most_of_it(checker_of):
    quoting = {"id": "quoting", "text": article("q") + paragraph("a5", 1)}
    checked = checker_of([quoting, *SOURCES]).check(TEXTS["a5"] + article("more"))
    assert list(checked.sources) == ["a5"]


def test_a_passage_that_recurs_is_found_each_time(checker_of):
    passage = paragraph("a6", 2)
    checked = checker_of(SOURCES).check(f"{passage}\n{article('z')}\n{passage}")
    assert found(checked) == [("a6", passage, passage)] * 2


def test_a_sites_footer_is_shown_apart(checker_of):
    footer = (
        "免责声明：本文仅代表作者个人观点，与本网无关。本站对文中内容的真实性、完整性不作任何保证或承诺，"
        "请读者仅作参考，并自行核实相关内容。转载请注明出处。"
    )
    checker = checker_of([{**each, "text": f"{each['text']}\n{footer}"} for each in SOURCES])
    last = paragraph("a7", 3)
    for copied in ([], [("a7", last, last)]):
        checked = checker.check("\n".join([article("own"), last * len(copied), footer]))
        assert found(checked) == copied
        [apart] = checked.not_counted
        assert (apart.reason, apart.widely_shared, apart.source_text) == (
            "boilerplate",
            True,
            footer,
        )


def test_a_paragraph_that_a_whole_class_copied_counts(checker_of):
    shared = article("shared", 2)
    essays = [
        {"id": f"s{n}", "text": f"{article(n, 2)}\n{shared}\n{article(-n - 1, 2)}"}
        for n in range(12)
    ]
    for checked in checker_of(essays).check_many(essays):
        [passage] = checked.passages
        assert (passage.source_text, passage.widely_shared) == (shared, True)
        assert passage.source != checked.id


def test_a_much_reposted_story_is_not_widely_shared(checker_of):
    story = article("story")
    checker = checker_of([*SOURCES, *({"id": f"s{n}", "text": story} for n in range(30))])
    [passage] = checker.check(story + article("own")).passages
    assert (passage.source_text, passage.widely_shared) == (story, False)


def test_the_stated_shortest_passage_is_always_found(checker_of, request):
    size = 47 if "index" in request.node.name else 25
    checker, bare = checker_of(SOURCES), str.maketrans("", "", "，。\n")
    cuts = [
        (name, text.translate(bare)[n : n + size])
        for name, text in TEXTS.items()
        for n in (0, 31, 99)
    ]
    results = checker.check_many(f"{article('x', 1)}{cut}{article('y', 1)}" for _, cut in cuts)
    assert [list(each.sources) for each in results] == [[name] for name, _ in cuts]


@pytest.mark.parametrize("settings", [{}, {"method": "news", "same": "site", "ignore": "<.*?>"}])
def test_any_19_words_of_a_long_text_are_found(checker_of, settings):
    rng = random.Random(1)
    words = ["".join(rng.choices("bcdfghaeiou", k=rng.randint(3, 8))) for _ in range(900)]
    text = " ".join(word + " <a b>" * bool(settings) * (n % 9 == 0) for n, word in enumerate(words))
    checker = checker_of([{"id": "long", "text": text, "site": "a"}], **settings)
    cuts = [" ".join(words[n : n + 19]) for n in range(0, 880, 7)]
    results = checker.check_many({"text": f"Mine. {cut}. Mine.", "site": "a"} for cut in cuts)
    assert [[text for _, text, _ in found(each)] for each in results] == [[cut] for cut in cuts]


def test_keepers_that_were_stored_with_no_gap_keys_are_still_found(index, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("es_dedup.text.gap_keys._WORD_CHARACTERS", 0)
        index.add([{"id": "old", "text": ENGLISH}])
    cut = " ".join(ENGLISH.split()[10:57])
    assert found(Checker(index=index).check(f"Mine. {cut}")) == [("old", cut, cut)]
    assert index.add([{"id": "new", "text": ENGLISH.upper()}]).duplicates[0].duplicate_of == "old"


def test_a_document_is_not_its_own_source(checker_of):
    checker = checker_of(SOURCES)
    assert checker.check(SOURCES[0]).passages == []
    assert checker.check(SOURCES[0]["text"]).copied == 1


def test_scopes_and_ignored_text_hold(checker_of):
    sources = [{**each, "site": each["id"]} for each in SOURCES]
    checker, passage = checker_of(sources, same="site", ignore=r"\{.*?\}"), paragraph("a1", 0)
    noisy = "{广告广告广告广告广告广告广告广告}".join([passage[:20], passage[20:40], passage[40:]])
    assert found(checker.check({"text": noisy, "site": "a1"})) == [("a1", noisy, passage)]
    assert checker.check({"text": noisy, "site": "a2"}).passages == []


def test_a_checker_follows_the_changes_of_its_index(index):
    index.add(SOURCES[:10])
    checker = Checker(index=index)
    index.add(SOURCES[10:])
    index.delete(["a1"])
    text = "\n".join(paragraph(name, 1) for name in ("a1", "a2", "a20"))
    assert sorted(checker.check(text).sources) == ["a2", "a20"]


def test_an_index_of_another_method_is_searched_too(client, index_name):
    index = DedupIndex(client, index_name, method="exact")
    index.add(SOURCES)
    assert list(check([paragraph("a2", 1)], index=index)[0].sources) == ["a2"]


def test_a_missing_index_is_no_all_clear(index):
    with pytest.raises(IndexMismatchError):
        check(["text"], index=index)


def test_bad_calls_and_records_are_named():
    with pytest.raises(SettingsError, match="either"):
        check(["text"])
    with pytest.raises(InputError, match="record 2"):
        check(["text", 5], against=SOURCES)
    rejected = []
    assert len(check(["text", 5], against=[], on_reject=rejected.append)) == len(rejected) == 1


def test_reworded_passages_need_the_semantic_method():
    reworded = (
        "On Tuesday the port authority held a meeting to learn the reason that its new dredger "
        "stayed moored for nearly the whole winter. The engineer put it down to a pump designed "
        "for sand but given clay, adding that no new one would come until the herring season."
    )
    text = f"My aunt keeps bees behind her bakery.\n\n{reworded} Honey sells best in <b>May</b>."
    sources = [{"id": "harbour", "text": ENGLISH}, {"id": "other", "text": ""}]
    assert check([text], against=sources)[0].passages == []
    [checked] = check([text], against=sources, method="semantic")
    assert found(checked) == [("harbour", reworded, ENGLISH[: ENGLISH.index(" Several")])]
    assert checked.passages[0].reworded


def test_a_common_phrase_elsewhere_does_not_hide_a_passage(checker_of):
    """A short passage may have no key that counts its holders."""
    rng = random.Random(2)
    words = ["".join(rng.choices("bcdfghaeiou", k=5)) for _ in range(600)]
    sources = [f"{' '.join(rng.sample(words, 90))}. {ENGLISH}" for _ in range(12)]
    checker = checker_of([*sources, {"id": "long", "text": " ".join(words)}])
    cuts = [" ".join(words[n : n + 19]) for n in range(0, 570, 19)]
    for checked in checker.check_many(f"{ENGLISH} Mine. {cut}" for cut in cuts):
        assert [each.widely_shared for each in checked.passages] == [True, False]


def test_the_first_of_equal_sources_is_named(checker_of):
    shared = article("shared", 2)
    essays = [{"id": f"s{99 - n}", "text": f"{article(n, 4)}\n{shared}"} for n in range(30)]
    for holders in (essays[:3], essays):
        [passage] = checker_of(holders).check(f"{shared}\n{article('own')}").passages
        assert passage.source == "s99"


def test_one_lightly_reworded_sentence_is_found():
    plain = "市水务局表示，如果上游水库拒绝按照修改后的方案放水，下游乡镇可以完全退出该协议。"
    reworded = "水务局表示，如果上游水库拒绝按照修订后的方案放水，下游各镇可以彻底放弃该协议。"
    checker = Checker(against=[f"{article(1, 1)}{plain}{article(2, 1)}"])
    assert found(checker.check(f"{article(3, 1)}{reworded}{article(4, 1)}")) == [
        ("0", reworded, plain)
    ]


def test_among_few_sources_a_paragraph_needs_no_five_words_in_a_row():
    plain = (
        "Coral reefs cover less than one percent of the ocean floor, yet they shelter about a "
        "quarter of all marine species. When the water stays too warm for several weeks, the "
        "corals expel the algae that feed them and turn white. A bleached reef can recover, but "
        "only if the heat passes quickly and the water stays clean."
    )
    reworded = (
        "Although coral reefs take up under 1% of the sea floor, they shelter roughly a quarter "
        "of marine species. If the water remains too warm for weeks, corals expel the algae which "
        "feed them, turning white. Bleached reefs can recover, but only when the heat passes fast "
        "and the water remains clean."
    )
    checker = Checker(against=[*SOURCES, {"id": "reefs", "text": f"{ENGLISH} {plain}"}])
    assert found(checker.check(f"{article('own', 1)}\n{reworded}")) == [("reefs", reworded, plain)]
    assert not checker.check(article("own")).passages
