"""What two titles say of a pair. Reposts are retitled, so they count most beside a short text."""

import re

from es_dedup.judging import typography
from es_dedup.judging.changes import unexplained
from es_dedup.judging.differences import Difference, Reader
from es_dedup.judging.edits import Edit
from es_dedup.judging.figures import with_short_years
from es_dedup.judging.story import Headline, Story, letters_of
from es_dedup.judging.titles import announces_exhibit, exhibits, without_noise, without_shared_noise
from es_dedup.judging.weighing import KINDS, Counts
from es_dedup.judging.wording import names, tagged

# A lone digit is often a count, unless a unit follows it, as in 4GB.
_NUMBER = re.compile(r"(?!(?:19|20)\d\d年\d\d?月)(?<!\d)(?:\d[\d.]*\d|\d[a-z])")
_CAPTION_AT_END = re.compile(r"(?:图为|\bpictured\b)[^。\n]*(?=\W*\Z)")
_TWO_NAMES = 10  # their size
_STUB, _CAPTION, _SHORT, _INTRODUCTION = 30, 120, 260, 550  # sizes of a body


def title_difference(title: str, other_title: str, own: Story, other: Story) -> Difference | None:
    """For titles without their noise, over the bodies `own` and `other`."""
    mine, theirs = map(Headline, without_shared_noise(title, other_title))
    if not (len(mine) and len(theirs)):
        return None
    kind = _kind(mine, theirs, own, other)
    return Difference(Edit(kind, (title, other_title))) if kind else None


def shows_other_exhibit(title: str, other_title: str, own: Story, other: Story) -> bool:
    """Is the body a few lines beside pictures or the like, which the keeper may not show?

    The pages of a gallery repeat one introduction, so only their titles, as given, tell them apart.
    """
    if own.size > _INTRODUCTION:
        return False
    is_whole = own.size > _SHORT and not _is_fragment(own, other)
    if is_whole and _shared_units(Story(title), Story(other_title)) > 0.6:
        return False
    if pictures := typography.pictures(own.given):
        return not pictures <= typography.pictures(other.given)
    if own.folded.rstrip().endswith(":"):  # what it introduces is not in the text
        return True
    if not exhibits(title) <= exhibits(other_title):
        return True
    caption = _CAPTION_AT_END.search(own.folded)
    is_exhibit = (
        announces_exhibit(title)
        or (other.size <= _SHORT and announces_exhibit(other_title))
        or bool(caption and caption[0] not in other.folded)
    )
    return is_exhibit and not _is_known(title, other_title, other)


def _is_known(title: str, other_title: str, other: Story) -> bool:
    """Has the keeper every word of this title?"""
    known = Headline(other_title).letters + other.letters
    words = tagged(Headline(without_noise(title)).folded)
    return all(letters_of(word) in known for word, _ in words if len(word) > 1 or word.isascii())


def _kind(title: Story, other_title: Story, own: Story, other: Story) -> str | None:
    known = f"{other_title.folded} {other.folded}"
    if own.size <= _INTRODUCTION and _NUMBER.search(title.folded):
        numbers = _NUMBER.findall(with_short_years(title.folded, known))
        if any(each.removesuffix(".0") not in known.replace(" ", "") for each in numbers):
            return "figures"
    if _counts_otherwise(title, other_title, own, other):
        return "figures"
    is_caption = own.size <= (_CAPTION if other.size <= 2 * own.size else _STUB)
    if is_caption and _says_more(title, other_title, known):
        return "titles_differ"
    if own.size <= (_INTRODUCTION if _is_fragment(own, other) else _SHORT) and (
        _is_unrelated(title, known)
        or (
            4 * other.size <= 5 * own.size
            and _is_unrelated(other_title, f"{title.folded} {own.folded}")
        )
    ):
        return "titles_differ"
    # One title with one thing changed names another issue of a series.
    if _shared_units(title, other_title) < 0.5:
        return None
    reader = Reader(title, other_title)
    alignment = reader.alignment
    if 2 * sum(size for *_, size in alignment.blocks) < len(title) or len([*alignment.gaps()]) > 1:
        return None
    for found in reader.differences():
        counts = KINDS.get(found.kind, Counts.TELLING)
        is_replaced = bool(found.edit.size and found.edit.other_size)
        if is_replaced and _names_other_party(found, title, other_title, other):
            return "titles_differ"
        if found.kind == "names" and own.size > _SHORT and not _are_names(found.edit):
            continue
        if counts is Counts.TELLING and (
            is_replaced or (found.kind == "negation" and own.size <= _INTRODUCTION)
        ):
            return found.kind
        if counts is Counts.EDITING and is_replaced and own.size <= _SHORT:
            words = [word for word, tag in tagged(title.folded[found.own]) if tag[0] != "v"]
            if any(word[:4] not in known for word in words) or own.size <= _CAPTION:
                return "titles_differ"
    return None


def _names_other_party(found: Difference, title: Story, other_title: Story, body: Story) -> bool:
    """A headline takes its words from the text. The title of a form says whose copy it is."""
    sides = tagged(title.folded[found.own]), tagged(other_title.folded[found.other])
    nouns = [[word for word, tag in side if word[1:] and tag[0] in "nej"] for side in sides]
    return all(side and not any(word in body.folded for word in side) for side in nouns)


def _are_names(edit: Edit) -> bool:
    is_tight = edit.size + edit.other_size <= _TWO_NAMES
    return is_tight and all(each.isascii() or names(tagged(each), "") for each in edit.words or ())


def _shared_units(title: Story, other_title: Story) -> float:
    own, others = title.codes.tolist(), set(other_title.codes.tolist())
    return sum(map(others.__contains__, own)) / len(own) if own else 1.0


def _is_fragment(own: Story, other: Story) -> bool:
    return 4 * own.size <= other.size


def _counts_otherwise(title: Story, other_title: Story, own: Story, other: Story) -> bool:
    """Does each title have a figure, in one unit, that the other document lacks?"""
    if not (title.figures and other_title.figures):
        return False
    mine, theirs = title.figures - other_title.figures, other_title.figures - title.figures
    return any(
        unit is not None and (value, unit) not in other.figures and rival not in own.figures
        for value, unit in mine
        for rival in theirs
        if rival[1] == unit
    )


def _says_more(title: Story, other_title: Story, known: str) -> bool:
    """Beside a line or two, the title is the document, and any word of its own counts."""
    new = [each for each in tagged(title.folded) if each[0][1:] and each[0] not in known]
    others = tagged(other_title.folded)
    return any(unexplained([each], others, title.plain, ()).words for each in new)


def _is_unrelated(title: Story, known: str) -> bool:
    """Does the other document have hardly any of the things that a title names?"""
    words = [word for word, tag in tagged(title.folded) if len(word) > 1 and tag[0] in "nejl"]
    return 2 * sum(word in known for word in words) < len(words)
