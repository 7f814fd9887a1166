"""The answer to an aggregation of values within terms. A batch has hundreds of thousands."""

from typing import Any, TypedDict

from msgspec import Struct

from es_dedup.stores.opensearch.transport import Shaped


class Bucket(Struct, gc=False):
    term: Any  # a key or a group
    documents: int
    values: list[str]


class _Value(Struct, gc=False):
    key: str


class _Values(Struct, gc=False):
    buckets: list[_Value]


class _Term(Struct, gc=False):
    key: Any
    doc_count: int
    by: _Values


class Terms(Struct):
    sum_other_doc_count: int
    buckets: list[_Term]

    def flat(self) -> list[Bucket]:
        return [Bucket(b.key, b.doc_count, [v.key for v in b.by.buckets]) for b in self.buckets]


class _Answer(TypedDict, total=False):
    timed_out: bool  # the transport tells by these three whether an answer is whole
    _shards: Any
    hits: Any
    aggregations: dict[str, Terms]


READER = Shaped(_Answer)
