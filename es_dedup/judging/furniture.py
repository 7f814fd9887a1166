"""Furniture: datelines, credits, captions, notices and the like, which are no part of a story.

Every site has other phrases, so a small fitted model reads each unit's place, the shape of its
clause, sentence and line, and its neighbours. It is a linear-chain conditional random field with
two states. `benchmarks/furniture/` fits its weights.
"""

import re
from bisect import bisect_left
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging import lexicons
from es_dedup.judging.units import CAPITALS, CLAUSE, END, PAUSE, SENTENCE, START, Table, Units
from es_dedup.keys import Ints
from es_dedup.support.compiled import brief, inner, leaf
from es_dedup.text.folding import Codes, to_codes

Features = NDArray[np.uint32]  # (units, FEATURES): each is a place in the weights
Weights = NDArray[np.float32]  # (SLOTS,)

WEIGHTS = Path(__file__).with_name("furniture.npz")
SLOTS = 1 << 18
# A unit's features speak of its being furniture, then of furniture starting or ending before it.
OWN, TURN = 21, 3
FEATURES = OWN + 2 * TURN
NEVER = 1  # the place of a weight so low that it forbids a turn

_LEAST_STORY = 8  # units; with fewer left, the furniture is what the text is about
_DOUBT = 1.5  # in log odds, for one unit; errors add up as the root of their number
_PROSE = re.compile(r"。|[.!?](?!\S)|,(?![\d\n])")
_CLOSED_DATELINE = re.compile(r".+\([^()\d\n]+\)(?=.*\Z)")
_RUNS_ON = re.compile(r"(?:(?!日电|讯|消息|报道)[^()])+,\s*")
_LABEL = re.compile(r"\n[^\w\n]*(\w{2,6}):")
_NEWLINE, _STOP, _BRACKET, _SPACE = 1, 2, 4 | 8, 64
_MARKS = np.zeros(0x3100, np.uint8)  # a bit for each kind of mark
for _bit, _kind in enumerate(
    ("\n", "。.!?…", "([【〔@", ")]】〕", ",、;", ":", " \t\u3000\xa0", "|/-—")
):
    _MARKS[to_codes(_kind)] = 1 << _bit
_DATELINE_ENDS, _REPORT = tuple(map(ord, "电讯息")), tuple(map(ord, "报道"))
_ZERO, _NINE = b"09"


def furniture(text: Units, weights: Weights | None = None) -> bytearray:
    """For each unit, whether it is furniture."""
    if "\n" in text.folded and not _PROSE.search(text.folded):
        return bytearray(len(text))  # in a form or a table, `Author:` labels the content
    marks = bytearray(_likeliest(features(text), _weights() if weights is None else weights).data)
    if marks.count(0) < _LEAST_STORY:
        return bytearray(len(text))
    _end_dateline(text, marks)
    return marks


def may_be_furniture(found: Features, marks: bytearray, start: int, end: int) -> bool:
    """Does the model only narrowly take these units for the story, given its `marks` for the rest?

    That is enough for whole clauses that a repost adds, as it seldom adds anything else.
    """
    rows = _weights()[found[start : end + 1]]
    odds = rows[: end - start, :OWN].sum()
    if not (start and marks[start - 1]):
        odds += rows[0, OWN : OWN + TURN].sum()
    if end < len(marks) and not marks[end]:
        odds += rows[-1, OWN + TURN :].sum()
    return bool(odds > -_DOUBT * (end - start) ** 0.5)


def first_link(text: Units, marks: bytearray) -> int:
    """Where some lines start that close a text under a label such as `相关新闻：`, or its end.

    They are headlines, which read like the story but have no full stop.
    """
    stop = text.folded.rfind("。")
    label = _LABEL.search(text.folded, stop) if stop > 0 else None
    if not label or text.folded.rstrip().count("\n", label.end()) < 2:
        return len(text)
    start, end = (bisect_left(text.starts, at) for at in label.span(1))
    return len(text) if 0 in marks[start:end] else end


