import pytest

from es_dedup.reports import write_report
from tests.browser import browser, open_page  # noqa: F401


@pytest.fixture
def show(open_page, tmp_path):  # noqa: F811
    """Opens an outcome's report, or the one that a command wrote."""

    def show(outcome=None, **options):
        if outcome:
            write_report(tmp_path / "report.html", outcome)
        return open_page(tmp_path / "report.html", **options)

    return show
