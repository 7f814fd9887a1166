"""A change that involves decisions, cut off at any write and run again, ends as a whole one does."""

from itertools import count

import pytest

from es_dedup import DedupError, DedupIndex
from es_dedup.methods.overlap import Overlap
from tests.decisions.support import RECORDS, TEXTS, USUAL, keep, remove, undo, usual
from tests.faults.support import actions, is_write, kind, with_actions
from tests.helpers import stored_duplicates, stored_groups

DECISIONS = [keep("edited"), remove("variant", "lake")]
DECIDED = usual(edited=None, edited_copy="edited", variant="lake", variant_copy="lake")
WITHOUT_LAKE = usual(edited=None, edited_copy="edited", lake_copy=None)
EDITED_LAKE = [{"id": "lake", "text": TEXTS["lake"] + "（完）"}]
UNDO = [undo("edited"), undo("variant")]


def decided(index):
    index.add(RECORDS, decisions=DECISIONS)


def lake_deleted(index):
    decided(index)
    index.delete("lake")


# What is stored first, the change, and the duplicates afterwards.
SCENARIOS = {
    "adding": (lambda i: i.add([]), decided, DECIDED),
    "deciding": (lambda i: i.add(RECORDS), lambda i: i.decide(DECISIONS), DECIDED),
    "undoing": (decided, lambda i: i.decide(UNDO), USUAL),
    "a text changes": (decided, lambda i: i.add(EDITED_LAKE), usual(edited=None, edited_copy="edited")),
    "a keeper goes": (decided, lambda i: i.delete("lake", missing_ok=True), WITHOUT_LAKE),
    "a keeper returns": (lake_deleted, lambda i: i.add(RECORDS), DECIDED),
}  # fmt: skip
QUICK = "a keeper returns"


@pytest.mark.parametrize(
    "name", [n if n == QUICK else pytest.param(n, marks=pytest.mark.slow) for n in SCENARIOS]
)
def test_cut_off_at_each_write(through, client, index_name, short_leases, monkeypatch, name):
    monkeypatch.setattr(Overlap, "batch_size", 4)
    prepare, change, expected = SCENARIOS[name]
    left = [0]

    def cut_off(request, forward):
        left[0] -= is_write(request) and kind(request) != "lease"
        if left[0] == 0 and kind(request) == "_bulk":
            each = actions(request)
            forward(with_actions(request, each[len(each) // 2 :]))
        return forward(request) if left[0] > 0 else None

    for moment in count(1):
        own, left[0] = f"{index_name}-{moment}", moment
        prepare(DedupIndex(client, own))
        try:
            change(through(cut_off, own))
        except DedupError:
            stored_groups(client, own)  # even now no duplicate lacks its keeper
            change(DedupIndex(client, own))
        assert stored_duplicates(client, own) == expected, moment
        if left[0] > 0:
            break
    assert moment > 2


def test_decisions_that_were_saved_are_applied_by_whoever_writes_next(through, index, short_leases):
    index.add(RECORDS)
    saved = []

    def cut_off(request, forward):
        if saved:
            return None
        saved.extend(
            [request] * (kind(request) == "_bulk" and b"es-dedup:decisions" in request.body)
        )
        return forward(request)

    with pytest.raises(DedupError):
        through(cut_off).decide(DECISIONS)
    assert stored_duplicates(index.client, index.name) == USUAL
    index.add(["另一件事"])
    assert stored_duplicates(index.client, index.name) == DECIDED
