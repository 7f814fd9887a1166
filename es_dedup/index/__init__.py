"""Deduplication on an OpenSearch index: changing it, and querying it."""
