"""`attach` beside a busy application, behind a faulty network, and killed."""

import random
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from es_dedup import DedupError, DedupIndex, attach
from es_dedup.connection import connect
from es_dedup.existing import tables
from es_dedup.methods.overlap import Overlap
from es_dedup.stores.opensearch import lease, transport
from tests.corpus import article
from tests.helpers import COMMAND, stored_groups
from tests.proxy import Proxy, Response
from tests.sources import OTHER, STORY, THIRD, Source, by_text, unordered


@pytest.fixture
def through(url, index, source, monkeypatch):
    """Attaches with write-back behind a proxy's hook."""
    monkeypatch.setattr(transport, "BACK_OFF", (0, 0))

    def run(hook):
        with Proxy(url, hook) as proxy:
            return attach(DedupIndex(connect(proxy.url), index.name), source.name, write_back=True)

    return run


def is_write_back(request):
    return "-news/_bulk" in request.path and b'"dedup"' in request.body


def failed_shard(answer):
    answer["_shards"].update(failed=1, successful=answer["_shards"]["total"] - 1)
    answer["hits"].update(hits=[], total={"value": 0})


def timed_out(answer):
    answer.update(timed_out=True, aggregations={"by": {"buckets": [], "sum_other_doc_count": 0}})


def short_page(answer):
    answer["hits"]["hits"] = answer["hits"]["hits"][1:]


def cut_aggregation(answer):
    if "sum_other_doc_count" in answer.get("aggregations", {}).get("by", {}):
        answer["aggregations"]["by"].update(buckets=[], sum_other_doc_count=3)


def test_part_of_an_answer_is_never_taken_for_deletions(source, index, through):
    source.create().put(a=STORY, b=STORY, c=OTHER, d=THIRD)
    attach(index, source.name, write_back=True)
    source.put(e=STORY)
    ours = Source(index.client, index.name)
    before = source.state(), ours.state()
    for spoil, message in [
        (failed_shard, "not every shard"),
        (timed_out, "timed out"),
        (short_page, "answered with"),
        (cut_aggregation, "cut the list"),
    ]:

        def hook(request, forward, spoil=spoil):
            if not request.path.startswith(f"/{source.name}/_search"):
                return forward(request)
            spoil(answer := forward(request).json())
            return Response.of(200, answer)

        with pytest.raises(DedupError, match=message):
            through(hook)
    assert (source.state(), ours.state()) == before


def test_a_document_that_a_listing_misses_is_not_deleted(source, index, through):
    source.create(1).put(a=STORY, b=STORY)
    attach(index, source.name, write_back=True)
    source.put(c=OTHER)
    moves = ["a"]

    def hook(request, forward):
        if moves and source.name in request.path and b"seq_no_primary_term" in request.body:
            source.put(**{moves.pop(): STORY})  # out of the range that is about to be listed
        return forward(request)

    assert through(hook).deleted == 0 and not moves
    assert source.groups() == [["a", "b"], ["c"]]


def test_each_lost_answer_is_asked_for_again(source, through):
    source.create().put(**{f"d{n}": article(n % 5) for n in range(12)})
    before, lost = source.bodies(), set()

    def hook(request, forward):
        answer = forward(request)
        concerns_source = source.name in request.path or request.path.startswith("/_")
        if not concerns_source or (request.path, request.body) in lost:
            return answer
        lost.add((request.path, request.body))
        return None

    assert through(hook).waiting == 0
    assert unordered(source.groups()) == by_text(source) and source.bodies() == before


def test_write_back_never_overwrites_or_resurrects(source, through):
    source.create(1).put(a=STORY, edited=STORY, deleted=STORY, remade=STORY, counted=STORY)
    expected = []

    def hook(request, forward):
        if is_write_back(request) and not expected:
            source.delete("deleted", "remade")
            source.put(edited=OTHER, remade=THIRD, counted={"_op_type": "update", "doc": {"n": 1}})
            expected.append(source.bodies())
        return forward(request)

    through(hook)
    assert [source.bodies()] == expected
    assert source.groups() == [["a", "counted"], ["edited"], ["remade"]]


def test_write_back_does_not_bring_back_a_deleted_index(client, index_name, index, url):
    old, new = (Source(client, f"{index_name}-news-{n}").create(1).put(a=STORY) for n in (1, 2))

    def hook(request, forward):
        answer = forward(request)
        if (request.method, request.path) == ("PUT", f"/{new.name}/_mapping"):  # then it writes
            client.indices.delete(index=old.name)
        return answer

    with Proxy(url, hook) as proxy:
        attach(DedupIndex(connect(proxy.url), index.name), f"{index_name}-news-*", write_back=True)
    assert not client.indices.exists(index=old.name)
    assert new.groups() == [["a"]]


def test_a_refusal_names_its_cause(source, through):
    source.create(1).put(a=STORY)
    with pytest.raises(DedupError, match="password"):
        through(lambda request, forward: Response(401))


