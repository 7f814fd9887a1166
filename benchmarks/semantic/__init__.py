"""Measures of the semantic method."""
