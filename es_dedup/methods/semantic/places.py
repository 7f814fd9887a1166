"""Where a matching passage stands in the user's record: its field, its offsets and its claim."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

import numpy as np
from rapidfuzz.fuzz import partial_ratio_alignment

from es_dedup.methods.semantic.passages import UNREAD
from es_dedup.methods.semantic.sections import UNTAGGED, Part
from es_dedup.text.markup import plain_text

_NUMBER = re.compile(r"(?:^|(?<=[。；;】：:])|(?<=\.\s))\s*([0-9]{1,3})\s?[.、．)](?![0-9])", re.M)
_CITES_A_CLAIM = re.compile(r"(?:权利要求|claim)\s?[0-9]", re.IGNORECASE)


class _Field:
    """A field's text without its markup and blanks, as passages are sought in it."""

    def __init__(self, part: Part) -> None:
        self.part, self.cursor = part, 0
        blanked = UNREAD.sub(lambda found: " " * len(found[0]), plain_text(part.text, " "))
        self.letters = blanked.replace(" ", "")
        self.offsets = np.flatnonzero(np.frombuffer(blanked.encode("utf-32-le"), "<u4") != ord(" "))
        self.cites_a_claim = bool(_CITES_A_CLAIM.search(blanked))
        self._claims: list[int] = []  # where each begins
        for found in _NUMBER.finditer(plain_text(part.text, " ")):
            if int(found[1]) == len(self._claims) + 1:
                self._claims.append(found.start(1))

    def claim_at(self, offset: int) -> int:
        return bisect_right(self._claims, offset)


class Places:
    """Finds the passages of one document. Of equal ones, it takes each in turn."""

    def __init__(self, parts: list[Part]) -> None:
        self._fields = list(map(_Field, parts))

    def rewind(self) -> None:
        for field in self._fields:
            field.cursor = 0

    def of(self, passage: str, tag: str) -> Mapping[str, Any]:
        field, start, end = self._find(passage.replace(" ", ""), tag)
        start, end = int(field.offsets[start]), int(field.offsets[end - 1]) + 1
        is_claims = tag == "claims" or (tag == UNTAGGED and field.cites_a_claim)
        claim = {"claim": number} if is_claims and (number := field.claim_at(end - 1)) else {}
        place = {"field": field.part.path, "start": start, "end": end}
        return {"tag": tag, **claim, **place, "text": passage}

    def _find(self, letters: str, tag: str) -> tuple[_Field, int, int]:
        fields = sorted(self._fields, key=lambda field: field.part.tag != tag)
        for field in fields:
            for cursor in (field.cursor, 0):
                if (start := field.letters.find(letters, cursor)) >= 0:
                    field.cursor = start + len(letters)
                    return field, start, field.cursor
        # `ignore` has taken words out of it, or it runs on past a heading.
        found = [(partial_ratio_alignment(letters, f.letters), f) for f in fields if f.letters]
        best, field = max(((a, f) for a, f in found if a), key=lambda each: each[0].score)
        return field, best.dest_start, best.dest_end
