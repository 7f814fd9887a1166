"""One character's normal form: width, case and script folded, and marks of form blanked."""

import re
import unicodedata
from codecs import utf_32_le_decode, utf_32_le_encode
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import opencc
from numpy.typing import NDArray

from es_dedup.support.compiled import brief

Codes = NDArray[np.uint32]

SPACE = ord(" ")
DROPPED = 1  # vanishes without parting its neighbours
COMPOSITE = 0x110000  # its text must go through `fold_composed`

# Marks that can carry meaning. `normalise` blanks the first group unless a neighbour says so.
CONTEXTUAL = "#*,-./:"
_MEANINGFUL = CONTEXTUAL + "%‰‱&′"
_DECORATIVE = "`^|¦¨´¯˙\ufffd\ufffc"
_SAME = {
    **dict.fromkeys("−‐‑‒–~～〜", "-"),
    **dict.fromkeys("…‥⋯", " "),
    **dict.fromkeys("'‘’＇ʼ", ""),  # don't = dont
    "⁄": "/",
    "<": "＜",  # so that normalised text never reads as a tag
    "ς": "σ",
    # Traditional forms that OpenCC converts only inside phrases.
    "著": "着",
    "衞": "卫",
    "瞭": "了",
    "藉": "借",
}

_table: Codes = np.zeros(COMPOSITE, np.uint32)  # zero until a character turns up


def to_codes(text: str) -> Codes:
    return np.frombuffer(utf_32_le_encode(text, "surrogatepass")[0], np.uint32)


def from_codes(codes: Codes) -> str:
    return utf_32_le_decode(np.ascontiguousarray(codes).data, "surrogatepass", True)[0]


def fold(codes: Codes) -> Codes:
    """Each code point's normal form, or SPACE, DROPPED or COMPOSITE."""
    return fold_all(codes)[0]


def fold_all(codes: Codes) -> tuple[Codes, bool, bool]:
    """`fold`, whether anything is DROPPED, and whether anything is COMPOSITE."""
    folded, lowest, highest = _look_up(codes, _table)
    if not lowest:
        for code in set(codes[folded == 0].tolist()):
            _table[code] = _entry(chr(code))
        folded, lowest, highest = _look_up(codes, _table)
    return folded, lowest == DROPPED, highest == COMPOSITE


@brief
def _look_up(codes: Codes, table: Codes) -> tuple[Codes, int, int]:
    folded, last = np.empty(len(codes), np.uint32), np.uint32(len(table) - 1)
    lowest, highest = np.uint32(COMPOSITE), np.uint32(0)
    for at in range(len(codes)):
        folded[at] = code = table[min(codes[at], last)]
        lowest, highest = min(lowest, code), max(highest, code)
    return folded, int(lowest), int(highest)


def fold_in_place(text: str) -> tuple[Codes, Codes, Sequence[int]]:
    """`fold_composed` without what is DROPPED; and for each character, what it was and where."""
    folded, has_dropped, has_composite = fold_all(codes := to_codes(text))
    if not (has_dropped or has_composite):
        return folded, codes, range(len(text))
    origins = np.arange(len(text))
    if has_composite:
        clusters: dict[int, int] = {}  # characters that expand or combine: from where to where
        start = 0
        for at in np.flatnonzero(folded == COMPOSITE).tolist():
            if not _combines(_fold_character(text[at])[0]) or "\u1100" <= text[at] < "\u1160":
                start = at
            elif clusters.get(start) != at:
                start = max(at - 1, 0)
            clusters[start] = at + 1
        counts, pieces, done = np.ones(len(text), np.int64), [], 0
        for start, end in clusters.items():
            pieces += [folded[done:start], _fold_cluster(text[start:end])]
            counts[start:end], counts[start], done = 0, len(pieces[-1]), end
        folded, origins = np.concatenate([*pieces, folded[done:]]), origins.repeat(counts)
    present = folded != DROPPED
    origins = origins[present]
    codes = codes[origins]
    codes.flags.writeable = False  # as from `to_codes`, or loops would be compiled for both kinds
    return folded[present], codes, origins.data


def fold_composed(text: str) -> Codes:
    """`fold` for a text with characters that expand (㎏) or combine (e + an acute accent)."""
    codes = to_codes(text)
    composite = set(codes[fold(codes) == COMPOSITE].tolist())
    replacements = {character: _fold_character(character) for character in map(chr, composite)}
    for character, folded in replacements.items():
        text = text.replace(character, folded)
    if any(map(_combines, "".join(replacements.values()))):
        plain = fold(to_codes(text))  # a mark combines with its base's normal form
        text = from_codes(np.where(plain == COMPOSITE, to_codes(text), plain)).replace(
            chr(DROPPED), ""
        )
        # NFC sorts a run of marks in quadratic time, and no script stacks so many.
        marks = "".join(sorted(filter(unicodedata.combining, set("".join(replacements.values())))))
        pieces = re.split(f"([{marks}]{{32}})", text) if marks else [text]
        text = "".join(unicodedata.normalize("NFC", piece) for piece in pieces)
    codes = to_codes(text)
    folded_codes = fold(codes)
    return np.where(folded_codes == COMPOSITE, codes, folded_codes)


_fold_cluster = lru_cache(4096)(fold_composed)


def _entry(character: str) -> int:
    folded = _fold_character(character)
    if not folded:
        return DROPPED
    return COMPOSITE if len(folded) > 1 or _combines(folded) else ord(folded)


def _combines(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or "\u1100" <= character <= "\u11ff"  # jamo


@cache
def _fold_character(character: str) -> str:
    if character in _SAME:
        return _SAME[character]
    category = unicodedata.category(character)
    if category in ("Cf", "Cs") or "\ufe00" <= character <= "\ufe0f":  # and variation selectors
        return ""
    if _is_form(character, category):
        return " "
    decomposition = unicodedata.decomposition(character)
    if category == "No" and decomposition.startswith(("<super>", "<sub>")):
        return character  # 2³ is not 23
    folded = unicodedata.normalize("NFKC", character).casefold()
    if decomposition.startswith(("<fraction>", "<circle>")) and category == "No":
        folded = f" {folded} "  # 1½ is not 11/2
    if folded == character and category == "Lo" and character >= "\u3400":
        folded = _simplifier().convert(character)
    return folded if folded == character else "".join(map(_fold_character, folded))


def _is_form(character: str, category: str) -> bool:
    if category[0] == "P":
        return unicodedata.normalize("NFKC", character) not in _MEANINGFUL
    is_shape = "\u2500" <= character <= "\u25ff"  # rules, blocks and bullets
    return category[0] == "Z" or category == "Cc" or is_shape or character in _DECORATIVE


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")
