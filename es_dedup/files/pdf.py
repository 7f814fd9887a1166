"""The text layer of a PDF file."""

import threading
import zlib
from contextlib import closing
from typing import Any

from es_dedup.errors import InputError
from es_dedup.files import limits
from es_dedup.files.office.parts import picture_tag
from es_dedup.files.streams import explained, open_seekable

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents
_CAPTION = 100  # a scanned page may bear this many characters, such as a stamp and its number
# PDFium's marks for a hyphen that ends a line, in the middle of a word.
_HYPHENS = str.maketrans("", "", "\ufffe\x02")


def read(name: str) -> tuple[str, str]:
    """The text, and a tag for each picture on a page that has next to none."""
    import pypdfium2

    texts, pictures, size = [], "", 0
    with _ONE_AT_A_TIME, explained(name, "PDF file"), open_seekable(name) as file:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise InputError(f"{name}: locked with a password. Save a copy without") from None
            raise
        with closing(document):
            for page in document:
                with closing(page):
                    texts.append(text := page.get_textpage().get_text_range().strip())
                    pictures += _pictures(page) if len(text) < _CAPTION else ""
                if (size := size + len(text)) > limits.MAX_RECORD:
                    raise limits.too_large(name, 1)
    if not size:
        raise InputError(f"{name}: no text layer, as in a scan. Run OCR on it first")
    return "\n".join(texts).replace("\r\n", "\n").translate(_HYPHENS), pictures


def _pictures(page: Any) -> str:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    images = page.get_objects([FPDF_PAGEOBJ_IMAGE])
    return "".join(picture_tag(zlib.crc32(image.get_data())) for image in images)
