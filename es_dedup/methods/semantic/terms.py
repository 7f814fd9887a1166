"""The terms by which texts are compared word for word, beside their vectors."""

import re

from es_dedup.text.normalise import normalise_text

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TERM = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W{_UNSPACED}]+)")


def terms_of(text: str) -> list[str]:
    """Words, and in Chinese each two neighbouring characters. An index stores these.

    Pairs need no dictionary, and find a technical term however a segmenter would split it.
    """
    return [pair or word for pair, word in _TERM.findall(normalise_text(text))]
