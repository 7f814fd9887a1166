"""Headless Chromium, for the tests of every page. A folder's conftest.py imports the fixtures."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()  # noqa: SIM905

DESKTOP, PHONE = 1280, 360


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert found, f"the pages' tests need one of {', '.join(BROWSERS)} on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=FLAGS)


@pytest.fixture
def open_page(browser):
    """Opens a file, in one tab for each language and width. It may make no error and no request."""
    faults, pages = [], {}

    def new_page(locale, width):
        page = browser.new_page(
            offline=True, locale=locale, viewport={"width": width, "height": 800}
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        page.set_default_timeout(10_000)
        return page

    def open_page(path, locale="en-GB", width=DESKTOP):
        if (locale, width) not in pages:
            pages[locale, width] = new_page(locale, width)
        pages[locale, width].goto(path.as_uri())
        return pages[locale, width]

    yield open_page
    for page in pages.values():
        page.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def overflowing(page):
    """The elements that are wider than their place. Only a formula may scroll sideways."""
    return page.evaluate("""() => [...document.querySelectorAll("html, body *")]
        .filter((each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
        .filter((each) => !each.closest(".formula-line, input, select, #histogram") && getComputedStyle(each).textOverflow !== "ellipsis")
        .map((each) => `${each.tagName} ${each.id} ${each.className}`)""")
