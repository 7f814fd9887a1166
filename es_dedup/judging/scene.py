"""Words that set the scene in time. A repost adds the year, or names the day that was yesterday."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from es_dedup.judging import lexicons
from es_dedup.text.numerals import numbers

Times = dict[str, list[str]]  # the values of each kind, such as `year` or `day`, in order

_NUMBER = r"(?<![\d.第零〇一二三四五六七八九十百])(?:\d\d?|[一二三四五六七八九十]{1,3})"
_YEAR = r"(?:19|20)\d\d"
_STATED = {
    "year": rf"(?<![\d.]){_YEAR}年|(?:(?<=[a-z.] \d, )|(?<=[a-z.] \d\d, )){_YEAR}",
    "month": rf"{_NUMBER}月份?",
    "day": rf"{_NUMBER}(?:日(?![内后前均线游元])|(?<=月.)号|(?<=月..)号)",
}
# The first kind that fits is taken, and 今年 opens with 今.
_RELATIVE = ("near years", "near months", "near weeks", "days ahead", "near days")
_DEFINITE = ("weekdays", "near years", "near months", "near weeks", "days ahead")
_NAMED = ("weekdays", *_RELATIVE, "times of day", "zones")


def without_scene(
    text: str, other: str, is_known: Callable[[str], bool], *, is_lead: bool
) -> tuple[str, str] | None:
    """Two stretches of folded text without their times, if those differ and yet agree.

    `is_known` says whether the keeper has some words anywhere. A story's first sentence, its
    lead, may gain a date where the keeper has none.
    """
    own, others = _times(text), _times(other)
    if own == others or _conflict(own, others):
        return None
    if "days ahead" in others and not own:  # what was to come may have happened
        return None
    if not ((is_lead and not others) or _adds_nothing(own, others, is_known)):
        return None
    return timeless(text), timeless(other)


def timeless(text: str) -> str:
    return _pattern().sub(",", text)


def disagree(text: str, other: str) -> bool:
    """Do two stretches of folded text name different times?"""
    return _conflict(_times(text), _times(other))


def _conflict(own: Times, others: Times) -> bool:
    for kind in (own.keys() & others.keys()) - {"near days"}:
        fewer, more = sorted(([*map(_value, side[kind])] for side in (own, others)), key=len)
        rest = iter(more)
        if not all(value in rest for value in fewer):
            return True
    # Seen from another day, today may be last week, but neither next week nor last year.
    kinds = [{*side} & {*_RELATIVE} - {*rest} for side, rest in ((own, others), (others, own))]
    is_dated = "day" in own or "day" in others
    return all(kinds) and not is_dated and kinds[0] | kinds[1] != {"near days", "near weeks"}


def _adds_nothing(own: Times, others: Times, is_known: Callable[[str], bool]) -> bool:
    """A time of its own must spell out what the keeper has in other words, or complete it."""
    has_time = bool(others.keys() - {"times of day", "zones"})
    if not has_time and not own.keys().isdisjoint(_DEFINITE):
        return False
    stated = {kind: [each for each in own.get(kind, ()) if not is_known(each)] for kind in _STATED}
    if stated["day"] and "day" in others:
        return False
    if own.keys() & {"month", "day"}:
        del stated["year"]
    return has_time or not any(stated.values())


@lru_cache(4)  # each gap is asked about twice
def _times(text: str) -> Times:
    times: Times = {}
    for found in _pattern().finditer(text):
        kind = found.lastgroup or ""
        times.setdefault(kind.replace("_", " "), []).append(found[kind])
    return times


def _value(words: str) -> object:
    return numbers(words) or lexicons.row_numbers("scene")[words]


@cache
def _pattern() -> re.Pattern[str]:
    kinds = _STATED | {name: lexicons.pattern("scene", name).pattern for name in _NAMED}
    named = "|".join(f"(?P<{name.replace(' ', '_')}>{each})" for name, each in kinds.items())
    # Looking at the first character alone passes over most places far sooner.
    firsts = "".join(sorted({word[0] for word in lexicons.words("scene", *_NAMED)}))
    return re.compile(rf"(?=[\d一二三四五六七八九十就于o{firsts}])(?:就在|于|\bon )?(?:{named})")
