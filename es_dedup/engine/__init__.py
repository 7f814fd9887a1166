"""Signing a batch, finding candidates and choosing keepers, for any method and store."""
