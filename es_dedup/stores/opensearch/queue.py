"""The queue of an index's writers: one document, which exists while any of them is at work.

The server merges a partial update into it in one step, and answers with the whole. So a writer
joins, gets a number and learns who is ahead in one request, with no script and no contention.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from es_dedup.documents import RESERVED_ID
from es_dedup.stores.opensearch.claims import Claim
from es_dedup.stores.opensearch.transport import Action, Item, Oversized, TooLarge, Transport
from es_dedup.support.encoding import encode

_EXPECTED = 409, "document_missing_exception"
_SOLE_WRITER = "sole"  # an index may hold a journal from when writers had no queue


class Journal(NamedTuple):
    """What another writer needs to know to mend an unfinished change."""

    writes: Sequence[str] = ()  # ids whose writes may still be on their way
    unsettled: Sequence[str] = ()  # documents and groups to decide again
    skip_duplicates: bool = False
    deletion: str = ""  # names the call to `delete` that this change is part of


class Slot(NamedTuple):
    """One writer in the queue."""

    shared: bool  # it has a claim, and only adds documents
    journal: Mapping[str, Mapping[str, Any]]  # numbered parts, so that none overwrites another
    tries: int = 0  # how often it has been taken for dead during this change
    beat: int = 0
    number: int = 0  # published with its first beat
    stopped: bool = False


class View(NamedTuple):
    """The queue at one moment."""

    slots: dict[str, Slot]
    vacated: int  # a merge cannot remove a name, only empty it
    number: int  # rises with every change
    term: int

    @property
    def unchanged(self) -> dict[str, int]:
        """The condition for a write that counts only if the queue is still like this."""
        return {"if_seq_no": self.number, "if_primary_term": self.term}


class Queue:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def read(self) -> View | None:
        found = next(self._transport.get([RESERVED_ID]), None)
        return _view(found, found["_source"]) if found else None

    def claims(self, names: Collection[str]) -> dict[str, Claim]:
        """Those that are there. One may be written a moment after its slot."""
        found = self._transport.get([_claim_address(name) for name in names])
        return {i["_id"].rpartition(":")[2]: Claim.from_json(i["_source"]["lease"]) for i in found}

    def join(self, name: str, slot: Slot, claim: Claim | None) -> View:
        lease = {"writers": {name: slot._asdict()}}
        actions = [_update_action(lease, upsert=True)]
        if claim:
            actions.append(_action("index", _claim_address(name), {"lease": claim.as_json()}))
        view = self._update(*actions)
        assert view
        return view

    def change(self, name: str, **fields: Any) -> View | None:
        """None if there is no queue."""
        return self._update(_update_action({"writers": {name: fields}}))

    def stop(self, names: Collection[str], seen: View) -> View | None:
        """Mark writers as dead, unless anything has happened since they were `seen` to be."""
        lease = {"writers": {name: {"stopped": True} for name in names}}
        return _updated(self._send(_update_action(lease, seen=seen)))

    def give_up(self, name: str) -> None:
        """Mark oneself as dead, with no second try and no long wait."""
        action = _update_action({"writers": {name: {"stopped": True}}})
        self._transport.once("POST", f"{self._transport.path}/_bulk", action.lines)

    def remove(self, slots: Mapping[str, Slot]) -> View | None:
        lease: dict[str, Any] = {"writers": dict.fromkeys(slots)}
        if _SOLE_WRITER in slots:
            lease["journal"] = None
        return self._update(*_claim_removals(slots), _update_action(lease))

    def close(self, slots: Mapping[str, Slot], seen: View) -> int | None:
        """Delete the claims of its last `slots`, and the queue unless it has changed.

        Returns the number of that deletion.
        """
        action = _action("delete", {"_id": RESERVED_ID, **seen.unchanged})
        item = self._send(*_claim_removals(slots), action)
        return None if "error" in item else int(item["_seq_no"])

    def compact(self, seen: View) -> None:
        """Drop the vacated names, unless the queue has changed."""
        writers = {name: slot._asdict() for name, slot in seen.slots.items()}
        address = {"_id": RESERVED_ID, **seen.unchanged}
        self._send(_action("index", address, {"lease": {"writers": writers}}))

    def _update(self, *actions: Action) -> View | None:
        while (item := self._send(*actions))["status"] == 409:
            pass  # the server's own tries were not enough
        return _updated(item)

    def _send(self, *actions: Action) -> Item:
        """Returns the answer for the queue itself."""
        answers: dict[str, list[Item]] = {}
        try:
            self._transport.bulk(actions, tolerate=_EXPECTED, answers=answers)
        except Oversized as error:
            raise TooLarge(str(error)) from None
        return answers[RESERVED_ID][0]


def _updated(item: Item) -> View | None:
    return None if "error" in item else _view(item, item["get"]["_source"])


def _view(answer: Item, source: Mapping[str, Any]) -> View:
    lease = source["lease"]
    writers = lease.get("writers", {})
    # A beat that arrives after its writer was removed leaves part of a slot.
    slots = {name: Slot(**each) for name, each in writers.items() if each and "shared" in each}
    vacated = len(writers) - len(slots)
    if journal := lease.get("journal"):
        slots[_SOLE_WRITER] = Slot(False, {"0": journal}, stopped=True)
    return View(slots, vacated, answer["_seq_no"], answer["_primary_term"])


def _update_action(
    lease: Mapping[str, Any], *, seen: View | None = None, upsert: bool = False
) -> Action:
    condition = seen.unchanged if seen else {"retry_on_conflict": 20}
    body = {"doc": {"lease": lease}, "doc_as_upsert": upsert, "detect_noop": False, "_source": True}
    return _action("update", {"_id": RESERVED_ID, **condition}, body)


def _claim_address(name: str) -> dict[str, str]:
    """On the queue's shard, where both are written at one go."""
    return {"_id": f"{RESERVED_ID}:{name}", "routing": RESERVED_ID}


def _claim_removals(slots: Mapping[str, Slot]) -> list[Action]:
    return [_action("delete", _claim_address(name)) for name, slot in slots.items() if slot.shared]


def _action(kind: str, address: Mapping[str, Any], *body: Any) -> Action:
    lines = b"".join(encode(line) + b"\n" for line in ({kind: address}, *body))
    return Action(address["_id"], lines)
