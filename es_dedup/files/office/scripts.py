"""Raised and lowered text, which plain text must not flatten: 2³ is not 23."""

from collections.abc import Iterable
from itertools import groupby

_PLAIN = "0123456789+-−=()"
_FORMS = {
    "superscript": ("^", str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")),
    "subscript": ("_", str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")),
}
_ONLY_STYLE = frozenset({"", "st", "nd", "rd", "th", "®", "©", "™", "°"})


def scripted(text: str, position: str | None) -> str:
    """Figures take Unicode's own forms, and anything else is written as in LaTeX."""
    if position not in _FORMS or (bare := text.strip()) in _ONLY_STYLE:
        return text
    sign, forms = _FORMS[position]
    return text.replace(bare, f"{sign}{{{bare}}}" if bare.strip(_PLAIN) else bare.translate(forms))


def joined(runs: Iterable[tuple[str, str | None]]) -> str:
    """The text of runs, each with its position. Editors split one exponent into several."""
    return "".join(
        scripted("".join(text for text, _ in group), position)
        for position, group in groupby((run for run in runs if run[0]), lambda run: run[1])
    )
