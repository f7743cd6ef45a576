"""Calibrating in the console: workspaces, and the jobs that a trainer runs for them."""
