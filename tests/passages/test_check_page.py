"""The page of `check`, in a browser."""

import pytest

from es_dedup import check
from es_dedup.passages.report import write_check_report
from tests.browser import DESKTOP, PHONE, browser, open_page, overflowing, texts  # noqa: F401
from tests.corpus import article
from tests.passages.test_check import ENGLISH, SOURCES, paragraph
from tests.passages.test_not_counted import LISTS

HOSTILE = '"><img src=x onerror=alert(1)>'
EDITED = ENGLISH.replace("blamed", "faulted")
ESSAY = f"{article('x')}\n“{paragraph('a1', 1)}”\n{article('y')}\n{EDITED}\n<x y=$z>\n{LISTS[0]}"
AGAINST = [*SOURCES, {"id": HOSTILE, "text": f"{ENGLISH}\n{LISTS[0]}"}]


@pytest.fixture
def show(open_page, tmp_path):  # noqa: F811
    def show(records, **options):
        write_check_report(tmp_path / "check.html", check(records, against=AGAINST))
        return open_page(tmp_path / "check.html", **options)

    return show


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_summary_comes_first_and_each_passage_is_beside_its_source(show, width):
    page = show([{"id": "essay", "text": ESSAY}], width=width)
    assert texts(page, "#totals span") == ["Copied", "Of it, in quotations", "Not counted"]
    assert texts(page, "#sources .name") == [HOSTILE, "a1"]
    box = page.locator("#sources").bounding_box()
    assert box["y"] + box["height"] < 800
    assert texts(page, ".pair .text") == [paragraph("a1", 1)] * 2 + [ENGLISH, EDITED]
    assert (texts(page, ".pair del"), texts(page, ".pair ins")) == (["blamed"], ["faulted"])
    assert texts(page, ".pair .risk") == ["Quotation"]
    assert overflowing(page) == []
    page.click("#tabs >> text=Not counted")
    assert texts(page, ".pair .risk") == ["Reference list"]
    page.click("text=Whole text")
    assert texts(page, ".whole") == [ESSAY]
    page.locator(".passage").nth(1).click()
    assert texts(page, ".passage + .pair .text") == [ENGLISH, EDITED]
    assert overflowing(page) == []


def test_a_list_leads_to_each_document_in_either_language(show):
    long = f"{article('long', 1300)}\n{paragraph('a2', 0)}"
    records = [{"id": "clean", "text": article("own")}, {"id": "long", "text": long}]
    page = show(records, locale="zh-CN")
    assert texts(page, "a.document") == ["long<0.1%", "clean未发现重复段落"]
    page.fill("#search", "lon")
    page.click("a.document")
    assert texts(page, "#totals > *") == ["重复率<0.1%"]
    page.click("#language")
    page.reload()
    assert texts(page, "#totals > *") == ["Copied<0.1%"]
    page.click("text=All documents")
    assert len(texts(page, "a.document")) == 2
