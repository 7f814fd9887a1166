"""Every setting, checked once. The settings file, the options and the API use the same names."""

import inspect
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from es_dedup.documents import Fields
from es_dedup.errors import SettingsError, spelled
from es_dedup.methods import method_type
from es_dedup.methods.base import Method, Options

Name = Annotated[str, Field(min_length=1)]
Names = Annotated[
    list[Name], BeforeValidator(lambda given: [given] if type(given) is str else given)
]


class Settings(BaseModel):
    """A setting left as None takes the index's value, or else the method's default."""

    # The extra keys are tables of methods' options, which `parse` checks.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    method: Name | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    keep: Name | None = None
    remove_variants: bool | None = None
    workers: Annotated[int, Field(ge=1)] | None = None

    same: Names | None = None
    within: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None  # days
    date_field: Name | None = None
    ignore: Names | None = None
    ignore_fields: Names | None = None

    id_field: Name | None = None
    text_field: Name | None = None
    title_field: Name | None = None
    category_field: Name | None = None
    subject_field: Name | None = None
    options_field: Name | None = None
    priority_field: Name | None = None
    answer_field: Name | None = None
    vector_field: Name | None = None  # the record's own embedding, for `semantic`
    subject: Name | None = None  # of records that name none
    scope_ids: bool | None = None

    # Fixed when an index is created.
    filter_fields: list[Name] | None = None
    shards: Annotated[int, Field(ge=1)] | None = None
    replicas: Annotated[int, Field(ge=0)] | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            settings = cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError(_explain(error)) from None
        if settings.method:
            method_type(settings.method)
        for pattern in settings.ignore or ():
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                given = spelled("ignore", pattern)
                raise SettingsError(f"{given} is not a regular expression: {error}") from None
        for name in settings.model_extra or {}:
            settings.options_of(name)
        return settings

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read a TOML file. Paths in it are relative to the file."""
        try:
            settings = cls.parse(tomllib.loads(Path(path).read_text("utf-8-sig")))
        except (OSError, ValueError) as error:
            raise SettingsError(f"{path}: {getattr(error, 'strerror', error)}") from None
        return settings.anchored(Path(path).parent)

    def overridden(self, changes: Mapping[str, Any]) -> Self:
        """These settings with `changes` on top. A method's table is merged key by key."""
        values = self.given()
        for name, value in changes.items():
            if isinstance(value, Mapping) and isinstance(values.get(name), Mapping):
                values[name] = {**values[name], **value}
            elif value is not None:
                values[name] = value
        return self.parse(values)

    def anchored(self, folder: Path) -> Self:
        """With the paths in methods' options made absolute, taking them as relative to `folder`."""

        def anchor(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [anchor(item) for item in value]
            return (
                str((folder / value.expanduser()).resolve()) if isinstance(value, Path) else value
            )

        tables = {}
        for name in self.model_extra or {}:
            options = self.options_of(name)
            # Nested tables become plain dicts; an excluded field holds a user's own object.
            dumped = options.model_dump(exclude_unset=True)
            tables[name] = {
                key: anchor(dumped.get(key, value))
                for key, value in options
                if key in options.model_fields_set
            }
        return self.overridden(tables)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}

    @property
    def method_name(self) -> str:
        return self.method or ("semantic" if self.vector_field else "overlap")

    @property
    def named_fields(self) -> dict[str, str]:
        """The fields that the user named, by role."""
        named = {role: getattr(self, f"{role}_field") for role in Fields._fields}
        return {role: path for role, path in named.items() if path}

    @property
    def fields(self) -> Fields:
        return Fields(**self.named_fields)

    def options_of(self, method: str) -> Options:
        try:
            options_type = method_type(method).options_type
        except SettingsError:
            known = ", ".join(type(self).model_fields)
            raise SettingsError(
                f"unknown setting {method!r}. The settings are {known}, and a table for each method"
            ) from None
        try:
            return options_type.model_validate((self.model_extra or {}).get(method, {}))
        except ValidationError as error:
            raise SettingsError(_explain(error, method)) from None

    def build_method(self) -> Method[Any]:
        """The method alone. `engine.judge.Judge` adds what the other settings ask for."""
        if self.vector_field:
            from es_dedup.methods.semantic.given import with_given_vectors

            options = self.options_of(self.method_name)
            return with_given_vectors(self.threshold, options, self.vector_field)
        chosen = method_type(self.method_name)
        threshold = chosen.default_threshold if self.threshold is None else self.threshold
        if "common" in inspect.signature(chosen.judge).parameters:
            raise SettingsError(
                f"the method {self.method_name!r} was written for an earlier es-dedup. Remove the "
                "parameter `common` from its `judge`"
            )
        return chosen(threshold, self.options_of(self.method_name))


def resolve(settings: Settings | None, changes: Mapping[str, Any]) -> Settings:
    """The settings of an API call: an optional `Settings`, with keyword arguments on top."""
    return (settings or Settings()).overridden(changes)


def _explain(error: ValidationError, *table: str) -> str:
    problem = error.errors()[0]
    name = ".".join(map(str, (*table, *problem["loc"])))
    if problem["type"] == "extra_forbidden":
        return f"unknown setting {name!r}"
    if name == "threshold":
        return f"threshold must be from 0 to 1, such as 0.8; got {problem['input']!r}"
    return f"{name}: {problem['msg']}; got {problem['input']!r}"
