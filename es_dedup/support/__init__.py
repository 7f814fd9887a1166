"""Helpers that know nothing of deduplication."""
