"""Writing groups back to a source, each on condition that its document has not changed."""

from collections.abc import Iterator, Sequence

from es_dedup.errors import IndexMismatchError, spelled
from es_dedup.existing import marks
from es_dedup.existing.listing import Listing
from es_dedup.existing.marks import Step
from es_dedup.existing.obstacles import check_open, obstacle
from es_dedup.existing.rewriting import rewrite
from es_dedup.existing.source import SourceIndex, describe
from es_dedup.existing.tables import Tables
from es_dedup.stores.opensearch.transport import Transport


class WriteBack:
    def __init__(self, tables: Tables, transport: Transport) -> None:
        self._tables, self._transport = tables, transport
        self._safe: dict[str, SourceIndex] = {}  # as each was when it was last checked

    def plan(self, indices: Sequence[SourceIndex]) -> list[Step]:
        """What the indices need first. Raises if any of them cannot safely be written."""
        for index in indices:
            if self._safe.get(index.name) != index:
                self._check(index)
        return marks.mapping_steps(indices, marks.MARKS)

    def prepare(self, indices: Sequence[SourceIndex]) -> None:
        marks.take(self.plan(indices), self._transport)

    def write(self, listing: Listing) -> Iterator[tuple[int, int]]:
        """Batch by batch: how many were written, and how many had changed since the listing."""
        for batch in self._tables.unmarked(listing):
            applied: dict[str, int] = {}
            # A write to an index that has been deleted meanwhile would create it again.
            for index in describe(self._transport):
                if own := [(mark, seq) for mark, shard, seq in batch if shard.life == index.life]:
                    self._check(index)  # each time, as any new document may map a vector
                    applied |= rewrite(self._transport, index, own)
            self._tables.marked(listing, [each.mark for each in batch], applied)
            yield len(applied), len(batch) - len(applied)

    def _check(self, index: SourceIndex) -> None:
        check_open(index)
        is_new = self._safe.get(index.name) != index
        if found := obstacle(self._transport, index, tries_writes=is_new):
            raise IndexMismatchError(
                f"{index.name!r} {found}. Attach it without {spelled('write_back', True)}, and in "
                "your application pass the hits through es_dedup.without_duplicates, or the bulk "
                "actions through es_dedup.with_groups"
            )
        self._safe[index.name] = index
