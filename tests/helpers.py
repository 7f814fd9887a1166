"""Running the real command, and checking what must hold of any index."""

import json
import re
import subprocess
import sys
from pathlib import Path

COMMAND = [str(Path(sys.executable).with_name("es-dedup"))]


def run(*arguments, ok=True, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert (done.returncode == 0) == ok, done.stderr
    assert "Traceback" not in done.stderr
    # Whichever test first needs a loop would hear this. test_start.py is about it.
    done.stderr = re.sub(r".*Compiling for this machine.*\n", "", done.stderr)
    return done


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8")
    return path


def parse_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def read_jsonl(path):
    return parse_jsonl(Path(path).read_text("utf-8"))


def keepers_of(outcome):
    return {pair.id: pair.duplicate_of for pair in outcome.duplicates}


def stored_groups(client, name):
    """Each stored document's group, read with a plain search. No duplicate lacks its keeper."""
    client.indices.refresh(index=name)
    body = {"size": 10_000, "query": {"exists": {"field": "group"}}, "_source": ["group"]}
    answer = client.search(index=name, body={**body, "track_total_hits": True})["hits"]
    assert answer["total"]["value"] == len(answer["hits"])
    groups = {hit["_id"]: hit["_source"]["group"] for hit in answer["hits"]}
    assert {name: group for name, group in groups.items() if groups.get(group) != group} == {}
    return groups


def stored_duplicates(client, name):
    return {name: group for name, group in stored_groups(client, name).items() if name != group}
