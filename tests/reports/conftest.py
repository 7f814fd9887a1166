import shutil

import pytest
from playwright.sync_api import sync_playwright

from es_dedup.reports import write_report
from tests.reports.support import BROWSERS, FLAGS


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert found, f"the report's tests need one of {', '.join(BROWSERS)} on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an outcome's report, or a file. The page may make no error and no request."""
    faults, pages, path = [], {}, tmp_path / "report.html"

    def new_page(locale, width):
        page = browser.new_page(
            offline=True, locale=locale, viewport={"width": width, "height": 800}
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith(path.as_uri()) or faults.append(sent.url)
        )
        page.set_default_timeout(10_000)
        return page

    def show(outcome=None, locale="en-GB", width=1280):
        if outcome:
            write_report(path, outcome)
        if (locale, width) not in pages:
            pages[locale, width] = new_page(locale, width)
        pages[locale, width].goto(path.as_uri())
        return pages[locale, width]

    yield show
    for page in pages.values():
        page.close()
    assert faults == []
