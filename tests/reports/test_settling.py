"""Many variants at once: by kind, by key, and over a reload."""

import random

import pytest
from playwright.sync_api import expect

from es_dedup import deduplicate
from tests.browser import DESKTOP, PHONE, overflowing, texts
from tests.helpers import keepers_of, read_jsonl
from tests.reports.support import LAKE, LIBRARY, save


def articles():
    """40 articles each come again with another figure in the title, and 20 with a negation."""
    rng, characters = random.Random(0), sorted(set(LAKE + LIBRARY) - set("，。不一十点"))
    for n in range(60):
        text = "".join("".join(rng.choices(characters, k=20)) + "。" for _ in range(6))
        first = {
            "id": f"a{n}",
            "title": "第1期",
            "text": f"{text}公园开放。",
            "category": "甲乙"[n % 2],
        }
        change = {"title": "第2期"} if n < 40 else {"text": f"{text}公园不开放。"}
        yield from (first, {**first, "id": f"b{n}", **change})


RECORDS = list(articles())


@pytest.fixture(scope="module")
def result():
    return deduplicate(RECORDS, method="news")


def focused(page):
    return texts(page, ".pair:focus .id")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_kinds_are_decided_at_once_and_exceptions_stay(show, result, tmp_path, width):
    page = show(result, width=width)
    page.click("#tabs [data-view=variants]")
    assert texts(page, ".kind > b") == ["40", "20"]
    assert texts(page, ".kind a") == ["another figure only in the title", "negation"]
    page.locator(".pair [value=keep]").first.click()
    page.locator(".kind [value=duplicate]").first.click()
    page.click(".list-tools [value=duplicate]")
    page.get_by_role("button", name="Undo").click()
    page.click(".list-tools [value=keep]")
    assert page.inner_text(".list-tools .done") == "Second removed: 39. Both kept: 21."
    assert overflowing(page) == []
    after = deduplicate(RECORDS, method="news", decisions=save(page, tmp_path))
    assert keepers_of(after) == {f"b{n}": f"a{n}" for n in range(1, 40)}
    page = show(after, width=width)
    page.click("#tabs [data-view=variants]")
    page.click("#undecided-variants")
    assert page.inner_text("#nothing") == "Everything in this list is decided."


def test_only_the_filtered_list_is_decided(show, result, tmp_path):
    page = show(result)
    page.click("#tabs [data-view=variants]")
    page.click(".kind a:has-text('negation')")
    page.select_option(".list-tools select", label="乙 (10)")
    page.click(".list-tools [value=keep]")
    assert {row["id"] for row in read_jsonl(save(page, tmp_path))} == {
        f"b{n}" for n in range(41, 60, 2)
    }
    page.click("#tabs [data-view=variants]")
    page.click("#undecided-variants")
    assert page.inner_text("#variants h2 .count") == "50"


def test_equal_texts_with_equal_fingerprints_are_each_kept(show, tmp_path):
    result = deduplicate([LAKE] * 600)
    assert len({pair.fingerprint for pair in result.duplicates}) < 599
    page = show(result)
    page.click("#tabs [data-view=removed]")
    page.click(".list-tools [value=keep]")
    assert len(read_jsonl(save(page, tmp_path))) == 599


def test_keys_move_decide_undo_and_save(show, result):
    page = show(result)
    page.click("#tabs [data-view=variants]")
    page.keyboard.press("d")  # with no pair in hand, it only takes one
    assert (focused(page), page.is_disabled("#save")) == (["a0", "b0"], True)
    page.keyboard.type("adfdu" + "j" * 9 + "k")
    assert focused(page) == ["a12", "b12"]
    with page.expect_download() as download:
        page.keyboard.press("s")
    rows = [(row["id"], row["decision"]) for row in read_jsonl(download.value.path())]
    assert rows == [("b0", "keep"), ("b1", "duplicate"), ("b2", "replace")]
    page.keyboard.type("/a3d")
    assert (page.input_value("#search"), page.inner_text("#save")) == ("a3d", "Saved (3)")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_her_place_is_kept_over_a_reload_a_search_and_a_switch_of_language(show, result, width):
    page = show(result, width=width)
    page.click("#tabs [data-view=variants]")
    page.click("#undecided-variants")
    page.locator(".items > .more").click()
    pair = page.locator(".pair:has(.id:text-is('b27'))")
    pair.evaluate("pair => pair.scrollIntoView()")
    page.reload()
    assert pair.bounding_box()["y"] == pytest.approx(64, abs=2)
    page.fill("#search", "a3")
    page.go_back()
    page.click("#language")
    assert pair.bounding_box()["y"] == pytest.approx(64, abs=2)
    pair.locator("[value=keep]").click()
    page.reload()
    assert focused(page) == ["a28", "b28"]
    expect(page.locator(".pair:focus")).to_be_in_viewport()
    page.click(".earlier")
    assert texts(page, ".pair .id")[:2] == ["a2", "b2"]
