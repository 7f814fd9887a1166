"""Data streams, which take writes only by their own name, and may roll over at any moment."""

from collections.abc import Iterable, Sequence
from urllib.parse import quote

from es_dedup.errors import IndexMismatchError
from es_dedup.existing import marks
from es_dedup.existing.source import Address, SourceIndex, describe, versions
from es_dedup.stores.opensearch.transport import Forbidden, Transport


def check_template(backing: Transport, members: Sequence[str]) -> None:
    """Raise if the next index of this one's stream would be left to map our field, as text."""
    [about] = backing.request("GET", backing.path, filter_path="*.data_stream").values()
    stream = backing.to(about["data_stream"])
    try:
        # By its name: OpenSearch cannot simulate an index that is named like a stream.
        name = stream.request("GET", f"/_data_stream{stream.path}")["data_streams"][0]["template"]
        found = stream.request("POST", f"/_index_template/_simulate/{quote(name, safe='')}")
    except Forbidden:  # few applications may read templates
        return
    mappings = found.get("template", {}).get("mappings", {})
    if marks.mapping_steps([SourceIndex(stream.index, {}, mappings, {}, True)], members):
        raise IndexMismatchError(
            f"the template {name!r} of the data stream {stream.index!r} does not map all of "
            f"{marks.FIELD!r}, so after a rollover no search could use it. Store "
            "es_dedup.component_template() on the cluster, and add it to that template's "
            "composed_of"
        )


def diverted(stream: Transport, expected: Iterable[Address]) -> dict[Address, Address]:
    """New documents that a rollover has sent, or will send, to a later index: each with where."""
    backing = [index.name for index in describe(stream)]
    stale = [address for address in expected if address.concrete in backing[:-1]]
    places = {
        address: [address._replace(concrete=n) for n in backing[backing.index(address.concrete) :]]
        for address in stale
    }
    there = versions(stream, (place for own in places.values() for place in own))
    # One that is nowhere has not been sent yet, and goes to the newest.
    found = {a: next((p for p in own if p in there), own[-1]) for a, own in places.items()}
    return {address: place for address, place in found.items() if place != address}
