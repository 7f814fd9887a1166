"""Where a matching passage stands in the user's record: its field, its offsets and its claim."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

from rapidfuzz.fuzz import partial_ratio_alignment

from es_dedup.methods.semantic.passages import Layout, Placed
from es_dedup.methods.semantic.sections import UNTAGGED, Part
from es_dedup.support.caching import cached_property
from es_dedup.text.markup import plain_text

_NUMBER = re.compile(r"(?:^|(?<=[。；;】：:])|(?<=\.\s))\s*([0-9]{1,3})\s?[.、．)](?![0-9])", re.M)
_CITES_A_CLAIM = re.compile(r"(?:权利要求|claim)\s*[0-9]", re.IGNORECASE)


class _Field(Layout):
    """A field's text without its markup."""

    def __init__(self, part: Part) -> None:
        self.part, self._text = part, plain_text(part.text, " ")
        super().__init__(self._text)

    @cached_property
    def cites_a_claim(self) -> bool:
        return bool(_CITES_A_CLAIM.search(self._text))

    @cached_property
    def claims(self) -> list[int]:
        """Where each begins."""
        starts: list[int] = []
        for found in _NUMBER.finditer(self._text):
            if int(found[1]) == len(starts) + 1:
                starts.append(found.start(1))
        return starts


class Places:
    """Finds the passages of one document, in whichever field they stand."""

    def __init__(self, parts: list[Part]) -> None:
        self._fields = list(map(_Field, parts))

    def of(self, passage: str, tag: str) -> Mapping[str, Any]:
        field, (_, start, end) = self._find(passage, tag)
        is_claims = tag == "claims" or (tag == UNTAGGED and field.cites_a_claim)
        claim = {"claim": n} if is_claims and (n := bisect_left(field.claims, end)) else {}
        place = {"field": field.part.path, "start": start, "end": end}
        return {"tag": tag, **claim, **place, "text": passage}

    def _find(self, passage: str, tag: str) -> tuple[_Field, Placed]:
        fields = sorted(self._fields, key=lambda field: field.part.tag != tag)
        for field in fields:
            if exact := field.find(passage):
                return field, exact
        # `ignore` has taken words out of it, or it runs on past a heading.
        letters = passage.replace(" ", "")
        found = [(partial_ratio_alignment(letters, f.letters), f) for f in fields if f.letters]
        best, field = max(((a, f) for a, f in found if a), key=lambda each: each[0].score)
        return field, field.at(passage, best.dest_start, best.dest_end)