def _end_dateline(text: Units, marks: bytearray) -> None:
    """The story opens where a dateline closes, whatever its first words look like.

    Words that run on into it with a comma, or a name before a colon, are no dateline at all.
    """
    if not (story := marks.find(0)):
        return
    opening = text.folded[: text.starts[story]]
    line = opening.rfind("\n") + 1
    if closed := _CLOSED_DATELINE.match(opening):
        start = closed.end()
    elif _RUNS_ON.fullmatch(opening, line) or _is_addressee(opening[line:]):
        start = line
    else:
        return
    first = bisect_left(text.starts, start)
    marks[first:story] = bytes(story - first)


def _is_addressee(words: str) -> bool:
    name, colon, _ = words.strip().partition(":")
    return bool(colon) and 1 < len(name) < 4 and name[0] in lexicons.words("surnames")


def features(text: Units) -> Features:
    return _features(text.codes, text.table, text.folded_codes, _MARKS)


@cache
def _weights() -> Weights:
    with np.load(WEIGHTS) as stored:
        weights: Weights = stored["weights"].astype(np.float32)
    return weights


@brief
def _likeliest(features: Features, weights: Weights) -> NDArray[np.bool_]:
    """Viterbi's algorithm. `lead` is how far the best path into furniture is ahead of the other."""
    size, lead = len(features), -1e9
    if_story, if_furniture = np.empty(size, np.bool_), np.empty(size, np.bool_)  # the unit before
    for at in range(size):
        own, starts, ends = totals(features[at], weights)
        if_story[at], if_furniture[at] = lead + ends > 0, lead > starts
        lead = own + max(lead, starts) - max(lead + ends, 0.0)
    marks, mark = np.empty(size, np.bool_), lead > 0
    for at in range(size - 1, -1, -1):
        marks[at], mark = mark, if_furniture[at] if mark else if_story[at]
    return marks


@leaf
def totals(features: Features, weights: Weights) -> tuple[float, float, float]:
    """For one unit: the weight of being furniture, of furniture starting, and of its ending."""
    own = starts = ends = 0.0
    for at in range(OWN):
        own += weights[features[at]]
    for at in range(OWN, OWN + TURN):
        starts += weights[features[at]]
        ends += weights[features[at + TURN]]
    return own, starts, ends


