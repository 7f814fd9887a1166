"""One character's normal form: width, case and script folded, and marks of form blanked."""

import mmap
import re
import unicodedata
from functools import cache

import numpy as np
import opencc
from numpy.typing import NDArray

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

# Zero until a character turns up. Forks share this memory, so each is worked out only once.
_table: Codes = np.frombuffer(mmap.mmap(-1, 4 * COMPOSITE), np.uint32)


def to_codes(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_codes(codes: Codes) -> str:
    return str(np.ascontiguousarray(codes).data, "utf-32-le", "surrogatepass")


def fold(codes: Codes) -> Codes:
    """Each code point's normal form, or SPACE, DROPPED or COMPOSITE."""
    folded = _table.take(codes, mode="wrap")
    if not folded.min(initial=1):
        unseen = np.flatnonzero(folded == 0)
        for code in set(codes[unseen].tolist()):
            _table[code] = _entry(chr(code))
        folded[unseen] = _table.take(codes[unseen], mode="wrap")
    return folded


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
