"""Calibration data: loading, checking, grouping and splitting."""
