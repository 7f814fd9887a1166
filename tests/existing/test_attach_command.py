"""`attach` as a user types it, starting with the commands in docs/existing-search.md."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.helpers import COMMAND, parse_jsonl, read_jsonl, run
from tests.sources import OTHER, STORY, Source

PAGE = Path(__file__).parents[2] / "docs" / "existing-search.md"


def test_the_page_takes_an_index_to_results_without_duplicates(
    client, url, index_name, monkeypatch
):
    monkeypatch.setenv("ES_DEDUP_URL", url)
    monkeypatch.setenv("PATH", str(Path(COMMAND[0]).parent), prepend=os.pathsep)
    page = PAGE.read_text("utf-8").replace("dedup-articles", f"{index_name}-dedup")
    page = page.replace("articles", index_name).replace('name="es-dedup"', f'name="{index_name}"')
    _, found, written, searched, undone = (
        subprocess.run(["sh", "-ec", block], capture_output=True, encoding="utf-8", check=True)
        for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    )
    assert found.stdout == f"{index_name}/1: {index_name}/2 (1.00)\n"
    assert written.stdout == f"{index_name}/2: dedup.group = {index_name}/1, dedup.keeper = false\n"
    assert "update the dedup field of 3 documents" in written.stderr
    hits = json.loads(searched.stdout)["hits"]
    assert (hits["total"]["value"], len(hits["hits"])) == (2, 2)
    assert json.loads(undone.stdout) == {"acknowledged": True}

    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, {})
    client.cluster.delete_component_template(name=index_name)
    assert Source(client, index_name).groups() == [["1", "2"], ["3", "4"]]


def test_a_query_rejects_and_a_dry_run_in_json(client, url, index_name, tmp_path):
    source = Source(client, f"{index_name}-news").create(
        1, mappings={"properties": {"text": {"enabled": False}}}
    )
    source.put(a={"text": STORY, "n": 1}, b={"text": STORY, "n": 2}, c={"text": STORY, "n": 9})
    source.put(bad={"text": {"text": OTHER}, "n": 3})
    before, rejects = source.state(), tmp_path / "rejects.jsonl"
    command = ["attach", source.name, "--index", index_name, "--url", url, "--write-back"]
    assert "not valid JSON" in run(*command, "--query", "{n", ok=False).stderr
    for query in ("n:<5", '{"query": {"range": {"n": {"lt": 5}}}}'):
        done = run(*command, "--dry-run", "--json", "--query", query, "--rejects", rejects)
        keepers = {each["_id"]: each["dedup"]["keeper"] for each in parse_jsonl(done.stdout)}
        assert keepers == {"a": True, "b": False, "c": True, "bad": True}
        assert len(read_jsonl(rejects)) == 1
    assert source.state() == before
