"""The settings in the table `[semantic]`."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StringConstraints, field_validator

from es_dedup.methods.base import Options
from es_dedup.methods.semantic.encoder import Encoder
from es_dedup.methods.semantic.sections import LONGEST_NAME

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

Cosine = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_NAME)]


class SemanticOptions(Options):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    model: str | Path = DEFAULT_MODEL  # a hub name, or a folder
    encoder: Encoder | None = Field(None, exclude=True)  # takes the place of `model`
    threads: Count | None = None
    passage_bytes: Annotated[int, Field(ge=32)] = 384  # about 100 tokens

    tags: dict[Name, list[Name]] = Field(default_factory=dict)  # other names for each tag

    screen_tags: list[Name] | None = None  # None: every tag, the abstract and claims first
    screen_threshold: Cosine | None = None  # None: the threshold
    list_size: Count | None = None  # screening stops when the comparison list holds so many
    max_results: Count | None = None  # checking stops at so many
    removal_threshold: Cosine | None = None  # None: halfway from the threshold to 1

    @field_validator("model")
    @classmethod
    def _folder_or_name(cls, model: Any) -> Any:
        is_name = isinstance(model, str) and _HUB_NAME.fullmatch(model) and not Path(model).is_dir()
        return model if is_name else Path(model).expanduser()
