"""Other libraries' tables and documents, in and out of `deduplicate`."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from es_dedup import deduplicate
from es_dedup.errors import InputError

FERRY = "青禾渡口的夜班轮渡从下周起恢复运行，末班船推迟到晚上十点半。"
ORCHARD = "The orchard above the mill pond will open to pickers on Saturday."
ROWS = {"text": [FERRY, ORCHARD, FERRY, "渡口停航"], "views": [3, None, 5, 7]}


@dataclass
class LangChainDocument:
    page_content: str
    metadata: dict = field(default_factory=dict)
    id: str | None = None


@dataclass
class LlamaIndexNode:
    text: str
    metadata: dict = field(default_factory=dict)
    id_: str = ""
    embedding: list | None = None
    image_url: str | None = None


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_table_comes_back_as_its_kind(kind):
    table = kind(ROWS)
    kept = deduplicate(table, against=[ORCHARD]).kept_table
    assert type(kept) is type(table)
    assert pa.table(kept).select(["text", "views"]).to_pydict() == {"text": [FERRY, "渡口停航"], "views": [3, 7]}  # fmt: skip


def test_a_frame_keeps_its_index_and_loses_its_rejected_rows():
    frame = pd.DataFrame({"text": [FERRY, {"no": "text"}, FERRY, ORCHARD]}, index=list("wxyz"))
    assert list(deduplicate(frame, on_reject=lambda bad: None).kept_table.index) == ["w", "z"]


def test_other_records_have_no_table():
    with pytest.raises(InputError, match="Use kept"):
        _ = deduplicate([FERRY]).kept_table


@pytest.mark.parametrize(
    "kind",
    [LangChainDocument, LlamaIndexNode, lambda *given: SimpleNamespace(node=LlamaIndexNode(*given))],
)  # fmt: skip
def test_documents_come_back_as_they_were_given(kind):
    """Chunks of one file share their metadata, whatever its names."""
    about = {"id": "file", "content": "a summary", "site": "甲"}
    given = [kind(text, about) for text in ROWS["text"]] + [kind(FERRY, {"site": "乙"})]
    assert list(map(id, deduplicate(iter(given)).kept)) == [id(given[n]) for n in (0, 1, 3)]
    assert len(deduplicate(given, same="metadata.site").kept) == 4


def test_a_node_brings_its_id_title_picture_and_embedding():
    nodes = [LlamaIndexNode(FERRY, {"title": "轮渡"}, name, [1, 0], url) for name, url in zip("abc", ("1.png", "2.png", "1.png"), strict=True)]  # fmt: skip
    for settings in ({}, {"vector_field": "embedding"}):
        [pair] = deduplicate(nodes, **settings).duplicates
        assert (pair.id, pair.duplicate_of, pair.keeper.title) == ("c", "a", "轮渡")
