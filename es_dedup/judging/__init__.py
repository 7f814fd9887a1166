"""Judging a pair: align it once, name each gap, and let a method's table of kinds decide."""
