"""Samples, lots, their verdicts and their certificates."""
