"""The people, places and organisations that a text names."""

import re

_NAME_TAGS = ("nr", "nrt", "ns", "nt")  # jieba's
_LATIN_NAME = re.compile(r"(?<![A-Za-z])(?:(?<=[^.!?] )[A-Z][a-z]++|[A-Z][a-z]*+[A-Z][A-Za-z]*+)")


def names_in(plain: str, normalised: str) -> list[str]:
    """In lower case. Latin names are known by their capitals, which only `plain` still has."""
    chinese = [word for word, tag in tagged(normalised) if tag in _NAME_TAGS]
    return chinese + [name.lower() for name in _LATIN_NAME.findall(plain)]


def tagged(text: str) -> list[tuple[str, str]]:
    """Each word with jieba's tag for its part of speech."""
    import rjieba  # loads its dictionary

    return list(rjieba.tag(text))