@pytest.mark.parametrize("writes", [150, pytest.param(5000, marks=pytest.mark.slow)])
def test_following_a_writer_converges_and_loses_none_of_its_writes(source, index, url, writes):
    rng = random.Random(writes)
    texts = [article(n, 1) for n in range(writes // 5)]
    written = {f"d{n}": {"text": rng.choice(texts)} for n in range(40)}
    source.create(3, {"refresh_interval": "100ms"}).put(**written)
    arguments = ["attach", source.name, "--index", index.name, "--url", url, "--write-back"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "--follow", "--interval", "0.05"], stderr=subprocess.PIPE, text=True
    ) as follower:
        try:
            assert "40 documents" in follower.stderr.readline()
            for step in range(writes):
                name, choice = f"d{rng.randrange(writes // 3)}", rng.random()
                target = {"index": source.name, "id": name}
                if name not in written or choice < 0.3:
                    written[name] = {"text": rng.choice(texts), "step": step}
                    source.client.index(**target, body=written[name])
                elif choice < 0.8:
                    change = {"text": rng.choice(texts)} if choice < 0.55 else {"views": step}
                    written[name] |= change
                    source.client.update(**target, body={"doc": change}, retry_on_conflict=9)
                else:
                    del written[name]
                    source.client.delete(**target)
            source.client.indices.refresh(index=source.name)
            deadline = time.monotonic() + 120
            while not converged(source) and time.monotonic() < deadline:
                assert follower.poll() is None, follower.stderr.read()
                time.sleep(0.1)
        finally:
            follower.terminate()
        assert "Traceback" not in follower.stderr.read()
    assert {address.id: body for address, body in source.bodies().items()} == written
    assert unordered(source.groups()) == by_text(source)


def converged(source):
    marks = {hit["_id"]: hit["_source"].get("dedup", {}) for hit in source.search()}
    for names in by_text(source):
        keepers = [f"{source.name}/{name}" for name in names if marks[name].get("keeper")]
        if len(keepers) != 1 or any(marks[name].get("group") != keepers[0] for name in names):
            return False
    return True


# The real command, with batches so small that a few documents make several.
SMALL_BATCHES = """
from es_dedup.cli import main
from es_dedup.existing import tables
from es_dedup.methods.overlap import Overlap
Overlap.batch_size, tables.READ_BATCH, tables._BATCH = 4, 8, 6
main()
"""


class Killing:
    """One history: attach, change the source, attach. A process dies after its nth write."""

    def __init__(self, client, url, name, second_run):
        self.url, self.second_run = url, second_run
        self.source, self.index = (
            Source(client, f"{name}-news"),
            DedupIndex(client, f"{name}-dedup"),
        )
        parts = [article(n, 2) for n in range(5)]
        # Excerpts, and texts that hold them, so that the groups depend on the order.
        texts = [*parts, *(f"{a}\n{b}" for a, b in pairwise(parts))] * 2
        random.Random(1).shuffle(texts)
        self.source.create(1).put(**{f"d{n}": text for n, text in enumerate(texts)})
        if second_run:
            attach(self.index, self.source.name, write_back=True)
            self.source.delete("d0", "d2").put(d1=STORY, d3=texts[0], d4=texts[4] + "完")
            self.source.put(**{f"n{n}": text for n, text in enumerate(texts[:6])})

    def run(self, kill_after=None):
        """Returns the number of writes that the process made."""
        writes = 0

        def hook(request, forward):
            nonlocal writes
            answer = forward(request)
            if request.method in ("PUT", "DELETE") or "/_bulk" in request.path:
                writes += 1
                if writes == kill_after:
                    process.kill()
                    process.wait()
            return answer

        with Proxy(self.url, hook) as proxy:
            arguments = ["attach", self.source.name, "--index", self.index.name, "--write-back"]
            command = [sys.executable, "-c", SMALL_BATCHES, *arguments, "--url", proxy.url]
            process = subprocess.Popen(command)
            assert process.wait() == 0 or kill_after
        return writes

    def end(self):
        attach(self.index, self.source.name, write_back=True)
        assert self.source.marks() == stored_groups(self.index.client, self.index.name)
        return self.source.groups(), {a.id: body for a, body in self.source.bodies().items()}


@pytest.mark.parametrize(
    ("second_run", "part"),
    [
        (True, None),
        *(
            pytest.param(again, n, marks=pytest.mark.slow)
            for again in (False, True)
            for n in range(3)
        ),
    ],
)
def test_killed_and_run_again_it_ends_the_same(
    client, url, index_name, monkeypatch, second_run, part
):
    """The three parts together kill it after each of its writes."""
    monkeypatch.setattr(lease, "EXPIRY", 0.1)  # how long the dead process's lease is waited for
    monkeypatch.setattr(Overlap, "batch_size", 4)
    monkeypatch.setattr(tables, "READ_BATCH", 8)
    whole = Killing(client, url, index_name, second_run)
    writes = whole.run()
    expected = whole.end()
    for moment in [writes // 2] if part is None else range(1 + part, writes + 1, 3):
        killed = Killing(client, url, f"{index_name}-{moment}", second_run)
        killed.run(kill_after=moment)
        assert killed.end() == expected, f"killed after write {moment} of {writes}"
        client.indices.delete(index=f"{killed.source.name},{killed.index.name}")
