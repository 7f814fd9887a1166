"""From a click on the page to the next run."""

import pytest

from es_dedup import deduplicate, evaluate, read_documents
from tests.browser import texts
from tests.helpers import keepers_of, read_jsonl, stored_duplicates, write_jsonl
from tests.reports.support import LAKE, RECORDS, save

USUAL = {"edited": "library", "lake-1": "lake", "lake-2": "lake"}
CHOSEN = {"lake-1": "lake", "lake-2": "lake", "drought": "lake"}


def choose(page, section, label, number=0):
    page.locator(f"#{section} .pair").nth(number).get_by_role("button", name=label).click()


def pressed(page):
    return texts(page, "section:not(#groups) [aria-pressed=true]")


def test_choices_survive_a_reload_and_overrule_the_next_run(show, tmp_path):
    page = show(deduplicate(RECORDS))
    assert page.is_disabled("#save")
    choose(page, "removed", "Remove the second")
    choose(page, "removed", "Keep both")
    choose(page, "variants", "Remove the second")
    page.reload()
    assert pressed(page) == ["Keep both", "Remove the second"]
    assert page.inner_text("#save") == "Save (2 unsaved)"
    path = save(page, tmp_path)
    assert page.inner_text("#message code") == "--decisions decisions.jsonl"
    assert keepers_of(deduplicate(RECORDS, decisions=path)) == CHOSEN
    assert evaluate(path).current[1:] == (0, 1, 1)
    page.click("#tabs [data-view=choices]")
    assert texts(page, ".id") == ["library", "edited", "lake", "drought"]


def test_a_second_round_carries_the_first_in_any_browser(show, tmp_path):
    decisions = [{"id": "edited", "decision": "keep"}]
    page = show(deduplicate(RECORDS, decisions=decisions))
    assert texts(page, "#spared .why") == ["Someone has decided to keep it."]
    choose(page, "variants", "Remove the second")
    assert keepers_of(deduplicate(RECORDS, decisions=save(page, tmp_path))) == CHOSEN
    choose(page, "spared", "Keep both")
    choose(page, "variants", "Remove the second")
    page.reload()
    assert pressed(page) == []
    assert keepers_of(deduplicate(RECORDS, decisions=save(page, tmp_path))) == USUAL


def test_a_choice_does_not_pass_to_another_text_with_the_same_id(show):
    choose(show(deduplicate([LAKE, LAKE])), "removed", "Keep both")
    page = show(deduplicate([LAKE, LAKE + "（完）"]))
    assert (page.is_disabled("#save"), page.locator("#leftovers").count()) == (True, 0)
    page = show(deduplicate([LAKE, LAKE], threshold=0.9))
    page.get_by_role("button", name="Use them").click()
    assert pressed(page) == ["Keep both"]


def test_the_runs_decisions_beat_those_left_in_the_browser_and_the_page_says_so(show, tmp_path):
    choose(show(deduplicate(RECORDS)), "variants", "Remove the second")
    page = show(deduplicate(RECORDS, decisions=[{"id": "drought", "decision": "keep"}]))
    assert pressed(page) == ["Keep both"]
    assert "the run's decisions say otherwise on 1" in page.inner_text("#leftovers")
    assert keepers_of(deduplicate(RECORDS, decisions=save(page, tmp_path))) == USUAL
    page.get_by_role("button", name="Discard them").click()
    page.reload()
    assert (pressed(page), page.locator("#leftovers").count()) == (["Keep both"], 0)


def test_the_button_says_what_is_unsaved_and_a_choice_taken_back_is_not_saved(show, tmp_path):
    page = show(deduplicate(RECORDS))
    choose(page, "removed", "Keep both")
    choose(page, "variants", "Remove the second")
    save(page, tmp_path)
    assert page.inner_text("#save") == "Saved (2)"
    page.keyboard.press("u")
    page.reload()
    assert page.inner_text("#save") == "Save (1 unsaved)"
    assert [row["id"] for row in read_jsonl(save(page, tmp_path))] == ["edited"]


def test_the_second_text_is_kept_and_the_first_removed(show, tmp_path):
    page = show(deduplicate(RECORDS))
    choose(page, "removed", "Remove the first")
    fates = texts(page.locator("#removed .pair").first, ".fate")
    assert fates == ["→ will be removed", "→ will be kept"]
    result = deduplicate(RECORDS, decisions=(path := save(page, tmp_path)))
    assert keepers_of(result) == {"library": "edited", "lake-1": "lake", "lake-2": "lake"}
    assert evaluate(path).duplicates == 1
    page = show(result)  # which has the pair both ways round
    assert pressed(page) == ["Remove the second", "Remove the first"]
    assert texts(page, "#spared .role") == ["Removed", "Kept"]
    page.locator("#removed .pair:has([aria-pressed=true]) [value=keep]").click()
    assert "library" not in keepers_of(deduplicate(RECORDS, decisions=save(page, tmp_path)))


@pytest.mark.parametrize(
    ("way_out", "removed"), [("", {}), ("Keep it", {}), ("Remove it anyway", {"b": "a"})]
)
def test_a_conflict_is_shown_and_what_she_kept_stays(show, tmp_path, way_out, removed):
    b = LAKE.replace("上涨", "下降")
    records = [{"id": "a", "text": LAKE}, {"id": "b", "text": b}, {"id": "c", "text": b}]
    page = show(deduplicate(records))
    choose(page, "removed", "Keep both")
    choose(page, "variants", "Remove the second")
    said = "b stays: you keep it beside c, but remove it beside a."
    assert texts(page, "section:not(#groups) .conflict span") == [said] * 2
    page = show(deduplicate(records, decisions=save(page, tmp_path)))
    page.click("#conflicting a")
    assert texts(page, "#conflicts .id") == ["a", "b", "c"]
    assert "keep, and keep b too" in page.inner_text("#conflicts .document")
    if way_out:
        page.get_by_role("button", name=way_out).first.click()
        assert page.inner_text("#nothing") == "No choices conflict."
    assert keepers_of(deduplicate(records, decisions=save(page, tmp_path))) == removed


def test_files_with_the_same_ids_and_texts(show, tmp_path):
    paths = [str(write_jsonl(tmp_path / f"{n}.jsonl", [{"id": 1, "text": LAKE}])) for n in "abc"]
    page = show(deduplicate(read_documents(paths)))
    choose(page, "removed", "Keep both", 1)
    assert pressed(page) == ["Keep both"]
    result = deduplicate(read_documents(paths), decisions=save(page, tmp_path))
    assert [document.source for document in result.keepers()] == [paths[0], paths[2]]
    assert pressed(show(result, locale="en-US")) == ["Keep both"]


def test_an_index_takes_choices_and_gives_them_back(show, index, tmp_path):
    index.add(RECORDS)
    page = show(index.outcome())
    choose(page, "removed", "Keep both")
    index.decide(save(page, tmp_path))
    assert page.inner_text("#message code").endswith(f"decisions.jsonl --index {index.name}")
    assert "edited" not in stored_duplicates(index.client, index.name)
    page = show(index.outcome())
    page.click("#tabs [data-view=choices]")
    page.get_by_role("button", name="Take back").click()
    path = save(page, tmp_path)
    assert [(row["id"], row["decision"]) for row in read_jsonl(path)] == [("edited", "undo")]
    index.decide(path)
    assert stored_duplicates(index.client, index.name) == USUAL