@brief
def _features(codes: Codes, table: Table, folded: Codes, kinds: NDArray[np.uint8]) -> Features:
    size = len(codes)
    # Unit i is `words[i + 2]`, and `marks[i]` has a bit for each kind of mark before it.
    words, marks = np.zeros(size + 4, np.int64), np.zeros(size + 1, np.int64)
    looks = np.zeros(size + 2, np.int64)  # of unit i - 1: a character, or a word by its capitals
    marks[0] = marks[size] = _NEWLINE
    last_stop = 0
    for at in range(size + 1):
        for place in range(table[END, at - 1] if at else 0, table[START, at]):
            marks[at] |= kinds[min(folded[place], len(kinds) - 1)]
        last_stop = at if marks[at] & _STOP else last_stop
        if at < size:  # all numbers of one length are one word
            is_number = _ZERO <= folded[table[START, at]] <= _NINE
            words[at + 2] = -min(table[END, at] - table[START, at], 7) if is_number else codes[at]
            looks[at + 1] = (
                1 + is_number + (codes[at] >> 31) * (2 + min(table[CAPITALS, at], 2) * 2)
            )
    echoes = _echoes(words)
    found = np.empty((size, FEATURES), np.uint32)
    line = sentence = clause = 0  # where each ends
    row = np.empty(FEATURES, np.uint32)  # what it says of those three holds until their ends
    for at in range(size):
        if at == line:
            line = _next_break(table, marks, at, SENTENCE + 1)
            shape = _bucket(line - at) << 8 | marks[line] & _STOP | marks[at] & _BRACKET
            row[0] = _slot(0, shape, _bucket(at) << 8 | _bucket(size - line))
            row[1] = _slot(1, words[at + 2], words[at + 3] * (line - at > 1))
        if at == sentence:
            sentence = _next_break(table, marks, at, SENTENCE)
            length, edges = _bucket(sentence - at), marks[at] << 8 | marks[sentence]
            shared = 3 * (echoes[sentence] - echoes[at]) // (sentence - at)
            row[2] = _slot(2, edges, length)
            row[3] = _slot(3, _bucket(size - sentence), marks[sentence] & (_STOP | _BRACKET))
            row[4] = _slot(4, _bucket(at), marks[sentence] & (_STOP | _BRACKET))
            row[5] = _slot(5, shared << 8 | length, _bucket(min(at, size - sentence)))
            row[6] = _slot(6, words[at + 2], words[at + 3] * (length > 1))
            row[7] = _slot(7, words[sentence + 1], words[sentence] * (length > 1))
            row[8] = _slot(8, _bucket(size), (marks[sentence] & _STOP) + (at >= last_stop))
        if at == clause:
            clause = _next_break(table, marks, at, CLAUSE)
            row[9] = _slot(9, marks[at] << 8 | marks[clause], _bucket(clause - at))
            row[10] = _slot(10, words[at + 2], 0)
            row[11] = _slot(11, words[clause + 1], marks[clause] & ~_NEWLINE)
            row[12] = _slot(12, words[clause + 1], words[clause] * (clause - at > 1))
            row[19] = _slot(19, words[at + 2], _bucket(clause - at) << 8 | marks[clause] & ~_SPACE)
            row[20] = _slot(20, words[at + 1], _bucket(clause - at) << 8 | marks[at] & ~_SPACE)
        before, word, after = words[at + 1], words[at + 2], words[at + 3]
        row[13] = _slot(13, word, 0)
        row[14] = _slot(14, before, word)
        row[15] = _slot(15, word, after)
        row[16] = _slot(16, looks[at + 1], marks[at] << 8 | marks[at + 1])
        row[17] = _slot(17, looks[at] << 8 | looks[at + 2], word)
        row[18] = _slot(18, before, looks[at + 1] << 8 | looks[at + 2])
        # Furniture starts and ends at a pause, but a dateline may run on into its story.
        is_pause = table[PAUSE, at] > 0 or marks[at] & ~_SPACE > 0
        runs_on = before in _DATELINE_ENDS or (words[at] == _REPORT[0] and before == _REPORT[1])
        for turn, may_turn in ((OWN, is_pause), (OWN + TURN, is_pause or runs_on)):
            row[turn] = (
                _slot(turn, marks[at], (at == 0) + 2 * (at > last_stop)) if may_turn else NEVER
            )
            row[turn + 1] = _slot(turn + 1, word, is_pause) if may_turn else NEVER
            row[turn + 2] = _slot(turn + 2, before, is_pause) if may_turn else NEVER
        for number in range(FEATURES):
            found[at, number] = row[number]
    return found


@leaf
def _next_break(table: Table, marks: Ints, at: int, pause: int) -> int:
    """The end of a clause or a sentence, which brackets end too; above those, of a line."""
    at += 1
    while at < len(marks) - 1:
        if pause > SENTENCE:
            if marks[at] & _NEWLINE and table[PAUSE, at] == SENTENCE:
                break
        elif table[PAUSE, at] >= pause or marks[at] & _BRACKET:
            break
        at += 1
    return at


@inner
def _echoes(words: Ints) -> Ints:
    """(units + 1,): how many units so far open a pair of words that the text has more than once."""
    size = len(words) - 4
    counts, echoes = np.zeros(min(16 * size + 1, SLOTS), np.uint8), np.zeros(size + 1, np.int64)
    for at in range(size):
        slot = _slot(0, words[at + 2], words[at + 3]) * len(counts) // SLOTS
        counts[slot] = min(counts[slot] + 1, 2)
    for at in range(size):
        slot = _slot(0, words[at + 2], words[at + 3]) * len(counts) // SLOTS
        echoes[at + 1] = echoes[at] + (counts[slot] > 1)
    return echoes


@inner
def _bucket(count: int) -> int:
    """0 for none, then a step for each doubling, up to 256 and more."""
    step = 0
    while count and step < 9:
        count, step = count >> 1, step + 1
    return step


@inner
def _slot(feature: int, first: int, second: int) -> int:
    mixed = ((first * 0x9E3779B1 + feature) * 0x2545F4914F6CDD1D + second) * 0x369DEA0F31A53F85
    return max((mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D >> 40 & SLOTS - 1, NEVER + 1)
