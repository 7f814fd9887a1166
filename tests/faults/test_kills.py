"""A command that is killed at any request, and run again, ends as one that never was."""

import random
import signal
from itertools import count
from typing import NamedTuple

import pytest

from es_dedup import DedupError, DedupIndex, compare
from es_dedup.methods.overlap import Overlap
from tests.corpus import article, articles
from tests.faults.support import (
    EXCERPT,
    LEASE,
    OTHER,
    STORY,
    THIRD,
    actions,
    batches_of,
    contents,
    first_copies,
    is_write,
    kind,
    nth,
    planted,
    records,
    stopped_at,
    with_actions,
    writers,
)
from tests.helpers import keepers_of, run, stored_groups, write_jsonl

BATCH = 12


class Scenario(NamedTuple):
    stored: list
    command: str
    given: list = ()
    skip: bool = False
    settings: dict = {}  # noqa: RUF012

    def prepare(self, client, name):
        if self.stored:
            # Only then does the threshold alone decide, so that `regroup` has work to do.
            loose = self.command == "regroup"
            DedupIndex(client, name, keep=self.settings.get("keep"), remove_variants=loose).add(
                self.stored
            )

    def arguments(self, folder):
        options = [f"--{key}={value}" for key, value in self.settings.items()]
        if self.command == "index":
            file = write_jsonl(folder / "given.jsonl", self.given)
            return ["index", file, *options, *["--skip-duplicates"] * self.skip]
        return [self.command, *self.given, *options]

    def apply(self, client, name):
        index = DedupIndex(client, name, **self.settings)
        if self.command == "index":
            return keepers_of(index.add(self.given, skip_duplicates=self.skip))
        if self.command == "delete":
            return bool(index.delete(self.given)) and None
        return keepers_of(index.regroup())


LONGER = STORY + OTHER[:70]
FOOTED = [{**r, "text": r["text"] + STORY} for r in articles(BATCH, paragraphs=1)]
GROUPS = records(a=STORY, b=STORY, part=EXCERPT, c=STORY, d=OTHER, e=OTHER, f=THIRD)
PARTS = records(part=EXCERPT, again=EXCERPT, other=OTHER)
SCENARIOS = {
    "new": Scenario([], "index", planted(5, 3)),
    "new, keepers only": Scenario([], "index", planted(5, 3), skip=True),
    "boilerplate": Scenario([], "index", FOOTED),
    "edits": Scenario(GROUPS, "index", records(a=THIRD, n=STORY, d=OTHER + "完", e="新的一篇")),
    "displacing": Scenario(PARTS, "index", records(n=THIRD, whole=STORY), settings={"keep": "longest"}),
    "displacing, keepers only": Scenario(
        PARTS[::2], "index", records(n=THIRD, whole=STORY), True, {"keep": "longest"}
    ),
    "delete": Scenario(GROUPS, "delete", ["a", "e", "d"]),
    "delete in batches": Scenario(planted(7, 3), "delete", [r["id"] for r in planted(7, 3)[:15]]),
    "regroup": Scenario(
        [*records(a=STORY, b=LONGER), *articles(BATCH), *records(c=LONGER, d=STORY)],
        "regroup",
        settings={"threshold": 0.95},
    ),
}  # fmt: skip


def whole(request, forward):
    forward(request)


