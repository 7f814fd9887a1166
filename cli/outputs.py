"""The files that a run can write beside its main result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from .options import ReportPath, option

if TYPE_CHECKING:
    from es_dedup.documents import Rejected
    from es_dedup.files import KeptOutput
    from es_dedup.results import Outcome


@dataclass
class OutputOptions:
    duplicates: Annotated[
        str | None, option(help="Write the duplicates: .jsonl, .csv or .xlsx.", metavar="FILE")
    ] = None
    variants: Annotated[
        str | None, option(help="Write the variants, with what differs.", metavar="FILE")
    ] = None
    report: ReportPath = None

    def check(
        self, inputs: Sequence[str | None], *more: str | None, kept: "KeptOutput | None" = None
    ) -> None:
        from es_dedup.files import check_outputs

        others = [self.report, *(kept.files if kept else ())]
        check_outputs(inputs, [self.duplicates, self.variants, *more], others)

    def write(self, outcome: "Outcome") -> None:
        from es_dedup.engine.details import explained
        from es_dedup.files import write_pairs
        from es_dedup.results import Result

        if self.duplicates:
            write_pairs(self.duplicates, outcome.duplicates)
        if self.variants and isinstance(outcome, Result):
            write_pairs(self.variants, explained(outcome.variants, outcome.tasks))
        elif self.variants:
            write_pairs(self.variants, outcome.variants)
        if self.report:
            from es_dedup.reports import write_report

            write_report(self.report, outcome)


@dataclass
class RejectOptions:
    rejects: Annotated[
        str | None,
        option(help="Set bad records aside in this file, and go on.", metavar="FILE.jsonl"),
    ] = None

    def __post_init__(self) -> None:
        self.rejected: list[Rejected] = []
        self.on_reject = self.rejected.append if self.rejects else None

    def write(self) -> None:
        from es_dedup.files import write_rejected

        if self.rejects:
            write_rejected(self.rejects, self.rejected)
