import csv
import io
import sys
from contextlib import contextmanager
from unittest.mock import patch

import openpyxl
from es_dedup.cli.commands import app

from es_dedup.documents import Document, Rejected, value_at
from es_dedup.files import read_documents
from es_dedup.settings import Settings

RECORDS = [
    {"id": "007", "title": "春季招聘会", "text": "本市将于下周举办招聘会，预计有三百家企业参加。"},
    {"id": "1234567890123456789", "title": "a;b|c", "text": 'He said "go", then\tleft.'},
    {"id": "a3", "title": "天气", "text": "明天多云转晴，\n最高气温二十度。"},
]
HEADER = list(RECORDS[0])
ROWS = [list(record.values()) for record in RECORDS]


def read(path, settings=None, **options):
    return list(read_documents(path, Settings(**settings or {}), **options))


def records(path, **options):
    return [document.record for document in read(path, **options)]


def by_role(path, roles=("id", "title", "text"), **options):
    """The records with their columns renamed for the roles that were found."""
    return [
        {role: value_at(document.record, getattr(document.fields, role)) for role in roles}
        for document in read(path, **options)
    ]


def sorted_out(path, **options):
    items = read(path, **options)
    good = [item.record for item in items if isinstance(item, Document)]
    return good, [item for item in items if isinstance(item, Rejected)]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def csv_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@contextmanager
def piped(data):
    with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))):
        yield


def command(*arguments):
    """In this process, for tests that run hundreds."""
    app([*map(str, arguments)], standalone_mode=False)
