"""Corpora with known groups, what an index holds, and commands that can be stopped halfway."""

import json
import random
import subprocess
import sys
import threading
from dataclasses import replace

from es_dedup import DedupIndex
from tests.corpus import article, articles
from tests.helpers import stored_groups
from tests.proxy import Proxy, Response

STORY, OTHER, THIRD = article("story", paragraphs=6), article("other"), article("third")
EXCERPT = STORY.split("\n")[2]
LEASE = "es-dedup:lease"


def records(**texts):
    return [{"id": name, "text": text} for name, text in texts.items()]


def planted(stories, copies, seed=0, prefix="a"):
    """Shuffled stories and their copies, each id `story-copy`. Any copy matches any other."""
    given = [
        {"id": f"{story['id']}-{n}", "text": story["text"] + "（完）" * (n % 2) + "！" * (n // 2)}
        for story in articles(stories, prefix=prefix)
        for n in range(copies)
    ]
    random.Random(seed).shuffle(given)
    return given


def story_of(name):
    return name.partition("-")[0]


def first_copies(given):
    """The right group for each of `planted`."""
    first = {}
    return {r["id"]: first.setdefault(story_of(r["id"]), r["id"]) for r in given}


def contents(client, name):
    """Every document in turn, with its group. It is also checked that none lacks its keeper."""
    groups = stored_groups(client, name)
    return [(d.id, groups[d.id], d.text) for d in DedupIndex(client, name).documents()]


def kind(request):
    """`_bulk`, `_search` and so on, or `lease`."""
    last = request.path.partition("?")[0].rpartition("/")[2]
    if last == "_bulk" and LEASE.encode() in request.body.partition(b"\n")[0]:
        return "lease"
    return last if last.startswith("_") else "index"


def writers(client, name):
    """Whether each writer in the index's queue has stopped."""
    found = client.get(index=name, id=LEASE, ignore=404).get("_source", {"lease": {"writers": {}}})
    return [slot["stopped"] for slot in found["lease"]["writers"].values() if slot]


def is_write(request):
    return request.method in ("PUT", "DELETE") or kind(request) in ("_bulk", "_refresh", "lease")


def refusal(status, name, reason="injected"):
    cause = {"type": name, "reason": reason}
    return Response.of(status, {"error": {"root_cause": [cause], **cause}, "status": status})


def actions(request):
    """A bulk request's actions, each as its lines."""
    lines = iter(request.body.splitlines(keepends=True))
    return [line if "delete" in json.loads(line) else line + next(lines) for line in lines]


def with_actions(request, chosen):
    return replace(request, body=b"".join(chosen))


def start(*arguments, prelude="", **options):
    """The real command in a process of its own, after `prelude`."""
    script = f"{prelude}\nfrom es_dedup.cli import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], **pipes, **options
    )


def batches_of(size):
    return f"from es_dedup.methods.overlap import Overlap; Overlap.batch_size = {size}"


def stopped_at(url, arguments, is_moment, land, signal, prelude=""):
    """Run a command, and signal it in the middle of the first request that `is_moment`.

    `land(request, forward)` says how much of that request reaches the server. No answer comes back.
    Returns the exit status and the standard error.
    """
    lock, sent = threading.Lock(), []

    def hook(request, forward):
        with lock:
            is_now = not sent and is_moment(request)
            if is_now:
                sent.append(request)
                land(request, forward)
                process.send_signal(signal)
        if not is_now:
            return forward(request)
        process.wait(60)
        return None

    with (
        Proxy(url, hook) as proxy,
        start(*arguments, "--url", proxy.url, prelude=prelude) as process,
    ):
        said = process.communicate(timeout=300)[1]
    assert "Traceback" not in said
    return process.returncode, said


def nth(count, matches):
    """True for the `count`th request that `matches`, from 0."""
    seen = []

    def is_moment(request):
        seen.extend([request] if matches(request) else [])
        return matches(request) and len(seen) == count + 1

    return is_moment
