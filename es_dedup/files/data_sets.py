"""The files that describe a Hugging Face data set, which `load_from_disk` needs beside the data."""

import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from es_dedup.errors import InputError
from es_dedup.files.inputs import DATA_SET_FILES, Input


def copy_description(given: Input, target: Path, added: Mapping[str, str]) -> None:
    """For one shard: from its own folder and the one above its split. `added` has Arrow's types."""
    folders = [(Path(given.name).parent, target.parent)]
    if folders[0][0] != Path(given.folder):
        folders.append((folders[0][0].parent, target.parent.parent))
    for source, copy in folders if given.folder else ():
        for file in (source / name for name in DATA_SET_FILES if (source / name).is_file()):
            try:
                described = _updated(json.loads(file.read_bytes()), added)
            except (ValueError, AttributeError, TypeError):
                raise InputError(f"{file}: not as Hugging Face writes it") from None
            (copy / file.name).write_text(json.dumps(described, indent=2))


def _updated(described: dict[str, Any], added: Mapping[str, str]) -> dict[str, Any]:
    if features := described.get("features"):
        features |= {name: {"dtype": kind, "_type": "Value"} for name, kind in added.items()}
    if shown := described.get("_format_columns"):
        shown += [name for name in added if name not in shown]
    if "_fingerprint" in described:  # or `map` could take its cached result for other rows
        described["_fingerprint"] = secrets.token_hex(8)
    return described
