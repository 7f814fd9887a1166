"""Copy edits in Chinese: function words, synonyms and slips, however many stand together.

An edit changes where jieba splits its neighbours. So only one text is split into words, and the
other is read as those words, each as it is or edited.
"""

from collections.abc import Iterator
from functools import lru_cache

from es_dedup.judging import lexicons, slips
from es_dedup.judging.story import letters_of
from es_dedup.judging.wording import Word, tagged, texts_of

_KINDS = ("stop_word", "synonym", "spelling")  # several edits go by the last of their kinds
_TENSES = "已正"


def copy_edit(text: str, other: str) -> str | None:
    """The kind of the edits that turn either of two short phrases into the other, if some do."""
    for split, read in ((other, text), (text, other)):
        if (kind := _read_as(tagged(split, guess=False), letters_of(read))) is not None:
            return _KINDS[kind]
    return None


def _read_as(words: list[Word], edited: str) -> int | None:
    """The mildest kind of edit that makes `edited` of these words."""
    text = letters_of("".join(texts_of(words)))
    reached, start = {0: 0}, 0  # each place in `edited` that the words so far can reach, and how
    for word in words:
        end = start + len(letters_of(word[0]))
        if text[: end + 1] == edited[: end + 1]:  # the edit is still ahead
            reached, start = {end: 0}, end
            continue
        steps = [
            (place, max(kind, edit))
            for at, kind in reached.items()
            for place, edit in _readings(word, text, start, edited, at)
        ]
        reached, start = dict(sorted(steps, reverse=True)), end
        place = len(edited) - len(text) + start
        if not reached or (place in reached and edited.endswith(text[start:])):
            return reached.get(place)
    return reached.get(len(edited))


def _readings(word: Word, text: str, start: int, edited: str, at: int) -> Iterator[tuple[int, int]]:
    """Where the `word` at `start` of `text` may end in `edited` from `at`, and by which kind."""
    letters = letters_of(word[0])
    places = (
        [at, at + 1]
        if edited[at : at + 1] in lexicons.words("function_words", "particles")
        else [at]
    )
    for place in places:
        if edited.startswith(letters, place):
            yield place + len(letters), 0
        elif word[1] != "eng" and slips.is_slip(word, text, start, edited, place):
            yield place + len(letters), 2
        for rival, kind in _stand_ins(letters):
            if edited.startswith(rival, place):
                yield place + len(rival), kind
            elif rival.startswith(letters) and slips.is_slip((rival, ""), rival, 0, edited, place):
                yield place + len(rival), 2


@lru_cache(4096)
def _stand_ins(word: str) -> list[tuple[str, int]]:
    rows = lexicons.rows("synonyms")
    found = [
        (each, 1) for row in lexicons.row_numbers("synonyms").get(word, ()) for each in rows[row]
    ]
    optional = lexicons.words("function_words", "optional", "prose")
    if word in optional and not word.isascii():
        is_tense = word[0] in _TENSES
        others = (each for each in optional if not (is_tense and each[0] in _TENSES))
        found += [(each, 0) for each in ("", *others) if not (each and each.isascii())]
    return [each for each in found if each[0] != word]