def later_half(request, forward):
    """Parts of a batch travel side by side, and shards apply them in any order."""
    each = actions(request)
    forward(with_actions(request, each[len(each) // 2 :]))


def is_bulk(request):
    return kind(request) == "_bulk"


def before_the_last_answer(scenario):
    """A `delete` that holds no lease leaves no trace, so its rerun is a second `delete`."""
    if scenario.command != "delete":
        return is_write
    left = []

    def matches(request):
        left.extend([request] * (kind(request) == "lease" and b'{"delete"' in request.body))
        return is_write(request) and not left

    return matches


@pytest.fixture
def sweep(url, client, index_name, tmp_path, monkeypatch, short_leases):
    """Kills the command at each request that `matches` in turn. Returns how often."""
    monkeypatch.setattr(Overlap, "batch_size", BATCH)

    def run_all(scenario, matches, land):
        scenario.prepare(client, index_name)
        reported = scenario.apply(client, index_name)
        expected = contents(client, index_name)
        for moment in count():
            name = f"{index_name}-{moment}"
            scenario.prepare(client, name)
            arguments = [*scenario.arguments(tmp_path), "--index", name]
            status, said = stopped_at(
                url, arguments, nth(moment, matches), land, signal.SIGKILL, batches_of(BATCH)
            )
            if status:
                assert status == -signal.SIGKILL, said
                stored_groups(client, name)  # even now no duplicate lacks its keeper
                again = scenario.apply(client, name)
                if not scenario.stored:
                    assert again == reported, moment
            assert contents(client, name) == expected, moment
            assert not client.exists(index=name, id=LEASE)
            client.indices.delete(index=name)
            if not status:
                break
        return moment

    return run_all


@pytest.mark.parametrize("name", ["edits", "delete"])
def test_killed_inside_each_bulk_request(sweep, name):
    assert sweep(SCENARIOS[name], is_bulk, later_half) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in ("edits", "delete")])
def test_killed_inside_each_bulk_request_of_the_others(sweep, name):
    assert sweep(SCENARIOS[name], is_bulk, later_half) >= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_killed_after_each_write(sweep, name):
    assert sweep(SCENARIOS[name], before_the_last_answer(SCENARIOS[name]), whole) >= 4


@pytest.mark.slow
def test_the_command_itself_takes_over_from_a_killed_one(url, client, index_name, tmp_path):
    given = planted(4000, 3)
    arguments = ["index", write_jsonl(tmp_path / "a.jsonl", given), "--index", index_name]
    status, _ = stopped_at(url, arguments, nth(5, is_bulk), later_half, signal.SIGKILL)
    assert status == -signal.SIGKILL
    assert "12,000 read = 4,000 kept" in run(*arguments, "--url", url).stderr
    assert client.count(index=index_name)["count"] == len(given)
    found = {
        p.id: p.duplicate_of for g in DedupIndex(client, index_name).groups() for p in g.duplicates
    }
    assert found == {name: group for name, group in first_copies(given).items() if name != group}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_does_not_wait_for_the_server_and_hands_the_lease_on(
    url, client, index_name, tmp_path, number
):
    given = planted(5, 3)
    arguments = ["index", write_jsonl(tmp_path / "a.jsonl", given), "--index", index_name]
    # The proxy never answers, and fails the test if the process outwaits it.
    status, _ = stopped_at(url, arguments, is_bulk, later_half, number)
    assert status in (130, 143)
    assert writers(client, index_name) == [True]
    DedupIndex(client, index_name).add(given)
    assert stored_groups(client, index_name) == first_copies(given)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_any_changes_cut_off_anywhere_leave_the_groups_sound(
    through, client, index_name, short_leases, seed
):
    """No change is run again here: whichever comes next must mend what the last one left."""
    rng = random.Random(seed)
    lines = article("pool", paragraphs=9).split("\n")
    left = [1000]

    def cut_off(request, forward):
        left[0] -= is_write(request) and kind(request) != "lease"
        if left[0] == 0 and is_bulk(request):
            each = actions(request)
            forward(with_actions(request, rng.sample(each, rng.randint(1, len(each)))))
        return forward(request) if left[0] > 0 else None

    index = through(cut_off, keep=["longest", "first"][seed % 2])
    index.add([])
    allowed = {name: {None} for name in "abcdefgh"}
    for _ in range(12):
        left[0] = rng.randint(1, 7)
        names = rng.sample(sorted(allowed), rng.randint(1, 4))
        texts = {n: "\n".join(lines[rng.randrange(4) :][: rng.choice([1, 5, 6])]) for n in names}
        try:
            if rng.random() < 0.3:
                texts = dict.fromkeys(names)
                index.delete(names, missing_ok=True)
            else:
                index.add(records(**texts))
            allowed |= {name: {text} for name, text in texts.items()}
        except DedupError:
            allowed |= {name: allowed[name] | {text} for name, text in texts.items()}
        stored_groups(client, index_name)
    left[0] = 1000
    index.mend()
    stored = contents(client, index_name)
    texts = {name: text for name, _, text in stored}
    assert all(texts.get(name) in allowed[name] for name in allowed)
    assert all(compare(texts[group], text).verdict.duplicate for _, group, text in stored)
    keepers = [text for name, group, text in stored if name == group]
    assert not any(
        compare(earlier, text).verdict.duplicate
        for n, text in enumerate(keepers)
        for earlier in keepers[:n]
    )
