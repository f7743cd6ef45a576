"""Regression and discriminant models on plain arrays."""
