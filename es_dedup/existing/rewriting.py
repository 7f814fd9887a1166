"""Changing the `dedup` field of the user's documents, and nothing else about them.

An update would parse a document and write it anew, under a higher version. So the stored text is
indexed again with the field laid over it, under the version that it has (`external_gte`). The
server refuses that if the application has raised the version meanwhile. It cannot see a write that
kept the version, or a deletion that it has forgotten. So the same request looks at each document
just before it is replaced, and whatever was displaced is put back.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from es_dedup.existing.marks import FIELD, Mark
from es_dedup.existing.source import Address, SourceIndex, fetch
from es_dedup.existing.verbatim import VerbatimSources, merged
from es_dedup.stores.opensearch.transport import Action, Conflict, Item, Transport
from es_dedup.support.encoding import encode
from es_dedup.support.parallel import map_ahead

CHANGED, MISSING = 409, 404


class _Rewrite(NamedTuple):
    address: Address
    over: Item  # the version, sequence number and term of what it replaces
    source: str


def rewrite(
    transport: Transport, index: SourceIndex, marks: Iterable[tuple[Mark, int | None]]
) -> dict[str, int]:
    """Mark documents of one index, each only if it is still at the sequence number beside it.

    Returns the new sequence numbers of those that were marked, by name.
    """
    writer = _Writer(transport.to(index.name, VerbatimSources()), index.in_stream)
    wanted = {mark.address: (mark, seq) for mark, seq in marks}

    def write(found: Mapping[Address, Item]) -> dict[str, int]:
        return writer.replace(
            [
                _Rewrite(address, hit, merged(hit["_source"], {FIELD: mark.as_field()}))
                for address, hit in found.items()
                for mark, seq in [wanted[address]]
                if seq in (None, hit["_seq_no"])
            ]
        )

    written = map_ahead(write, fetch(writer.transport, wanted), transport.workers)
    return {name: seq for some in written for name, seq in some.items()}


def lines(kind: str, address: Address, body: bytes | None = None, /, **condition: Any) -> bytes:
    header = encode({kind: {**address.as_target(), **condition}})
    return b"%s\n" % header if body is None else b"%s\n%s\n" % (header, body)


def look(address: Address) -> bytes:
    """A bulk action that changes nothing, and answers with the document."""
    return lines("update", address, b'{"doc":{},"_source":true}')


class _Writer(NamedTuple):
    transport: Transport
    in_stream: bool

    def replace(self, rewrites: list[_Rewrite]) -> dict[str, int]:
        written, displaced, revived = {}, [], []
        for (address, over, source), seen, wrote in self._send(rewrites):
            there = seen.get("get")
            if wrote["result"] == "created":
                undo = lines("delete", address, **self._condition(wrote))
                revived.append(Action(address.name, undo))
            # With our own text there, it was a first try whose answer was lost.
            elif there and there["_seq_no"] != over["_seq_no"] and there["_source"] != source:
                displaced.append(_Rewrite(address, wrote, there["_source"]))
            else:
                written[address.name] = wrote["_seq_no"]
        self.transport.bulk(revived, tolerate=[CHANGED])
        if displaced:
            self.replace(displaced)
        return written

    def _send(self, rewrites: list[_Rewrite]) -> Iterator[tuple[_Rewrite, Item, Item]]:
        """Each that the server took, with what was there just before, and the server's answer."""
        answers: dict[str, list[Item]] = {}
        actions = []
        for address, over, source in rewrites:
            body, condition = source.encode("utf-8", "surrogatepass"), self._condition(over)
            if b"\n" in body or b"\r" in body:  # a bulk request cannot carry it
                answers[address.name] = self._send_alone(address, body, condition)
            else:
                both = look(address) + lines("index", address, body, **condition)
                actions.append(Action(address.name, both, steps=2))
        self.transport.bulk(actions, tolerate=[CHANGED], answers=answers)
        for each in rewrites:
            if "result" in (last := answers[each.address.name][-1]):
                yield each, answers[each.address.name][0], last

    def _send_alone(self, address: Address, body: bytes, condition: Item) -> list[Item]:
        answers: dict[str, list[Item]] = {}
        self.transport.bulk([Action("", look(address))], tolerate=[MISSING], answers=answers)
        params = {**address.as_target(), **condition, "pipeline": "_none"}
        path = f"{self.transport.path}/_doc/{quote(params.pop('_id'), safe='')}"
        with suppress(Conflict):
            return [*answers[""], self.transport.request("PUT", path, body, **params)]
        return [{}]

    def _condition(self, over: Item) -> Item:
        if self.in_stream:  # which takes no external versions, from us or from the application
            return {"if_seq_no": over["_seq_no"], "if_primary_term": over["_primary_term"]}
        return {"version": over["_version"], "version_type": "external_gte"}
