"""A page of another package, in the shared frame."""

import pytest

from es_dedup.reports.frame import write_page
from es_dedup.reports.texts import Texts
from tests.browser import DESKTOP, PHONE, overflowing, texts
from tests.reports.support import LAKE

SCRIPT = """
addWords({ title: ["Two texts", "两篇文字"] });

function draw() {
  const side = (text, tag) => element("div", "side", markedText("text", text, tag));
  const pairView = ([first, second]) => element("article", "pair", element("div", "sides", side(first, "del"), side(second, "ins")));
  const found = data.pairs.filter((pair) => holdsAll(...pair.map(folded)));
  $("overview").replaceChildren(tiles(tile("kept", say("documents"), number(2 * data.pairs.length))));
  $("lists").replaceChildren(legendView(), paged("", found, pairView, 10));
}

startPage({ title: "title", source: () => fileNames(data.inputs), searches: true, draw });
"""


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_page_brings_its_own_script_data_and_words(open_page, tmp_path, monkeypatch, width):
    (tmp_path / f"page{width}").mkdir()
    (tmp_path / f"page{width}/two.js").write_text(SCRIPT, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    marked = Texts()
    data = {"inputs": ["</script>"], "pairs": [marked.compared(LAKE, LAKE.replace("上涨", "下降"))]}
    write_page(tmp_path / "two.html", data, f"page{width}", ["two.js"], marked)
    page = open_page(tmp_path / "two.html", width=width)
    assert page.title() == "Two texts · </script>"
    assert texts(page, ".text :is(del, ins)") == ["上涨", "下降"]
    assert overflowing(page) == []
    page.click("#language")
    assert (page.inner_text("h1"), page.inner_text("#totals span")) == ("两篇文字", "全部文档")
    page.fill("#search", "圍欄")
    assert texts(page, "mark") == ["围栏"] * 2
