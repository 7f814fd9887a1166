"""Reading documents from files and tables, and writing results to files."""

from es_dedup.files.atomic import atomic_output, outputs_together
from es_dedup.files.exporting import write_export
from es_dedup.files.frames import from_table, take_rows
from es_dedup.files.json_files import record_of
from es_dedup.files.kept import KeptOutput
from es_dedup.files.pieces import Piece
from es_dedup.files.reading import Reading, read_documents, read_rows
from es_dedup.files.source import Row
from es_dedup.files.targets import check_outputs
from es_dedup.files.writing import write_pairs, write_records, write_rejected

__all__ = [
    "KeptOutput",
    "Piece",
    "Reading",
    "Row",
    "atomic_output",
    "check_outputs",
    "from_table",
    "outputs_together",
    "read_documents",
    "read_rows",
    "record_of",
    "take_rows",
    "write_export",
    "write_pairs",
    "write_records",
    "write_rejected",
]
