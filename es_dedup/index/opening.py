"""Opening an index: creating it if need be, and noticing when it has changed."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from es_dedup.errors import IndexMismatchError
from es_dedup.index import script_table
from es_dedup.index.profile import Profile
from es_dedup.settings import Settings
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.lease import Lease, Neighbours
from es_dedup.stores.opensearch.queue import Journal
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.stores.opensearch.transport import MissingIndex

_RECHECK_SECONDS = 1.0


class Opener:
    def __init__(self, store: OpenSearchStore, given: Settings) -> None:
        self.store, self._transport, self._given = store, store.transport, given
        self._profile: Profile | None = None
        self._checked = 0.0
        self._lock = threading.Lock()

    def open(self, *, may_be_new: bool = False) -> Profile:
        meta: Mapping[str, Any] | None
        try:
            meta = schema.read_meta(self._transport)
        except MissingIndex:
            self._checked = 0.0
            if not may_be_new:
                raise
            meta = None
        if meta and "shape" not in meta:  # made by hand from the template, and still empty
            meta = None
        with self._lock:  # a method is built once
            if (known := self._profile) is None or known.meta != meta:
                self._profile = known = Profile(self._transport.index, self._given, meta, known)
                self.store.forget_common()
                self._transport.forget_traits()
            self._checked = time.monotonic()
            return known

    def recent(self, *, may_be_new: bool = False) -> Profile:
        """`open`, but what the index said of itself a moment ago will do."""
        known = self._profile
        if known and known.meta and time.monotonic() - self._checked < _RECHECK_SECONDS:
            return known
        return self.open(may_be_new=may_be_new)

    def forget(self) -> None:
        self._profile = None

    def create(self, profile: Profile) -> Profile:
        """The index, which records can now be written to."""
        if profile.meta:
            if "opencc" not in profile.meta:  # made before this was recorded
                self._write_meta({}, {"opencc": script_table.installed()})
            return profile
        meta = profile.as_meta()
        schema.create(self._transport, meta, self._given.shards, self._given.replicas)
        if "shape" not in schema.read_meta(self._transport):
            self._write_meta({}, meta)
        # A rival may have created it first, with other settings than the records were read by.
        created = self.open()
        schema.check_shape(self._transport.index, created.shape, profile.shape)
        return created

    def check(self, profile: Profile) -> Profile:
        """Raise unless the index is still the one that a run began on."""
        if (current := self.open()).shape != profile.shape:
            raise IndexMismatchError(f"{self._transport.index!r} was replaced during this run")
        return current

    def prepare(self, profile: Profile) -> None:
        """Before a write, which to an index that has been deleted would create a stranger."""
        if (meta := self.check(profile).meta) and meta["format"] < schema.FORMAT:
            self._write_meta({}, {})

    def remember(self, profile: Profile) -> None:
        """Make the settings in force the index's own."""
        self._write_meta(profile.as_meta(), {})

    def _write_meta(self, changed: Mapping[str, Any], if_absent: Mapping[str, Any]) -> None:
        with Lease(self.store, Neighbours(), Journal()) as lease:
            lease.wait_for(lease.ahead)
            meta = {**if_absent, **schema.read_meta(self._transport), **changed}
            schema.write_meta(self._transport, meta)
        self._checked = 0.0
