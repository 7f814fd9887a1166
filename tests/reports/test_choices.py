"""From a click on the page to the next run."""

from es_dedup import deduplicate, evaluate, read_documents
from tests.browser import texts
from tests.helpers import keepers_of, read_jsonl, stored_duplicates, write_jsonl
from tests.reports.support import LAKE, RECORDS

USUAL = {"edited": "library", "lake-1": "lake", "lake-2": "lake"}
CHOSEN = {"lake-1": "lake", "lake-2": "lake", "drought": "lake"}


def choose(page, section, label, number=0):
    page.locator(f"#{section} .pair").nth(number).get_by_role("button", name=label).click()


def pressed(page):
    return texts(page, "section:not(#groups) [aria-pressed=true]")


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_choices_survive_a_reload_and_overrule_the_next_run(show, tmp_path):
    page = show(deduplicate(RECORDS))
    assert page.is_disabled("#save")
    choose(page, "removed", "Remove the second")
    choose(page, "removed", "Keep both")
    choose(page, "variants", "Remove the second")
    page.reload()
    assert pressed(page) == ["Keep both", "Remove the second"]
    assert page.inner_text("#save") == "Save choices (2)"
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
    assert pressed(show(deduplicate([LAKE, LAKE], threshold=0.9))) == ["Keep both"]
    assert show(deduplicate([LAKE, LAKE + "（完）"])).is_disabled("#save")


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
