"""Writing groups back to a source, each on condition that its document has not changed."""

from collections.abc import Iterator, Sequence

from es_dedup.errors import ServerError
from es_dedup.existing import marks
from es_dedup.existing.listing import Listing
from es_dedup.existing.marks import Mark, Step
from es_dedup.existing.source import SourceIndex, describe
from es_dedup.existing.tables import Tables
from es_dedup.stores.opensearch.transport import Action, Transport
from es_dedup.support.encoding import encode

_CHANGED, _DELETED = 409, 404


class WriteBack:
    def __init__(self, tables: Tables, transport: Transport, *, pipeline: bool) -> None:
        self._tables, self._transport, self._pipeline = tables, transport, pipeline

    def plan(self, indices: Sequence[SourceIndex]) -> list[Step]:
        """What the indices need first. Raises if any of them cannot safely be written."""
        marks.check_writable(indices)
        mapping = marks.mapping_steps(indices, ["group", "keeper"])
        return mapping + (marks.pipeline_steps(indices) if self._pipeline else [])

    def prepare(self, indices: Sequence[SourceIndex]) -> None:
        marks.take(marks.mapping_steps(indices, ["group", "keeper"]), self._transport)
        if self._pipeline and (steps := marks.pipeline_steps(indices)):
            try:
                marks.check_ingest_node(self._transport)
                marks.take(steps, self._transport)
            except ServerError as error:
                raise ServerError(
                    f"cannot set up the ingest pipeline: {error}. --no-pipeline goes without; then "
                    f"filter on {marks.KEEPER}, as a collapse would hide new documents"
                ) from None

    def write(self, listing: Listing) -> Iterator[tuple[int, int]]:
        """Batch by batch: how many were written, and how many had changed since the listing."""
        for batch in self._tables.unmarked(listing):
            # An update to an index that has been deleted meanwhile would create it again.
            alive = {index.life for index in describe(self._transport)}
            actions = [
                _update(mark, seq, term) for mark, shard, seq, term in batch if shard.life in alive
            ]
            applied: dict[str, int] = {}
            self._transport.bulk(actions, tolerate=(_CHANGED, _DELETED), path="", applied=applied)
            self._tables.marked(listing, [each.mark for each in batch], applied)
            yield len(applied), len(batch) - len(applied)


def _update(mark: Mark, seq: int, term: int) -> Action:
    address = mark.address
    target = {**address.as_target(), "if_seq_no": seq, "if_primary_term": term}
    # An equal value may be in `_source` from before the field was mapped, and so not be indexed.
    body = {"doc": {marks.FIELD: mark.as_field()}, "detect_noop": False}
    return Action(address.name, b"%s\n%s\n" % (encode({"update": target}), encode(body)))
