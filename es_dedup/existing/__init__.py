"""Deduplication for an index and an application that exist already."""
