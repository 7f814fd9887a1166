"""The manual is true: its examples run, and print what it shows. manual.py has the convention."""

import os
import re
import shutil
from pathlib import Path

import pytest
import typer
from es_dedup.cli.commands import app

from tests import manual
from tests.helpers import COMMAND

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text("utf-8")
    for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
}
del PAGES["commands.md"]  # the help, whose examples name the user's own files


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("examples", "index_templates"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(COMMAND[0]).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # both streams in order, as at a terminal


def follow(page):
    with manual.Reader() as reader:
        for example in manual.examples(page):
            reader.follow(example)


@pytest.mark.parametrize("name", [name for name in PAGES if not manual.needs_server(PAGES[name])])
def test_a_page(name, folder):
    follow(PAGES[name])


@pytest.mark.parametrize("name", [name for name in PAGES if manual.needs_server(PAGES[name])])
def test_a_page_with_a_server(name, folder, client, url, monkeypatch):
    def its_indices():
        every = client.indices.get_alias(expand_wildcards="all")
        return [each for each in every if each.startswith(tuple(manual.indices(PAGES[name])))]

    assert its_indices() == [], "the page would write to indices that are not the test's"
    monkeypatch.setenv("ES_DEDUP_URL", url)
    try:
        follow(PAGES[name])
    finally:
        for each in its_indices():
            client.indices.delete(index=each)


def test_every_command_and_option_that_is_mentioned_exists():
    top, count = typer.main.get_command(app), 0
    for name, page in PAGES.items():
        for words in manual.commands(page):
            command, count = top, count + 1
            while hasattr(command, "commands") and words:
                assert words[0] in command.commands, (name, words)
                command = command.commands[words.pop(0)]
            known = {flag for each in command.params for flag in each.opts + each.secondary_opts}
            given = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words)))
            assert given <= {*known, "--help"}, (name, command.name)
    assert count > 50


@pytest.mark.parametrize(
    "page",
    [
        "```console\n$ echo 10 read\n11 read\n```\n",
        "```console\n$ echo one; echo two\ntwo\none\n```\n",
        "```python\nprint(1)\n```\n\n```text\n2\n```\n",
        "```sh\nfalse\ntrue\n```\n",
        "```sh\necho http://127.0.0.1:8000/query\n```\n",
    ],
)
def test_a_page_that_is_wrong_fails(page):
    with pytest.raises(AssertionError):
        follow(page)
