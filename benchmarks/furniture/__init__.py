"""Fits the model that finds furniture."""
