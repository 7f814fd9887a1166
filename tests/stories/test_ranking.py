"""`stories`: its order, its range of dates, and its table, JSON and page."""

import csv

import pytest

from es_dedup import DedupError, attach, find_stories
from tests.browser import DESKTOP, PHONE, overflowing, texts
from tests.corpus import article, articles
from tests.helpers import parse_jsonl, run, write_jsonl
from tests.stories.support import copy, version

EVIL = "=cmd()</script><b>"
LONG = version("big", 0)
FLASH = {"id": "flash", "title": LONG["title"], "text": article("big", paragraphs=1)}
# Not in the order of their dates: the flash, which `dedup` removes, was first.
GIVEN = [
    {**version("small", 0), "日期": "2025-05-01 08:00", "outlet": "甲报"},
    {**LONG, "日期": "2025-05-02 10:30", "outlet": "乙网"},
    {**copy(LONG), "日期": "2025年5月2日", "outlet": EVIL},
    {**version("big", 1), "日期": "2025-05-09 09:00", "outlet": "丙台"},
    {**FLASH, "日期": "2025-05-02T09:00:00", "outlet": "甲报"},
    {**copy(version("small", 0)), "日期": "2025-05-01 09:00", "outlet": "乙网"},
    *({**each, "日期": "2025-05-01", "outlet": "甲报"} for each in articles(2)),
]
RANKED = [
    [("flash", "first"), ("big-v0", "version"), ("big-v0-copy", "copy"), ("big-v1", "version")],
    [("small-v0", "first"), ("small-v0-copy", "copy")],
]


def listed(stories):
    return [[(m.id.rpartition("/")[2], m.relation) for m in each.members] for each in stories]


def test_who_was_first_goes_by_date_and_so_does_who_rewrote_how_much():
    big, _ = found = find_stories(GIVEN, fields="outlet")
    assert listed(found) == RANKED
    assert (big.id, big.size) == ("big-v0", 4)
    members = big.as_json()["members"]
    assert [m["based_on"] for m in members] == [None, "flash", "big-v0", "big-v0"]
    assert [m["hours_later"] for m in members] == [None, 1.5, None, 168]
    assert [m["new"] for m in members[1:]] == pytest.approx([10 / 11, 0, 5 / 13], abs=0.06)
    assert members[0]["fields"] == {"outlet": "甲报"}


def test_a_range_counts_its_own_documents_and_still_names_the_first():
    assert listed(find_stories(GIVEN, since="2025-05-03")) == [[RANKED[0][0], RANKED[0][3]]]
    assert listed(find_stories(GIVEN, until="2025-05-02")) == [RANKED[0][:3], RANKED[1]]
    assert listed(find_stories(GIVEN, until="2025-05-01 12:00")) == RANKED[1:]
    assert listed(find_stories(GIVEN, top=1)) == RANKED[:1]


def test_documents_with_no_date_come_last_and_are_told_of(caplog):
    given = [{**GIVEN[0], "日期": "昨天"}, GIVEN[5]]
    assert [member.id for member in find_stories(given)[0].members] == ["small-v0-copy", "small-v0"]
    assert "has '昨天' in '日期'" in caplog.text
    assert listed(find_stories([version("small", 0), copy(version("small", 0))])) == RANKED[1:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fields": ["site"]}, "no field 'site'. Its fields: .*outlet"),
        ({"date_field": "outlet"}, "no date can be read"),
        ({"since": "last week"}, "is not a day"),
        ({"until": "2025-05"}, "is not a day"),
        ({"since": "2025-05-03", "until": "2025-05-02"}, "is after"),
        ({"top": 0}, "1 or more"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(DedupError, match=message):
        find_stories(GIVEN, **options)


def test_an_index_gives_what_its_records_give(index):
    index.add(GIVEN)
    found = [find_stories(each, fields=["outlet"]) for each in (index, GIVEN)]
    assert list(found[0].rows()) == list(found[1].rows())
    assert listed(found[0]) == RANKED
    with pytest.raises(DedupError, match=r"threshold.*would change nothing"):
        find_stories(index, threshold=0.5)


def test_an_attached_index_takes_dates_and_fields_from_its_source(source, index):
    source.create(1, mappings={"date_detection": False}).put(**{r["id"]: r for r in GIVEN})
    attach(index, source.name)
    found = find_stories(index, fields="outlet")
    assert listed(found) == RANKED
    assert [each.fields["outlet"] for each in found[1].members] == ["甲报", "乙网"]


def test_the_command_writes_json_and_a_table_in_which_text_stays_text(tmp_path):
    file, table = write_jsonl(tmp_path / "a.jsonl", GIVEN), tmp_path / "stories.csv"
    done = run("stories", file, "--json", "-o", table, "--field", "outlet", "--field", "title")
    assert [
        [(m["id"], m["relation"]) for m in each["members"]] for each in parse_jsonl(done.stdout)
    ] == RANKED
    assert "8 documents. Stories: 2, copies: 2, versions: 2" in done.stderr
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["rank"], row["outlet"]) for row in rows[1:3]] == [("1", "乙网"), ("1", f"'{EVIL}")]
    assert {"title", "field.title"} <= rows[0].keys()
    assert "either FILE" in run("stories", ok=False).stderr


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_has_a_timeline_for_each_story(open_page, tmp_path, width):
    find_stories(GIVEN, fields="outlet").write_report(tmp_path / "stories.html")
    page = open_page(tmp_path / "stories.html", width=width)
    assert texts(page, "#totals b") == ["8", "2", "2", "2"]
    assert texts(page, "#field0 tr:nth-child(2) td") == ["甲报", "2", "0", "0"]
    assert texts(page, ".story:first-child .badge") == ["first", "version", "copy", "version"]
    assert texts(page, ".what b")[2] == EVIL
    dots = [each.bounding_box()["x"] for each in page.locator(".story:first-child .axis i").all()]
    assert len(dots) == 4
    assert dots == sorted(set(dots), reverse=True)
    page.click("summary >> nth=2")
    assert article("big/1", 1)[:20] in page.inner_text("ins")
    assert overflowing(page) == []
    page.click("#language")
    page.fill("#search", "丙台")
    assert texts(page, ".story .badge") == ["首发", "改写", "转载", "改写"]


def test_with_no_story_the_table_has_its_header_and_the_page_says_so(open_page, tmp_path):
    found = find_stories(articles(2))
    found.write_table(tmp_path / "none.csv")
    found.write_report(tmp_path / "none.html")
    assert (tmp_path / "none.csv").read_text("utf-8-sig").startswith("rank,story,size")
    assert texts(open_page(tmp_path / "none.html"), "#lists") == ["There is nothing in this list."]
