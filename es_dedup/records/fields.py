"""Which of the records' fields a run has met, and which of them it compares."""

from typing import Any

from es_dedup.documents import Document, Fields, Record, has_field, paths_in
from es_dedup.errors import InputError
from es_dedup.files.columns import DocumentColumns, stem
from es_dedup.files.shapes import names_media
from es_dedup.methods.base import Method
from es_dedup.methods.layers.scoped import ScopeFields
from es_dedup.settings import Settings

_TITLED = ("overlap", "news")  # the methods that read a title
_MOST_SHAPES = 1000


class FieldUse:
    def __init__(self, settings: Settings, method: Method[Any]) -> None:
        self._further = set(map(stem, method.further_fields()))
        self._scope = ScopeFields(settings.same or (), settings.date_field)
        self._is_dated = settings.within is not None
        self._ignored = set(map(stem, settings.ignore_fields or ()))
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

    def note_shape(self, document: Document) -> None:
        record, fields = document.record, document.fields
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
        same, date = self._scope.of_keys(tuple(record))
        names = [
            name
            for name, value in record.items()
            if (folded := stem(str(name))) in self._further
            or (folded not in self._ignored and names_media(folded, [value]))
        ]
        return [*names, *same, *[date] * self._is_dated]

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
        self.use = FieldUse(settings, method)
        self._columns, self._id = DocumentColumns(settings), settings.fields.id

    def fields_of(self, record: Record) -> Fields:
        return self._columns.in_hit(record)._replace(id=self._id)

    def paths_of(self, record: Record) -> list[str]:
        """All that is read of this record."""
        fields = self.fields_of(record)
        self.use.note_shape(Document(record, fields))
        roles = (path for joined in fields[1:] for path in paths_in(record, joined))
        return [*roles, *self.use.beside(record)]
