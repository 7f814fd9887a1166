"""Who holds which keys, from every keeper's own list of them.

A batch of vectors shares some band with nearly every keeper. An aggregation then makes a bucket
for each key and holder, which takes several times as long as reading each keeper once.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from es_dedup.keys import Hashes, Ints, first_of_run, held, starts_of
from es_dedup.stores.opensearch.transport import Shaped, Transport

_PAGE = 1000
_READER = Shaped(dict)


def scan_holders(
    transport: Transport, field: str, keys: Sequence[int], clauses: Mapping[str, Any]
) -> Iterator[tuple[int, list[str]]]:
    """Each of the keys that is held, with the `holder` of all that have it and meet `clauses`."""
    wanted = np.sort(np.array(keys, np.uint64))
    holders: list[str] = []
    values: list[Hashes] = [wanted[:0]]
    owners: list[Ints] = [np.empty(0, np.int64)]
    for page in _pages(transport, f"{field}.number", clauses):
        lists = [hit["fields"].get(f"{field}.number", ()) for hit in page]
        own = np.fromiter(chain.from_iterable(lists), np.int64).view(np.uint64)
        places = np.flatnonzero(held(own, wanted))
        starts = starts_of(list(map(len, lists)))
        values.append(own[places])
        owners.append(len(holders) + starts.searchsorted(places, "right") - 1)
        holders += [hit["fields"]["holder"][0] for hit in page]
    found = np.concatenate(values)
    order = found.argsort(kind="stable")
    found, names = found[order], [holders[n] for n in np.concatenate(owners)[order].tolist()]
    firsts = np.flatnonzero(first_of_run(found))
    bounds = pairwise([*firsts.tolist(), len(names)])
    return zip(found[firsts].tolist(), (names[start:end] for start, end in bounds), strict=True)


def _pages(transport: Transport, field: str, clauses: Mapping[str, Any]) -> Iterator[list[Any]]:
    body = {
        "query": {"bool": {**clauses, "must": {"exists": {"field": "holder"}}}},
        "sort": ["id"],
        "size": _PAGE,
        "track_total_hits": False,
        "stored_fields": "_none_",
        "docvalue_fields": ["holder", field],
    }
    while hits := transport.search(body, reader=_READER)["hits"]["hits"]:
        yield hits
        if len(hits) < _PAGE:
            return
        body["search_after"] = hits[-1]["sort"]
