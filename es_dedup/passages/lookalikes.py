"""Letters of one alphabet that pose as those of another, such as a Cyrillic `о` in `board`.

Folding leaves them alone, as an index's keys depend on it. The table is Unicode's (UTS #39).
"""

import re
from functools import cache
from string import ascii_letters

_FOREIGN = "\u0370-\u058f\u13a0-\u13ff"  # Greek, Cyrillic, Armenian and Cherokee
_ANY_FOREIGN = re.compile(f"[{_FOREIGN}]")
_MIXED = re.compile(f"[{_FOREIGN}](?:[A-Za-z]|(?<=[A-Za-z].))")
_WORD = re.compile(f"[A-Za-z\u00c0-\u024f{_FOREIGN}]+")
_RUSSIAN = re.compile("[А-я]")


def with_plain_letters(text: str) -> str:
    """Each word in one alphabet, if any word mixes two. Every character keeps its place."""
    if text.isascii() or not _MIXED.search(text):
        return text
    to_latin, to_russian = _tables()

    def alphabet(word: str) -> str | None:
        """None if the word can be read in either."""
        if _ANY_FOREIGN.search(word.translate(to_latin)):
            return "russian" if _RUSSIAN.search(word) else "other"
        return None if _RUSSIAN.sub("", word.translate(to_russian)) == "" else "latin"

    alphabets = {word: alphabet(word) for word in set(_WORD.findall(text))}
    usual = max(("latin", "russian", "other"), key=list(alphabets.values()).count)
    tables = {"latin": to_latin, "russian": to_russian, "other": {}}
    return _WORD.sub(lambda word: word[0].translate(tables[alphabets[word[0]] or usual]), text)


@cache
def _tables() -> tuple[dict[int, str], dict[int, str]]:
    from confusable_homoglyphs.confusables import confusables_data

    to_latin = {
        ord(twin): "I" if letter == "l" and twin.isupper() else letter  # Unicode files I under l
        for letter in ascii_letters
        for twin in (each["c"] for each in confusables_data.get(letter, ()))
        if _ANY_FOREIGN.fullmatch(twin)
    }
    russian = (twin for twin in map(chr, to_latin) if _RUSSIAN.match(twin))
    return to_latin, {ord(to_latin[ord(twin)]): twin for twin in russian}
