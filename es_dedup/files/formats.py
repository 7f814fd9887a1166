"""The formats, and the file names that stand for them."""

from pathlib import Path

EXTENSIONS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".xls": "xls",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".txt": "lines",
    ".log": "lines",
    ".md": "text",
    ".markdown": "text",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".pdf": "pdf",
}
FORMATS = tuple(dict.fromkeys(EXTENSIONS.values()))
WHOLE_FILES = ("text", "html", "docx", "pdf")  # the file is one document
PACKED = ("docx", "pdf")  # whose text cannot be changed in place
COLUMNAR = ("parquet", "arrow")
_COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}


def split_name(path: str | Path) -> tuple[str, str | None]:
    """A file's extension in lower case, and its compression: ('.csv', 'gzip') for `a.CSV.gz`."""
    name = Path(Path(path).name.lower())
    compression = _COMPRESSIONS.get(name.suffix)
    return (Path(name.stem) if compression else name).suffix, compression
