"""Measuring and tuning a method on the user's own data."""
