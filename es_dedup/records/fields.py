"""Which of the records' fields a run has met, and which of them it compares."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from es_dedup.documents import Document, Fields, Record, has_field, paths_in
from es_dedup.errors import InputError
from es_dedup.files.columns import DocumentColumns, stem
from es_dedup.files.shapes import opened
from es_dedup.methods.base import Method
from es_dedup.records.parts import Media
from es_dedup.records.scope import Scope
from es_dedup.settings import Settings

_TITLED = ("overlap", "news")  # the methods that read a title
_MOST_SHAPES, _MOST_NAMES = 1000, 10_000


class Use(NamedTuple):
    is_compared: dict[str, bool]
    absent: list[str]
    unseen: list[tuple[str, int]]


class FieldUse:
    def __init__(self, settings: Settings, further: Iterable[str] = ()) -> None:
        self._further = set(map(stem, further))
        self._scope, self._media = Scope(settings), Media(settings.ignore_fields)
        self._absent = {stem(name): name for name in settings.ignore_fields or ()}
        self._roles = ["title"] * (settings.method_name in _TITLED) + ["text", "options"]
        self._shapes: set[tuple[Fields, tuple[str, ...]]] = set()
        self._is_compared: dict[str, bool] = {}
        # Each field that the user named and no record has had yet, by role and position.
        self.unseen = {
            (role, position): name
            for role, joined in settings.named_fields.items()
            for position, name in enumerate(joined.split(","))
        }

    def compared(self, wanted: bool = True) -> list[str]:
        return [name for name, is_compared in self._is_compared.items() if is_compared == wanted]

    def findings(self) -> Use:
        return Use(self._is_compared, sorted(self.absent()), list(self.unseen))

    def absorb(self, found: Use) -> None:
        """Learn what another one has met, in later records."""
        for name, is_compared in found.is_compared.items():
            if len(self._is_compared) < _MOST_NAMES:
                self._is_compared[name] = is_compared or self._is_compared.get(name, False)
        self._absent = {key: name for key, name in self._absent.items() if name in found.absent}
        self.unseen = {key: name for key, name in self.unseen.items() if key in found.unseen}

    def note_shape(self, document: Document) -> None:
        record, fields = opened(document.record), document.fields
        shape = fields, tuple(record)
        if shape in self._shapes or len(self._shapes) > _MOST_SHAPES:
            return
        self._shapes.add(shape)
        for name in record if self._absent else ():
            self._absent.pop(stem(str(name)), None)
        paths = [path for role in self._roles for path in paths_in(record, getattr(fields, role))]
        paths += self.beside(record)
        self._is_compared |= {path: True for path in paths if has_field(record, path)}
        read = {fields.id, *paths, *(path.partition(".")[0] for path in (fields.id, *paths))}
        for name, value in record.items():
            if name not in read and (value is None or isinstance(value, str | list | dict)):
                self._is_compared.setdefault(str(name), False)

    def beside(self, record: Record) -> list[str]:
        """The paths that are compared and play no role: sections, media, and the scope."""
        names = [
            name
            for name, value in record.items()
            if stem(str(name)) in self._further or self._media.is_named(name, [value])
        ]
        return [*names, *self._scope.paths_in(record)]

    def note_named(self, document: Document) -> None:
        record = document.record
        for role, position in list(self.unseen):
            joined = getattr(document.fields, role)
            paths = paths_in(record, joined)
            # With a comma in a name, positions are not those that the user counted.
            path = paths[position] if position < len(paths) == joined.count(",") + 1 else joined
            if not document.fields.id or has_field(record, path):
                del self.unseen[role, position]

    def require_named(self) -> None:
        for (role, _), name in self.unseen.items():
            raise InputError(
                f"the {role} field is {name.strip()!r}, but no record has such a field"
            )

    def absent(self) -> set[str]:
        """The fields to be ignored that no record has had."""
        return set(self._absent.values() if len(self._shapes) <= _MOST_SHAPES else ())


class Picker:
    """For records of which only a part is copied: finds their fields as a file's reader does."""

    def __init__(self, settings: Settings, method: Method[Any]) -> None:
        self.use = FieldUse(settings, method.further_fields())
        self._columns, self._id = DocumentColumns(settings), settings.fields.id

    def fields_of(self, record: Record) -> Fields:
        return self._columns.in_hit(record)._replace(id=self._id)

    def paths_of(self, record: Record) -> list[str]:
        """All that is read of this record."""
        fields = self.fields_of(record)
        self.use.note_shape(Document(record, fields))
        roles = (path for joined in fields[1:] for path in paths_in(record, joined))
        return [*roles, *self.use.beside(record)]
