"""Text files whose lines are the fields of records, as in a RIS export or an exam paper."""

import re
from collections import Counter

_TAG = re.compile(
    r"[A-Z][A-Z\d]{1,3}(?=[ -]|$)|%\S(?= )|@(?=\w+\{)"  # RIS and the like, EndNote, BibTeX
    r"|[A-H](?=[.．、)）])|[【\[][^\d】\]]{1,20}[】\]]"  # an option, or 【答案】
    r"|[^\d\s:：=][^:：=,，。]{0,24}?(?=\s*[:：=](?!//))"  # a name before a colon
)
_MOST_LINES = 2000
_NEARLY_ALL = 0.9


def fields_in(head: str) -> list[str]:
    """The tags that each record has once. Empty if the lines look like texts of their own."""
    lines = [line for line in head.splitlines()[:_MOST_LINES] if line.strip()]
    found = [(line[0].isspace(), _TAG.match(line.lstrip())) for line in lines]
    tags = [tag[0] for _, tag in found if tag]
    # An indented line goes on with the field above it.
    if len(tags) < sum(not (is_indented or tag) for is_indented, tag in found):
        return []
    counts = Counter(tags)
    first = next((tag for tag in tags if counts[tag] > 1), None)
    records: list[list[str]] = []
    for tag in tags:
        if tag == first:
            records.append([])
        if records:
            records[-1].append(tag)
    once = Counter(tag for own in records for tag, n in Counter(own).items() if n == 1)
    steady = [tag for tag, count in once.items() if count >= _NEARLY_ALL * len(records)]
    return steady if len(steady) > 1 and len(steady) + len(records) > 4 else []
