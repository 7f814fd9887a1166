"""Feature words: jieba's segmentation of normalised text, without the stop words."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.resources import files
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from es_dedup.errors import SettingsError
from es_dedup.keys import Hashes, Ints, mix, starts_of
from es_dedup.support.compiled import brief
from es_dedup.support.parallel import batched
from es_dedup.text.folding import Codes, to_codes
from es_dedup.text.normalise import IS_WORD, WORD_CHARACTERS, normalise, normalise_text

END = "\n"  # closes each text of a batch; normalised text holds none

_CUT_AT_ONCE = 20_000  # characters; the pieces of more would take fresh memory each time
_HAN = re.compile("[\u3400-\u9fff]")
_ZERO, _NINE = b"09"
_JOINS = tuple(b".:/")  # a word to the digits after it
# jieba would spell these out letter by letter.
_FOREIGN_LETTER = re.compile(f"[{WORD_CHARACTERS.removeprefix('0-9a-z')}]")
_FOREIGN_WORD = re.compile(rf"([{WORD_CHARACTERS}]+(?:\.[0-9]+)*)")
_DICTIONARY_LINE = re.compile(r"(.+?)(?:\s+([0-9]{1,9}))?(?:\s+[a-z]+)?")


class Segmenter:
    """Splits normalised text. Dictionaries are in jieba's format: `word [frequency] [tag]`."""

    def __init__(self, dictionaries: Sequence[Path] = (), stop_words: Sequence[Path] = ()) -> None:
        self._cut = _cut_with(dictionaries) if dictionaries else _cut
        extra = [word for path in stop_words for word in word_list(path)]
        self.own_stop_words = frozenset(normalise(extra).texts())
        self.stop_words = _default_stop_words() | {" ", *self.own_stop_words}

    def cut(self, text: str) -> list[str]:
        """A normalised text in pieces: every word, mark and space."""
        if (script := _script(text)) == "chinese":
            return self._cut(text)
        if script == "other":
            starts = starts_of(_token_lengths(to_codes(text), IS_WORD)).tolist()
            return [text[start:end] for start, end in pairwise(starts)]
        parts = _FOREIGN_WORD.split(text)
        return [w for n, part in enumerate(parts) for w in ([part] if n % 2 else self._cut(part))]

    def lengths(self, texts: Sequence[str]) -> Ints:
        """The lengths of the pieces of normalised texts, with END after each text."""
        found = [np.empty(0, np.int64)]
        # jieba lets other threads run. With a call for each text, it would wait on them each time.
        for script, run in groupby(texts, _script):
            for some in batched(run, len(texts), len, _CUT_AT_ONCE):
                whole = END.join([*some, ""])
                if script == "chinese":
                    found.append(lengths_of(self._cut(whole)))
                elif script == "other":
                    found.append(_token_lengths(to_codes(whole), IS_WORD))
                else:
                    found.append(lengths_of([w for text in some for w in (*self.cut(text), END)]))
        return np.concatenate(found)

    def words(self, text: str) -> list[str]:
        """The feature words of a normalised text."""
        stop_words = self.stop_words
        return [word for word in self.cut(text) if word not in stop_words]


@cache
def jieba() -> Any:
    """Its dictionary takes a tenth of a second and 33 MB, which English can save."""
    return import_module("rjieba")


def _cut(text: str) -> list[str]:
    pieces: list[str] = jieba().cut(text)
    return pieces


def _cut_with(dictionaries: Sequence[Path]) -> Callable[[str], list[str]]:
    own = jieba().Jieba()
    for line in (line for path in dictionaries for line in word_list(path)):
        entry = _DICTIONARY_LINE.fullmatch(line)
        if entry and (word := normalise_text(entry[1])):
            own.add_word(word, int(entry[2]) if entry[2] else None, None)
    cut: Callable[[str], list[str]] = own.cut
    return cut


def _script(text: str) -> Literal["chinese", "mixed", "other"]:
    if text.isascii() or not _HAN.search(text):
        return "other"
    return "mixed" if _FOREIGN_LETTER.search(text) else "chinese"


@brief
def _token_lengths(codes: Codes, words: NDArray[np.bool_]) -> Ints:
    """Without Chinese, a piece is a word, with any .5 or /2 after it, or else one character."""
    lengths, count, start, last = np.empty(len(codes), np.int64), 0, 0, len(words) - 1
    while start < len(codes):
        end = start
        while end < len(codes) and words[min(codes[end], last)]:
            end += 1
        while start < end < len(codes) - 1 and codes[end] in _JOINS:
            digits = end + 1
            while digits < len(codes) and _ZERO <= codes[digits] <= _NINE:
                digits += 1
            if digits == end + 1:
                break
            end = digits
        lengths[count] = max(end - start, 1)
        start, count = start + lengths[count], count + 1
    return lengths[:count]


def joined(words: Sequence[str]) -> str:
    text = "".join(words)
    return text if _HAN.search(text) else " ".join(words)


def word_hashes(codes: Codes, lengths: Ints) -> Hashes:
    """A hash of each word. The words lie end to end, and none is empty."""
    firsts = starts_of(lengths)[:-1]
    offsets = np.arange(len(codes)) - firsts.repeat(lengths)
    return np.add.reduceat(mix(offsets << 32 | codes), firsts)


def lengths_of(words: Collection[str]) -> Ints:
    return np.fromiter(map(len, words), np.int64, len(words))


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a user's UTF-8 table, from 1, without blank lines and `#` comments."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    return ((n, line) for n, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#"))


def word_list(path: Path) -> Iterator[str]:
    return (line.strip() for _, line in numbered_lines(path))


@cache
def _default_stop_words() -> frozenset[str]:
    lines = files(__package__).joinpath("stop_words.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
