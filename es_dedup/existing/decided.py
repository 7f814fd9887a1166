"""Decisions that name a source's documents by their own `_id`, as its users know them."""

from collections.abc import Iterable, Sequence

from es_dedup.decisions.reading import Line, Name
from es_dedup.errors import InputError
from es_dedup.existing.source import Address
from es_dedup.stores.base import Store


def with_full_ids(lines: Sequence[Line], indices: Iterable[str], store: Store) -> list[Line]:
    concretes = sorted(set(indices))
    given = {name.id for line in lines for name in (line.own, line.other) if name}
    meant = {id: [Address(each, id).name for each in concretes] for id in given}
    known = store.documents([*given, *(name for names in meant.values() for name in names)])

    def full(name: Name, line: Line) -> Name:
        found = [] if name.id in known else [each for each in meant[name.id] if each in known]
        if len(found) > 1:
            raise InputError(f"{line.origin}: {name.id!r} may be {' or '.join(found)}. Write which")
        return Name(found[0]) if found else name

    return [
        line._replace(own=full(line.own, line), other=line.other and full(line.other, line))
        for line in lines
    ]
