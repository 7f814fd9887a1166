"""Benchmarks of check, decontaminate and strip."""
