import pytest

from tests.engine.support import corpus
from tests.helpers import run, write_jsonl


@pytest.fixture(scope="package")
def large(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("large") / "large.jsonl", corpus())


@pytest.fixture(scope="package")
def expected(large):
    """The duplicates that one worker finds."""
    found = run("dedup", large, "--workers", 1, "--duplicates", "-").stdout
    assert found.count("\n") > 250
    return found
