"""What an index remembers of its settings, and how a client's own are laid over them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from es_dedup.documents import DEFAULT_FIELDS
from es_dedup.engine.judge import Judge
from es_dedup.index import script_table
from es_dedup.settings import Settings
from es_dedup.stores.opensearch.schema import check_shape
from es_dedup.support.encoding import encode

_NOT_REMEMBERED = {"workers", "shards", "replicas", *(f"{r}_field" for r in DEFAULT_FIELDS._fields)}


class Profile:
    """The settings in force for one index, and the judge built from them."""

    def __init__(
        self, index: str, given: Settings, meta: Mapping[str, Any] | None, last: "Profile | None"
    ) -> None:
        """`last` lends its judge if the settings are the same, to save loading a model again."""
        self.meta = meta
        stored = self.stored_settings(meta or {})
        if stored.method and given.method:
            check_shape(index, {"method": stored.method}, {"method": given.method})
        self.settings = stored.overridden(given.anchored(Path()).given())
        self.judge: Judge
        if last and meta and last._remembered() == meta["settings"]:
            self.judge = last.judge
        else:
            self.judge = Judge(self.settings)
        self.method, self.filter_fields = self.judge.method, self.settings.filter_fields or []
        shape = {
            "method": self.settings.method_name,
            "keep": self.settings.keep or self.method.default_keep,
            "filter_fields": sorted(self.filter_fields),
            **self.judge.key_settings(),
        }
        self.shape = json.loads(encode(shape))
        if meta:
            check_shape(index, json.loads(meta["shape"]), self.shape)
            script_table.check(index, meta.get("opencc"))

    @staticmethod
    def stored_settings(meta: Mapping[str, Any]) -> Settings:
        return Settings.model_validate(json.loads(meta.get("settings", "{}")))

    def as_meta(self) -> dict[str, Any]:
        table = (self.meta or {}).get("opencc") or script_table.installed()
        return {"settings": self._remembered(), "shape": json.dumps(self.shape), "opencc": table}

    def _remembered(self) -> str:
        """Held as JSON text, which the server cannot reinterpret."""
        name = self.settings.method_name
        remembered = {
            key: value
            for key, value in self.settings.given().items()
            if key in Settings.model_fields and key not in _NOT_REMEMBERED
        }
        # An object given through the API, such as an encoder, must be given again each time.
        table = self.settings.given().get(name, {})
        options = {key: value for key, value in table.items() if _is_plain(value)}
        remembered |= {"method": name, "threshold": self.method.threshold, name: options}
        return encode(remembered).decode()


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | Path)
