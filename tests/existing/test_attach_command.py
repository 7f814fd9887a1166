"""`attach` as a user types it."""

from tests.helpers import parse_jsonl, read_jsonl, run
from tests.sources import OTHER, STORY, Source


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
