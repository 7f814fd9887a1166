"""The page of stories. Its script and its style are page.js and page.css."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from es_dedup.documents import leaves
from es_dedup.reports.frame import write_page
from es_dedup.reports.texts import Texts
from es_dedup.stories.timeline import Member, Story

if TYPE_CHECKING:
    from es_dedup.stories.finding import Stories

_MOST_COMPARED, _CHARACTERS = 1000, 3000  # pairs of texts, and how much of each is shown


def write_stories(path: str | Path, stories: "Stories") -> None:
    """The largest stories also get their texts, each beside the one that it is based on."""
    texts, compared = Texts(), 0

    def described(member: Member, story: Story) -> dict[str, Any]:
        nonlocal compared
        source, pair = member.based_on, None
        if source and (compared := compared + 1) <= _MOST_COMPARED:
            pair = texts.compared(source.document.text, member.document.text, _CHARACTERS)
        return story.about(member) | {
            "fields": [", ".join(leaves(value)) for value in member.fields.values()],
            "moment": member.date.end if member.date.end < math.inf else None,
            "texts": pair,
        }

    data = {
        "stories": [[described(each, story) for each in story.members] for story in stories],
        "fields": list(stories[0].members[0].fields) if stories else [],
        **{n: getattr(stories, n) for n in ("documents", "inputs", "index_name", "since", "until")},
    }
    write_page(path, data, __package__, ["page.js", "page.css"], texts)
