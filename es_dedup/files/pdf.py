"""The text layer of a PDF file, and tags for all else that it shows or holds."""

import ctypes
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from es_dedup.errors import InputError
from es_dedup.files import limits
from es_dedup.files.office.parts import picture_tag, tag_for
from es_dedup.files.streams import explained, open_seekable

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe, even across documents
_CAPTION = 100  # a scanned page may bear this many characters, such as a stamp and its number
_RENDERED = 1000  # pixels along a page
_NOTE_KEYS = (b"V", b"AS", b"Contents")
# PDFium's marks for a hyphen that ends a line, in the middle of a word.
_HYPHENS = str.maketrans("", "", "\ufffe\x02")


def read(name: str, page_break: str) -> tuple[str, str]:
    import pypdfium2

    texts, size = [], 0
    with _ONE_AT_A_TIME, explained(name, "PDF file"), open_seekable(name) as file:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise InputError(f"{name}: locked with a password. Save a copy without") from None
            raise
        with closing(document):
            if document.get_formtype() == pypdfium2.raw.FORMTYPE_ACRO_FORM:
                document.init_forms()
            tags = list(_beside_pages(document))
            for page in document:
                with closing(page):
                    texts.append(text := page.get_textpage().get_text_range().strip())
                    tags += _on_page(page, len(text) >= _CAPTION)
                if (size := size + len(text)) > limits.MAX_RECORD:
                    raise limits.too_large(name, 1)
    if not size:
        raise InputError(f"{name}: no text layer, as in a scan. Run OCR on it first")
    whole = page_break.join(texts).replace("\r\n", "\n").translate(_HYPHENS)
    return whole, "".join(dict.fromkeys(tags))


def _on_page(page: Any, has_text: bool) -> Iterator[str]:
    """Tags for its pictures, and for what is filled in, noted or, with no text beside, drawn."""
    from pypdfium2 import raw

    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        yield picture_tag(zlib.crc32(image.get_data()))
    notes = list(_annotations(page))
    if notes or (not has_text and any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_PATH]))):
        with closing(page.render(scale=_RENDERED / max(*page.get_size(), 1))) as shown:
            yield tag_for(f"{notes} {zlib.crc32(shown.buffer)}")


def _annotations(page: Any) -> Iterator[list[bytes]]:
    """The values of each, as some may not be shown, or not in full."""
    from pypdfium2 import raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        if raw.FPDFAnnot_GetSubtype(note) not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            own = [_filled(raw.FPDFAnnot_GetStringValue, note, key) for key in _NOTE_KEYS]
            if form := page.formenv:  # which finds a value in the field's parent too
                own.append(_filled(raw.FPDFAnnot_GetFormFieldValue, form, note))
            yield own
        raw.FPDFPage_CloseAnnot(note)


def _beside_pages(document: Any) -> Iterator[str]:
    """Tags for attached files, and for the values of an XFA form."""
    from pypdfium2 import PdfiumError, raw

    for attachment in map(document.get_attachment, range(document.count_attachments())):
        try:
            yield picture_tag(zlib.crc32(attachment.get_data()))
        except PdfiumError:  # it is empty, or lies outside
            yield tag_for(attachment.get_name())
    for number in range(raw.FPDF_GetXFAPacketCount(document)):
        size = ctypes.c_ulong()
        raw.FPDF_GetXFAPacketContent(document, number, None, 0, size)
        packet = ctypes.create_string_buffer(size.value)
        raw.FPDF_GetXFAPacketContent(document, number, packet, size.value, size)
        yield picture_tag(zlib.crc32(packet.raw))


def _filled(function: Any, *arguments: Any) -> bytes:
    """PDFium first tells a string's size, and then fills a buffer."""
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2 + 1))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer)
