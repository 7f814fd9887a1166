"""Files as the jobs on passages read them."""

from typing import Any

from es_dedup.files import Reading, read_documents
from es_dedup.files.inputs import Input, Paths, as_whole
from es_dedup.settings import Settings


def read_texts(
    paths: Paths,
    settings: Settings | None = None,
    *,
    format: str | None = None,
    markup: bool = False,
    **how: Any,
) -> Reading:
    """`read_documents`, except that a .txt file is one document. `markup` keeps HTML's tags."""

    def adjusted(given: Input) -> Input:
        given = given if format else as_whole(given)
        return given._replace(kind="text") if markup and given.kind == "html" else given

    reading = read_documents(paths, settings, format=format, **how)
    return Reading(list(map(adjusted, reading.inputs)), reading.how)
