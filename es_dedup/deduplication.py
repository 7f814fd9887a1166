"""Deduplication with no server."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from es_dedup.decisions.applying import obeying
from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.decisions.resolving import resolve_among
from es_dedup.documents import Document, Record
from es_dedup.engine import batch, joining, signing
from es_dedup.engine.choosing import Signed
from es_dedup.engine.corpus import Corpus
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Flags
from es_dedup.engine.rounds import Rounds
from es_dedup.engine.stories import firsts
from es_dedup.files import Reading
from es_dedup.files.frames import row_taker
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.records.pieces import pieces_of
from es_dedup.results import Pair, Progress, Result, Summary, Verdict, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.tasks import Tasks
from es_dedup.text.words import jieba

_LARGE_BYTES = 32 << 20


def deduplicate(
    records: Records,
    settings: Settings | None = None,
    *,
    against: Records | None = None,
    against_text_field: str | None = None,
    decisions: Decisions = (),
    stories: bool = False,
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    work_dir: str | Path | None = None,
    ray: str | None = None,
    **changes: Any,
) -> Result:
    """Split records, strings or mappings, into those to keep and the duplicates.

    Records in `against` come before all others and are never kept or reported themselves. Where
    they lack a field that is named, their usual ones are read.
    `decisions` are people's verdicts, which overrule the method's: a file, a table or mappings.
    `stories` also finds each record's story, for `Result.story_of`.
    `work_dir` keeps finished tasks for a later call. `ray` is a cluster's address, or `local`.
    Further keyword arguments are settings, such as `threshold=0.9` or `method="news"`.
    """
    settings = resolve(settings, changes)
    lines = read_decisions(decisions)
    judge = Judge(settings, in_memory=True)
    own = signing.How(judge, goes_on=on_reject is not None)
    theirs = signing.How(judge, is_reference=True, text_field=against_text_field)
    intake, reader = own.intake(on_reject), theirs.intake(None)
    workers = 1 if judge.method.uses_all_cores and not ray else settings.workers
    with Tasks(workers, ray=ray, work_dir=work_dir) as tasks:
        given = () if against is None else against
        first_pieces, pieces = (
            tasks.sized(pieces_of(each, how.settings), judge, is_held=isinstance(each, Sized))
            for each, how in ((given, theirs), (records, own))
        )
        size = records.size if isinstance(records, Reading) else 0
        if tasks.workers > 1 and size > _LARGE_BYTES and not ray:
            jieba()  # forked workers share one dictionary
        references = signing.read_parts(first_pieces, theirs, reader, tasks, progress)
        parts = signing.read_parts(pieces, own, intake, tasks, progress, size)
        corpus, signed, keys = joining.joined([*references, *parts], judge)
        is_left, ids_repeat = joining.check_ids(parts, corpus, intake)
        intake.require_named(None if against is None else reader)

        first = sum(part.size for part in references)
        is_own = is_left & (np.arange(len(corpus)) >= first)
        is_empty = np.logical_and.reduce([counts == 0 for counts in signed.counts.values()])
        left = (each for each in corpus if is_left[each.arrival]) if lines else ()
        resolved = resolve_among(lines, left)
        rounds = Rounds(judge, signed, keys, joining.turns_of(references + parts), tasks, progress)
        decide = partial(rounds.decide, is_left, is_own)
        judged: Judged = obeying(resolved, judge.explain, corpus, is_empty, decide)
        in_stories = _stories(rounds, judged, signed, is_left, is_own) if stories else None

    summary = Summary(settings.method_name, judge.threshold, judge.method.passes)
    intake.report(summary)
    summary.decisions = [each.as_json(with_files=ids_repeat) for each in resolved]
    empty = np.flatnonzero(is_empty & is_own).tolist()
    summary.empty, summary.resumed = len(empty), tasks.resumed
    labels = joining.labels_of(references + parts)
    summary.outcomes.update({(label, ""): n for label, n in Counter(labels[is_own]).items()})
    keepers, close_calls = {}, []
    for position in sorted(judged):
        keeper, verdict = judged[position]
        summary.count(labels[position], None, -1)
        summary.count(labels[position], verdict)
        if verdict.duplicate:
            keepers[position], is_own[position] = keeper, False
        else:
            close_calls.append(position)
    corpus.attach(tasks, records)
    pairs = partial(_Pairs, corpus, judged, judge, first, ids_repeat)
    removed, close = (
        each if tasks.shelf.folder else list(each) for each in map(pairs, ([*keepers], close_calls))
    )
    kept = array("q", np.flatnonzero(is_own).astype(np.int64).tobytes())
    found = summary, removed, close, corpus, kept, keepers, ids_repeat, empty, tasks
    return Result(*found, story_positions=in_stories, take_rows=row_taker(records))


def compare(
    first: str | Record | Document,
    second: str | Record | Document,
    settings: Settings | None = None,
    **changes: Any,
) -> Pair:
    """The verdict on `second` if it arrives after `first`."""
    judge = Judge(resolve(settings, changes))
    intake = Intake(judge.settings, judge.method, is_query=True)
    return batch.compare(judge, intake.numbered([first, second], distinct_ids=False))


Judged = Mapping[int, tuple[Any, Verdict]]  # for a position, its keeper's and the verdict


def _stories(
    rounds: Rounds, judged: Judged, signed: Signed, is_left: Flags, is_own: Flags
) -> dict[int, int]:
    """For each document in another's story, the position of that story's first."""
    leaders = {at: keeper for at, (keeper, verdict) in judged.items() if verdict.duplicate}
    is_kept = is_left.copy()
    is_kept[list(leaders)] = False
    needed = signed.shares.get("signatures", 0) * signed.counts.get("signatures", np.empty(0))
    leaders |= rounds.follow(judged, is_kept, is_own, needed.astype(np.int64))
    ends = firsts(leaders, leaders.get)
    return {position: ends[position] for position in sorted(leaders)}


@dataclass(frozen=True, eq=False)
class _Pairs(Sequence[Pair]):
    """Pairs whose documents stay on disk until they are asked for."""

    corpus: Corpus
    judged: Judged
    judge: Judge
    references: int  # how many there are
    ids_repeat: bool
    positions: list[int]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return list(replace(self, positions=self.positions[place]))
        return next(iter(replace(self, positions=[self.positions[place]])))

    def __iter__(self) -> Iterator[Pair]:
        both = self.corpus.each(p for own in self.positions for p in (own, self.judged[own][0]))
        for document, keeper in zip(both, both, strict=True):
            verdict = self.judged[document.arrival][1]
            more: dict[str, Any] = {"against": True} if keeper.arrival < self.references else {}
            if self.ids_repeat:
                more |= {"file": document.source, "keeper_file": keeper.source}
            if more:
                verdict = replace(verdict, details={**verdict.details, **more})
            yield Pair(document, keeper, self.judge.shown(document, keeper, verdict))
