"""Continuous measurement: the scans of an in-line probe, averaged over time."""
