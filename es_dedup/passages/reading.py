"""Files as the jobs on passages read them."""

from typing import Any

from es_dedup.files import Reading, read_documents
from es_dedup.files.inputs import Paths, as_whole
from es_dedup.settings import Settings


def read_texts(
    paths: Paths, settings: Settings | None = None, *, format: str | None = None, **how: Any
) -> Reading:
    """`read_documents`, except that a .txt file is one document."""
    reading = read_documents(paths, settings, format=format, **how)
    return reading if format else Reading(list(map(as_whole, reading.inputs)), reading.how)


def with_page_breaks(reading: Reading) -> Reading:
    """The same files, with a form feed before each further page of a PDF."""
    return Reading(reading.inputs, reading.how._replace(page_break="\n\f"))


def with_markup(reading: Reading) -> Reading:
    """The same files, with HTML's tags left in the text."""
    inputs = [
        each._replace(kind="text") if each.kind == "html" else each for each in reading.inputs
    ]
    return Reading(inputs, reading.how)
