"""Corrections that make an instrument agree with a calibration."""
