"""The examples on the pages about passages run, and print what the pages show."""

import shlex

import pytest

from tests.helpers import run
from tests.test_package import ROOT, blocks


@pytest.mark.parametrize("page", ["docs/check.md", "docs/decontaminate.md", "docs/strip.md"])
def test_the_first_command_and_the_python_run(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    done = run(*shlex.split(blocks(page, "sh")[0])[1:])
    assert blocks(page, "text")[0] in done.stdout + done.stderr
    exec(blocks(page, "python")[0], {})
    assert capsys.readouterr().out
