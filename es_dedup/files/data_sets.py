"""The files that describe a Hugging Face data set, which `load_from_disk` needs beside the data."""

import json
import secrets
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from es_dedup.errors import InputError
from es_dedup.files import storage
from es_dedup.files.atomic import atomic_output
from es_dedup.files.inputs import DATA_SET_FILES, Input


def copy_descriptions(places: Mapping[Input, str], draft: str, added: Mapping[str, str]) -> None:
    """From each shard's folder and the one above its split. `added` has Arrow's types."""
    folders: dict[str, str] = {}
    for given, place in places.items():
        if given.kind == "arrow" and given.folder:
            own = PurePosixPath(storage.place_in(given.folder, given.name))
            for folder, target in zip(own.parents[:2], PurePosixPath(place).parents, strict=False):
                for name in DATA_SET_FILES:
                    folders[storage.below(given.folder, str(folder / name))] = str(target / name)
    for name, place in folders.items():
        if storage.status_of(name):
            with storage.open_input(name) as file:
                content = file.read()
            try:
                described = _updated(json.loads(content), added)
            except (ValueError, AttributeError, TypeError):
                raise InputError(f"{name}: not as Hugging Face writes it") from None
            with atomic_output(storage.below(draft, place)) as file:
                file.write(json.dumps(described, indent=2).encode())


def _updated(described: dict[str, Any], added: Mapping[str, str]) -> dict[str, Any]:
    if features := described.get("features"):
        features |= {name: {"dtype": kind, "_type": "Value"} for name, kind in added.items()}
    if shown := described.get("_format_columns"):
        shown += [name for name in added if name not in shown]
    if "_fingerprint" in described:  # or `map` could take its cached result for other rows
        described["_fingerprint"] = secrets.token_hex(8)
    return described
