"""The stories of some records or of an index, the largest first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from es_dedup.decisions.reading import Decisions
from es_dedup.deduplication import deduplicate
from es_dedup.documents import Document, has_field, value_at
from es_dedup.engine.judge import Judge
from es_dedup.errors import SettingsError, spelled
from es_dedup.files.columns import as_spelled
from es_dedup.files.writing import write_rows
from es_dedup.index.api import DedupIndex
from es_dedup.records.intake import OnReject, Records
from es_dedup.results import Progress, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.stories import members
from es_dedup.stories.dates import Calendar, Day
from es_dedup.stories.members import Found
from es_dedup.stories.timeline import COLUMNS, LAST_COLUMNS, Story, timeline


@dataclass(frozen=True)
class Stories(Sequence[Story]):
    """Those of two or more documents, the largest first."""

    ranked: list[Story]
    documents: int  # how many were looked at
    inputs: list[str]  # their files' names,
    index_name: str  # or their index
    since: str
    until: str

    def __len__(self) -> int:
        return len(self.ranked)

    def __getitem__(self, place: Any) -> Any:
        return self.ranked[place]

    def rows(self) -> Iterator[dict[str, Any]]:
        """A row for each document, as a data frame takes them."""
        return (row for rank, story in enumerate(self.ranked, 1) for row in story.rows(rank))

    def write_table(self, path: str | Path) -> None:
        write_rows(path, self.rows(), () if self.ranked else (*COLUMNS, *LAST_COLUMNS))

    def write_report(self, path: str | Path) -> None:
        """A page with a timeline for each story."""
        from es_dedup.stories.page import write_stories

        write_stories(path, self)


def find_stories(
    source: Records | DedupIndex,
    settings: Settings | None = None,
    *,
    since: Day = None,
    until: Day = None,
    fields: str | Sequence[str] = (),
    top: int | None = None,
    decisions: Decisions = (),
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    work_dir: str | Path | None = None,
    ray: str | None = None,
    **changes: Any,
) -> Stories:
    """Rank the stories of records, or of an index. `fields` are shown beside each document.

    Only documents from `since` to `until` count, but a story's first is listed whenever it came.
    Further keyword arguments are settings. An index has its own, and takes only `date_field`.
    """
    if top is not None and top < 1:
        raise SettingsError(f"top must be 1 or more; got {top}")
    settings = resolve(settings, changes)
    date_field = settings.date_field
    if isinstance(source, DedupIndex):
        others = settings.given().keys() - {"date_field", "workers"}
        if decisions:
            others.add("decisions")
        if others:
            raise SettingsError(
                f"an index's stories are stored, so {spelled(min(others))} would change nothing. "
                "Give it to regroup or to index"
            )
        calendar = Calendar(date_field or source.settings.date_field, since, until)
        count, judge, index = source.stats().documents, source.judge, source.name
        found = list(members.of_store(source.store))
    else:
        calendar = Calendar(date_field, since, until)
        if settings.within is None:  # then the dates only put the documents in order
            settings = settings.model_copy(update={"date_field": None})
        given: dict[str, Any] = {"progress": progress, "work_dir": work_dir, "ray": ray}
        result = deduplicate(
            source, settings, stories=True, decisions=decisions, on_reject=on_reject, **given
        )
        count, judge, index = result.summary.documents, Judge(settings, in_memory=True), ""
        found = list(members.of_result(result))
    paths = [fields] if isinstance(fields, str) else fields
    ranked = _ranked(found, calendar, paths, judge, top)
    inputs = sorted({PurePath(each.document.source).name for each in found} - {""})
    return Stories(ranked, count, inputs, index, str(since or ""), str(until or ""))


def _ranked(
    found: list[Found], calendar: Calendar, paths: Sequence[str], judge: Judge, top: int | None
) -> list[Story]:
    for path in paths if found else ():
        if not any(has_field(e.document.record, _spelled(path, e.document)) for e in found):
            raise found[0].document.lacks(path, "It is among the fields to show")
    stories = defaultdict(list)
    for each in found:
        shown = {p: value_at(each.document.record, _spelled(p, each.document)) for p in paths}
        stories[each.story].append((each, calendar.date_of(each.document), shown))
    calendar.check()
    sizes = {}
    for name, own in stories.items():
        first, *later = sorted((date for _, date, _ in own), key=lambda date: date.end)
        if covered := sum(map(calendar.covers, later)):
            sizes[name] = -covered, first.end, min(each.document.place for each, _, _ in own)
    ranked = []
    for name in sorted(sizes, key=sizes.__getitem__)[:top]:
        earliest, *rest = timeline(stories[name], judge)
        ranked.append(Story(name, [earliest, *(e for e in rest if calendar.covers(e.date))]))
    return ranked


def _spelled(path: str, document: Document) -> str:
    return as_spelled(path, tuple(map(str, document.record)))
