"""Results for people to look at."""

from es_dedup.reports.page import write_report

__all__ = ["write_report"]
