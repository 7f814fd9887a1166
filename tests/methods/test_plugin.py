"""The package in docs/plugins.md, really installed, and used through the command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import parse_jsonl, read_jsonl, run, stored_duplicates, write_jsonl
from tests.sources import Source

PAGE = Path(__file__).parents[2] / "docs" / "plugins.md"
RECORDS = [
    {"id": "first", "site": "x", "text": "alpha\nbravo\ncharlie"},
    {"id": "copy", "site": "x", "text": "bravo\nalpha\nsomething much longer than the rest"},
    {"id": "elsewhere", "site": "y", "text": "alpha\nbravo\ncharlie"},
    {"id": "empty", "site": "x", "text": "a"},
]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a process that has the package."""
    project, target = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("target")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        (project / name).write_text(text, "utf-8")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", target, project], check=True)
    return {**os.environ, "PYTHONPATH": str(target)}


@pytest.fixture
def pages(tmp_path):
    return write_jsonl(tmp_path / "pages.jsonl", RECORDS)


def test_it_runs_in_memory_with_its_own_options(installed, pages, tmp_path):
    out = tmp_path / "duplicates.jsonl"
    command = ["dedup", pages, "--method", "lines", "--duplicates", out]
    assert "unknown method 'lines'" in run(*command, ok=False).stderr
    run(*command, env=installed)
    assert read_jsonl(out) == [
        {"id": "copy", "duplicate_of": "first", "score": 0.6667, "reason": "lines"}
    ]
    run(*command, "--set", "lines.shortest=6", env=installed)
    assert read_jsonl(out) == []


def test_it_runs_in_several_processes(installed, tmp_path):
    texts = [f"{n % 4000:0300}\n{n % 4000 + 1:0400}" for n in range(6000)]
    path = write_jsonl(tmp_path / "large.jsonl", [{"text": text} for text in texts])
    done = run("dedup", path, "--method", "lines", "--workers", 2, env=installed)
    assert [each["text"] for each in parse_jsonl(done.stdout)] == texts[:4000]


def test_one_for_the_release_is_told_its_upgrade_step(installed, pages, tmp_path):
    source = Path(installed["PYTHONPATH"], "dedup_lines.py").read_text("utf-8")
    old = source.replace("document, keeper)", "document, keeper, common)")
    (tmp_path / "dedup_lines.py").write_text(old, "utf-8")
    env = installed | {"PYTHONPATH": os.pathsep.join([str(tmp_path), installed["PYTHONPATH"]])}
    done = run("dedup", pages, "--method", "lines", env=env, ok=False)
    assert "Remove the parameter `common` from its `judge`" in done.stderr


def test_it_runs_on_an_index_which_remembers_it(installed, pages, client, url, index_name):
    index = ["--index", index_name, "--url", url]
    run("index", pages, *index, "--method", "lines", env=installed)
    assert stored_duplicates(client, index_name) == {"copy": "first"}
    [answer] = parse_jsonl(run("query", "charlie", *index, "--json", env=installed).stdout)
    assert {match["id"] for match in answer["matches"]} == {"first", "elsewhere"}
    assert "unknown method 'lines'" in run("index", pages, *index, ok=False).stderr


def test_attach_gives_it_the_fields_that_it_reads(installed, client, url, index_name):
    source = Source(client, f"{index_name}-pages").create(1).put(**{r["id"]: r for r in RECORDS})
    index = ["--index", index_name, "--url", url]
    run("attach", source.name, *index, "--method", "lines", "--write-back", env=installed)
    assert source.groups() == [["elsewhere"], ["empty"], ["first", "copy"]]
