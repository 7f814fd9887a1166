"""What the engine asks of a store of keepers."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from es_dedup.documents import Document
from es_dedup.keys import KEY_BITS, Hashes, KeyField

FAMILY_KEY = 1 << KEY_BITS  # no hash; a keeper that is stored with family keys has this one too
FEW_TERMS = 2000  # to ask about so few at once costs less than a second request does


class Holder(NamedTuple):
    """A stored keeper that has a key."""

    id: str
    needed: int  # how many of its keys another document must hold to be its candidate
    in_family: bool = False  # it is known to be stored with family keys


# For each key that any keeper holds: those keepers, or None when the key is common.
Holders = dict[int, Sequence[Holder] | None]


def joined(found: Holders, more: Mapping[int, Sequence[Holder] | None], common: int) -> Holders:
    """`found`, which is changed, with further holders. Some may be in both."""
    for key, holders in more.items():
        if (others := found.get(key, ())) is not None:
            both = holders and list(dict.fromkeys([*others, *holders]))
            found[key] = both if both and len(both) <= common else None
    return found


class Store(Protocol):
    is_at_hand: bool  # its keys are in memory, so that asking about them costs little

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        """Who holds these keys, leaving out the keepers in `hidden` and those with `without`."""

    def documents(self, ids: Collection[str]) -> Mapping[str, Document]:
        """Those of the documents that exist."""
